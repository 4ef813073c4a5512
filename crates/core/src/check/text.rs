//! Text against a text column: encoding, NUL characters and length.

use encoding_rs::ISO_8859_15;

use super::Leniency;
use crate::batch::Span;
use crate::{Adjustments, Charset, Fault, Length, Limits, Type};

/// What one look at all of a batch's bytes settles for each of its values.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    pub(super) is_ascii: bool,
    pub(super) has_nul: bool,
    is_utf8: bool,
}

impl Survey {
    pub(super) fn of(bytes: &[u8]) -> Survey {
        let is_ascii = bytes.is_ascii();
        let is_utf8 = is_ascii || simdutf8::basic::from_utf8(bytes).is_ok();
        Survey { is_ascii, is_utf8, has_nul: memchr::memchr(0, bytes).is_some() }
    }

    #[inline]
    pub(super) fn is_utf8_at(self, bytes: &[u8], span: Span) -> bool {
        if self.is_utf8 {
            starts_character(bytes[span.start as usize]) && starts_character(bytes[span.end as usize])
        } else {
            simdutf8::basic::from_utf8(&bytes[span.range()]).is_ok()
        }
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// The most bytes or characters that a column holds.
pub(super) fn max_units(ty: &Type) -> usize {
    match ty {
        Type::Text { length: Length::Bytes(max) | Length::Chars(max), .. } => *max as usize,
        _ => usize::MAX,
    }
}

fn counts_utf8_characters(ty: &Type) -> bool {
    matches!(ty, Type::Text { length: Length::Chars(_), charset: Charset::Utf8, .. })
}

/// The length of text in a column's own charset and unit.
fn units(text: &[u8], ty: &Type) -> usize {
    if counts_utf8_characters(ty) { text.iter().filter(|byte| starts_character(**byte)).count() } else { text.len() }
}

#[inline]
pub(super) fn fits(text: &[u8], ty: &Type) -> bool {
    text.len() <= max_units(ty) || units(text, ty) <= max_units(ty)
}

/// Appends text, given in `charset`, as the column stores it.
pub(super) fn convert(
    (text, charset): (&[u8], Charset),
    ty: &Type,
    (limits, leniency): (&Limits, Leniency),
    changes: &mut Adjustments,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let decoded = match charset {
        Charset::Utf8 => {
            str::from_utf8(text).map_err(|error| Fault::NotUtf8 { offset: error.valid_up_to() + 1 })?.into()
        }
        Charset::Latin9 => ISO_8859_15.decode_without_bom_handling(text).0,
    };
    let mut text = if leniency.trim { decoded.trim_ascii() } else { &decoded };
    changes.trimmed = u64::from(text.len() < decoded.len());

    let without_nul;
    if let Some(at) = text.find('\0').filter(|_| !limits.nul_in_text) {
        if !leniency.drop_nul {
            return Err(Fault::NulCharacter { offset: at + 1 });
        }
        without_nul = text.replace('\0', "");
        (text, changes.nul_dropped) = (&without_nul, 1);
    }

    let stored = match ty.charset() {
        Charset::Utf8 => text.as_bytes().into(),
        Charset::Latin9 => match ISO_8859_15.encode(text) {
            (bytes, _, false) => bytes,
            _ => {
                let lacks = |c: &char| ISO_8859_15.encode(c.encode_utf8(&mut [0; 4])).2;
                return Err(Fault::NotLatin9(text.chars().find(lacks).unwrap_or_default()));
            }
        },
    };

    let max = max_units(ty);
    let end = match ty.charset() {
        Charset::Latin9 => stored.len().min(max),
        Charset::Utf8 if counts_utf8_characters(ty) => text.char_indices().nth(max).map_or(text.len(), |(at, _)| at),
        Charset::Utf8 => text.floor_char_boundary(max),
    };
    // Spaces at the end of a padded column are not part of its value.
    let is_padding = matches!(ty, Type::Text { padded: true, .. }) && stored[end..].iter().all(|byte| *byte == b' ');
    if end < stored.len() && !is_padding {
        if !leniency.truncate_strings {
            let unit = if matches!(ty, Type::Text { length: Length::Chars(_), .. }) { "characters" } else { "bytes" };
            return Err(Fault::TooLong { found: units(&stored, ty), max: max as u32, unit });
        }
        changes.truncated = 1;
    }
    out.extend_from_slice(&stored[..end]);
    Ok(())
}
