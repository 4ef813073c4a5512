//! Text as values, exactly.
//!
//! [`plain`] reads the one spelling of each type that machines write, fast. The other modules read every spelling that
//! has a single meaning, and say what is wrong with the rest.

mod cursor;
mod date_format;
pub(crate) mod datetime;
pub(crate) mod interval;
pub(crate) mod number;
pub(crate) mod plain;

pub use date_format::DateFormat;
use jiff::tz::TimeZone;

use crate::fault::Misfit;

/// How a source spells what would otherwise be ambiguous.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The order and form of dates.
    pub date_format: Option<DateFormat>,
    /// Whether a comma, not a point, comes before the decimals.
    pub decimal_comma: bool,
    /// The mark between groups of digits.
    pub thousands: Option<char>,
    /// The zone of times that name none, and of columns that have none.
    pub timezone: Option<TimeZone>,
}

/// Whether digits that do not fit may be dropped, and whether any were.
pub(crate) struct Rounding {
    pub(crate) allowed: bool,
    pub(crate) done: bool,
}

impl Rounding {
    pub(crate) fn new(allowed: bool) -> Rounding {
        Rounding { allowed, done: false }
    }

    pub(crate) fn lose_digits(&mut self) -> Result<(), Misfit> {
        self.done = true;
        if self.allowed { Ok(()) } else { Err(Misfit::TooPrecise) }
    }

    /// The nearest multiple of `step`; a half goes away from zero.
    pub(crate) fn round(&mut self, value: i128, step: i128) -> Result<i128, Misfit> {
        if value % step == 0 {
            return Ok(value);
        }
        self.lose_digits()?;
        Ok((value + value.signum() * (step / 2)) / step * step)
    }
}

pub(crate) fn is_any_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"t" | b"1" => Some(true),
        b"false" | b"f" | b"0" => Some(false),
        _ if is_any_of(text, &["true", "t", "yes", "y", "on"]) => Some(true),
        _ if is_any_of(text, &["false", "f", "no", "n", "off"]) => Some(false),
        _ => None,
    }
}

/// 32 hex digits, bare or grouped 8-4-4-4-12, with or without braces.
pub(crate) fn uuid(text: &[u8]) -> Option<u128> {
    let text = text.strip_prefix(b"{").and_then(|inner| inner.strip_suffix(b"}")).unwrap_or(text);
    let mut bytes = [0; 16];
    if text.len() == 36 && [8, 13, 18, 23].iter().all(|at| text[*at] == b'-') {
        for (from, to) in [(0..8, 0..4), (9..13, 4..6), (14..18, 6..8), (19..23, 8..10), (24..36, 10..16)] {
            hex::decode_to_slice(&text[from], &mut bytes[to]).ok()?;
        }
    } else {
        hex::decode_to_slice(text, &mut bytes).ok()?;
    }
    Some(u128::from_be_bytes(bytes))
}

/// Appends the bytes that hex digits after `\x` or `0x` stand for. Without a prefix, `1234` could be four bytes or two.
pub(crate) fn binary(text: &[u8], out: &mut Vec<u8>) -> Result<(), Misfit> {
    let [b'\\' | b'0', b'x' | b'X', digits @ ..] = text else { return Err(Misfit::Invalid) };
    let start = out.len();
    out.resize(start + digits.len() / 2, 0);
    hex::decode_to_slice(digits, &mut out[start..]).map_err(|_| Misfit::Invalid)
}
