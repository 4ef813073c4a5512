//! The delimited parser.

use std::io::BufRead;

use super::grammar::Options;
use super::layout::Field;
use crate::error::Result;
use crate::records::{self, ends_in_escape, find_unescaped, unescaped};
use crate::value::Value;
use crate::vertica::Readings;

pub(super) struct Delimited<'a> {
    pub(super) fields: &'a [Field],
    pub(super) options: &'a Options,
    pub(super) readings: &'a Readings,
}

/// One field, cut from the front of a record.
struct Cut<'a> {
    /// Still escaped, but without its enclosure.
    raw: &'a [u8],
    enclosed: bool,
    /// What follows the delimiter, if there is one.
    rest: Option<&'a [u8]>,
}

const UNCLOSED: &str = "Enclosed field is not closed";

impl Delimited<'_> {
    /// Calls `each` with every record that is not empty. It looks at no field, which keeps counting fast.
    pub(super) fn for_each_record(
        &self,
        input: &mut dyn BufRead,
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let terminator = self.options.terminator.as_deref().unwrap_or("\n").as_bytes();
        let mut ended = false;
        let deliver = |record: &[u8]| {
            ended |= record == br"\." && self.readings.backslash_dot_ends_input;
            if ended || record.is_empty() { Ok(()) } else { each(record) }
        };
        records::for_each(input, terminator[terminator.len() - 1], |line| self.complete(line, terminator), deliver)
    }

    /// The record in `line`, which ends in the terminator's last byte, unless the record goes on.
    #[inline]
    fn complete<'l>(&self, line: &'l [u8], terminator: &[u8]) -> Option<&'l [u8]> {
        let escape = self.fields[self.fields.len() - 1].escape;
        let record = match (line, terminator) {
            ([record @ .., b'\r', _], _) if self.options.terminator.is_none() && !ends_in_escape(record, escape) => {
                record
            }
            ([record @ .., _], [_]) => record,
            _ => line.strip_suffix(terminator)?,
        };
        let goes_on = ends_in_escape(record, escape)
            || (!self.readings.enclosed_terminator_ends_record && self.is_unclosed(record));
        (!goes_on).then_some(record)
    }

    fn is_unclosed(&self, record: &[u8]) -> bool {
        let cut_off = |rest, field| self.cut(rest, field).map_err(|reason| reason == UNCLOSED)?.rest.ok_or(false);
        self.fields.iter().try_fold(record, cut_off) == Err(true)
    }

    /// The record's values, or the reason to reject it.
    pub(super) fn values(&self, record: &[u8]) -> Result<Vec<Value>, String> {
        let mut rest = Some(record);
        let mut values = Vec::with_capacity(self.fields.len());
        for field in self.fields {
            values.push(match rest {
                Some(bytes) => {
                    let cut = self.cut(bytes, field).map_err(|reason| format!("{reason} in {}", field.place()))?;
                    rest = cut.rest;
                    self.value(&cut, field)?
                }
                None if self.options.trailing_nullcols => Value::Null,
                None => return Err("Too few columns found".to_owned()),
            });
        }
        match rest {
            None => Ok(values),
            Some([]) if self.readings.trailing_delimiter_allowed => Ok(values),
            Some(_) => Err("Too many columns found".to_owned()),
        }
    }

    fn cut<'r>(&self, bytes: &'r [u8], field: &Field) -> Result<Cut<'r>, &'static str> {
        let up_to = |bytes: &'r [u8], wanted| match find_unescaped(bytes, wanted, field.escape) {
            Some(end) => (&bytes[..end], Some(&bytes[end + 1..])),
            None => (bytes, None),
        };
        let is_padding = |byte: u8| {
            byte != field.delimiter && (Some(byte) == field.trim || (byte == b' ' && self.readings.spaces_are_trimmed))
        };
        let unpadded = |bytes: &'r [u8]| &bytes[bytes.iter().take_while(|&&byte| is_padding(byte)).count()..];
        match unpadded(bytes) {
            [first, inside @ ..] if Some(*first) == field.enclosure => {
                let (raw, after) = up_to(inside, *first);
                match up_to(unpadded(after.ok_or(UNCLOSED)?), field.delimiter) {
                    ([], rest) => Ok(Cut { raw, enclosed: true, rest }),
                    _ => Err("Data follows the end of an enclosed field"),
                }
            }
            bare => {
                let (raw, rest) = up_to(bare, field.delimiter);
                let padding = raw.iter().rev().take_while(|&&byte| is_padding(byte)).count();
                Ok(Cut { raw: &raw[..raw.len() - padding], enclosed: false, rest })
            }
        }
    }

    fn value(&self, cut: &Cut<'_>, field: &Field) -> Result<Value, String> {
        let may_be_null = !cut.enclosed || (self.readings.enclosed_null_marker_is_null && !cut.raw.is_empty());
        if may_be_null && cut.raw.eq_ignore_ascii_case(field.null.as_bytes()) {
            return Ok(Value::Null);
        }
        field.parse(&unescaped(cut.raw, field.escape).map(|(byte, _)| byte).collect::<Vec<_>>())
    }
}
