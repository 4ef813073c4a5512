//! The spaces at the end of CHAR and NCHAR. The server may send them, leave them out, or send NULs in their place.

use bulkwire_core::{Charset, Length, Type};

/// Makes a column's values the same whichever it does.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Padding {
    length: usize,
    counts_utf8_characters: bool,
}

impl Padding {
    /// `None` for a type that is not padded.
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        let (length, counts_utf8_characters) = match *ty {
            Type::Text { padded: true, length: Length::Chars(count), charset } => (count, charset == Charset::Utf8),
            Type::Text { padded: true, length: Length::Bytes(count), .. } => (count, false),
            _ => return None,
        };
        Some(Self { length: length as usize, counts_utf8_characters })
    }

    #[inline]
    fn missing(self, text: &[u8]) -> usize {
        let starts_character = |byte: &&u8| **byte & 0xc0 != 0x80;
        let found = if self.counts_utf8_characters { text.iter().filter(starts_character).count() } else { text.len() };
        self.length.saturating_sub(found)
    }

    #[inline]
    pub(crate) fn is_complete(self, text: &[u8]) -> bool {
        self.missing(text) == 0 && text.last() != Some(&0)
    }

    /// The text with all of its spaces.
    #[inline]
    pub(crate) fn complete<'a>(self, text: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.is_complete(text) {
            return text;
        }
        let text = &text[..text.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
        scratch.clear();
        scratch.extend_from_slice(text);
        scratch.resize(text.len() + self.missing(text), b' ');
        scratch
    }
}
