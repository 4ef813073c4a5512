//! Cutting the text of a load into records and fields.

use std::io::{self, BufRead};

use crate::error::{Error, Result};

/// Room for a row of several of the longest values, written in hexadecimal.
pub(crate) const MAX_RECORD_BYTES: usize = 256 << 20;

/// Delivers each record, and last whatever follows the final one, even if that is nothing.
///
/// `complete` is shown the text up to each `last_byte`, and gives the record in it unless the record goes on.
pub(crate) fn for_each(
    input: &mut dyn BufRead,
    last_byte: u8,
    complete: impl Fn(&[u8]) -> Option<&[u8]>,
    mut deliver: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    // The start of a record whose end has not arrived.
    let mut partial = Vec::new();
    loop {
        let buffer = input.fill_buf().map_err(read_error)?;
        if buffer.is_empty() {
            return deliver(&partial);
        }
        let mut start = 0;
        for end in memchr::memchr_iter(last_byte, buffer) {
            let line = &buffer[start..=end];
            if partial.is_empty()
                && let Some(record) = complete(line)
            {
                deliver(record)?;
            } else {
                partial.extend_from_slice(line);
                if let Some(record) = complete(&partial) {
                    deliver(record)?;
                    partial.clear();
                }
            }
            start = end + 1;
        }
        partial.extend_from_slice(&buffer[start..]);
        if partial.len() > MAX_RECORD_BYTES {
            return Err(too_long());
        }
        let length = buffer.len();
        input.consume(length);
    }
}

/// Whether the byte after `bytes` is escaped.
#[inline]
pub(crate) fn ends_in_escape(bytes: &[u8], escape: Option<u8>) -> bool {
    bytes.iter().rev().take_while(|&&byte| Some(byte) == escape).count() % 2 == 1
}

pub(crate) fn find_unescaped(bytes: &[u8], wanted: u8, escape: Option<u8>) -> Option<usize> {
    let mut index = 0;
    while *bytes.get(index)? != wanted {
        index += if Some(bytes[index]) == escape { 2 } else { 1 };
    }
    Some(index)
}

/// Each byte of a field, and whether it was escaped. An escape makes the next byte literal and nothing more: `\n` is
/// the letter n.
pub(crate) fn unescaped(raw: &[u8], escape: Option<u8>) -> impl Iterator<Item = (u8, bool)> {
    let mut bytes = raw.iter().copied();
    std::iter::from_fn(move || {
        let byte = bytes.next()?;
        Some(if Some(byte) == escape { (bytes.next().unwrap_or(byte), true) } else { (byte, false) })
    })
}

/// The stream's own error, or else one from a decoder on top of it.
pub(crate) fn read_error(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(corrupt)
}

pub(crate) fn corrupt(reason: impl ToString) -> Error {
    Error::Unreadable(reason.to_string())
}

pub(crate) fn too_long() -> Error {
    corrupt(format!("a record is longer than {MAX_RECORD_BYTES} bytes"))
}
