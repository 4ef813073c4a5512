//! Reading the fields of one row.

use super::options::Options;
use crate::db::Column;
use crate::records::{find_unescaped, unescaped};
use crate::value::time::Flaw;
use crate::value::{Excess, Type, Value, fit};

const STRAY_BYTE: &str = "expected field delimiter or end of record";

/// Why a row is rejected.
pub(super) struct Reject {
    /// Counted from 0.
    pub(super) field: usize,
    /// Where in the row the field starts, and the last byte that was looked at.
    pub(super) start: usize,
    pub(super) last: usize,
    pub(super) reason: &'static str,
}

pub(super) struct Parser<'a> {
    pub(super) columns: &'a [Column],
    pub(super) options: &'a Options,
    pub(super) null_token_ignores_case: bool,
}

/// One field, cut from the front of a row.
struct Cut {
    /// Still escaped, but without its quotes.
    raw: Vec<u8>,
    /// The bytes that it took up, without the delimiter.
    length: usize,
}

impl Parser<'_> {
    pub(super) fn values(&self, row: &[u8]) -> Result<Vec<Value>, Reject> {
        let mut values = Vec::with_capacity(self.columns.len());
        let mut start = 0;
        for (field, column) in self.columns.iter().enumerate() {
            let reject = move |reason, length: usize| Reject { field, start, last: start + length, reason };
            let Some(rest) = row.get(start..) else {
                if !self.options.fill_record || !column.nullable {
                    return Err(Reject {
                        field,
                        start: row.len(),
                        last: row.len(),
                        reason: "unexpected end of record",
                    });
                }
                values.push(Value::Null);
                continue;
            };
            let cut = self.cut(rest, column.ty).map_err(|reason| reject(reason, 0))?;
            let examined = |reason| match reason {
                STRAY_BYTE => rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b' ')).count(),
                _ => cut.length,
            };
            match self.value(&cut.raw, column.ty).map_err(|reason| reject(reason, examined(reason)))? {
                Value::Null if !column.nullable => return Err(reject("field cannot be null", cut.length)),
                value => values.push(value),
            }
            start += cut.length + 1;
        }
        // One delimiter may follow the last field.
        if start < row.len() {
            return Err(Reject { field: values.len() - 1, start, last: start, reason: "expected end of record" });
        }
        Ok(values)
    }

    fn cut(&self, bytes: &[u8], ty: Type) -> Result<Cut, &'static str> {
        let Options { delimiter, escape, quote, require_quotes, .. } = *self.options;
        let spaces =
            |from: usize| from + bytes[from..].iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
        let Some(quote) = quote.filter(|quote| bytes.get(spaces(0)) == Some(quote)) else {
            let raw = &bytes[..find_unescaped(bytes, delimiter, escape).unwrap_or(bytes.len())];
            if require_quotes && ty.is_text() && !self.is_null_token(raw) {
                return Err("expected opening quote");
            }
            return Ok(Cut { raw: raw.to_vec(), length: raw.len() });
        };
        let (mut raw, mut at) = (Vec::new(), spaces(0) + 1);
        loop {
            let closing = at + find_unescaped(&bytes[at..], quote, escape).ok_or("expected closing quote")?;
            let is_doubled = bytes.get(closing + 1) == Some(&quote);
            raw.extend(&bytes[at..closing + usize::from(is_doubled)]);
            at = closing + 1 + usize::from(is_doubled);
            if !is_doubled {
                let length = spaces(at);
                return bytes
                    .get(length)
                    .is_none_or(|&byte| byte == delimiter)
                    .then_some(Cut { raw, length })
                    .ok_or(STRAY_BYTE);
            }
        }
    }

    fn is_null_token(&self, raw: &[u8]) -> bool {
        let token = self.options.null.as_bytes();
        raw == token || (self.null_token_ignores_case && raw.eq_ignore_ascii_case(token))
    }

    fn value(&self, raw: &[u8], ty: Type) -> Result<Value, &'static str> {
        if self.is_null_token(raw) {
            return Ok(Value::Null);
        }
        if ty.is_text() {
            return self.string(raw, ty);
        }
        let bytes: Vec<_> = unescaped(raw, self.options.escape).map(|(byte, _)| byte).collect();
        match str::from_utf8(&bytes).map_err(|_| STRAY_BYTE)?.trim_matches(' ') {
            "" => Ok(Value::Null),
            field => {
                let value = self.options.style.parse(field, ty);
                value.and_then(|value| fit(value, ty, Excess::Refuse).map_err(|_| Flaw::Field)).map_err(|flaw| {
                    match flaw {
                        Flaw::Shape => STRAY_BYTE,
                        Flaw::Field => "value out of range for column",
                    }
                })
            }
        }
    }

    /// Nothing is transcoded: the bytes are taken to be in the column's own encoding.
    fn string(&self, raw: &[u8], ty: Type) -> Result<Value, &'static str> {
        let Options { escape, control_characters, ignore_zero, truncate_strings, .. } = *self.options;
        let mut bytes = Vec::with_capacity(raw.len());
        for (byte, is_escaped) in unescaped(raw, escape) {
            match byte {
                0 if ignore_zero => {}
                0 if !is_escaped => return Err("zero byte in string"),
                // A line end that has got this far was escaped or allowed.
                ..b' ' if !control_characters && !b"\t\r\n".contains(&byte) => {
                    return Err("control character in string");
                }
                _ => bytes.push(byte),
            }
        }
        if ty.is_national() && str::from_utf8(&bytes).is_err() {
            return Err("invalid UTF-8 sequence");
        }
        let excess = if truncate_strings { Excess::Cut } else { Excess::Refuse };
        fit(Value::Bytes(bytes), ty, excess).map_err(|_| "text field too long for column")
    }
}
