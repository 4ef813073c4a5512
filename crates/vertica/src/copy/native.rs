//! Rows in Vertica's NATIVE format, in which every integer is little-endian.

use bulkwire_core::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use bulkwire_core::{Encode, IntervalUnit, Length, Rows, TimeTz, Type, Value, print};

use super::plan::STYLE;
use crate::numeric::{Wide, word_count};

const SIGNATURE: &[u8] = b"NATIVE\n\xff\r\n\0";

/// How a column's values are laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// In this many bytes.
    Fixed(u32),
    /// After their length.
    Variable,
    /// As text, which the statement casts. No example of a binary UUID or year-month interval is published.
    Printed,
}

impl Layout {
    /// Takes one of Vertica's own types.
    pub(super) fn of(ty: &Type) -> Self {
        match *ty {
            Type::Boolean => Self::Fixed(1),
            Type::Decimal { precision, .. } => Self::Fixed(8 * word_count(precision) as u32),
            Type::Text { length: Length::Bytes(bytes), padded: true, .. }
            | Type::Binary { max_bytes: Some(bytes), padded: true } => Self::Fixed(bytes),
            Type::Text { .. } | Type::Binary { .. } => Self::Variable,
            Type::Uuid | Type::Interval { from: IntervalUnit::Year | IntervalUnit::Month, .. } => Self::Printed,
            _ => Self::Fixed(8),
        }
    }

    /// What the header says of it.
    fn width(self) -> u32 {
        match self {
            Self::Fixed(bytes) => bytes,
            Self::Variable | Self::Printed => u32::MAX,
        }
    }
}

pub(super) fn header(layouts: &[Layout]) -> Vec<u8> {
    let mut header = SIGNATURE.to_vec();
    header.extend((5 + 4 * layouts.len() as u32).to_le_bytes());
    // Version 1, and a filler byte.
    header.extend([1, 0, 0]);
    header.extend((layouts.len() as u16).to_le_bytes());
    header.extend(layouts.iter().flat_map(|layout| layout.width().to_le_bytes()));
    header
}

#[derive(Debug)]
pub(super) struct NativeEncoder {
    layouts: Vec<Layout>,
    wide: Wide,
}

impl NativeEncoder {
    pub(super) fn new(layouts: Vec<Layout>) -> Self {
        Self { layouts, wide: Wide::default() }
    }
}

impl Encode for NativeEncoder {
    fn encode(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>) {
        let columns: Vec<_> = rows.columns().zip(self.layouts.iter().copied()).collect();
        for row in rows.kept() {
            let start = out.len();
            let (nulls, values) = (start + 4, start + 4 + columns.len().div_ceil(8));
            out.resize(values, 0);
            for (index, (column, layout)) in columns.iter().enumerate() {
                match column.value(row) {
                    Value::Null => out[nulls + index / 8] |= 0x80 >> (index % 8),
                    Value::Boolean(value) => out.push(u8::from(value)),
                    Value::Integer(number)
                    | Value::Date(number)
                    | Value::Time(number)
                    | Value::Timestamp(number)
                    | Value::TimestampTz(number) => word(number, out),
                    Value::Float32(number) => float(number.into(), out),
                    Value::Float64(number) => float(number, out),
                    Value::Decimal { unscaled, .. } => decimal(unscaled, layout.width() / 8, out),
                    Value::WideDecimal(text) => {
                        self.wide.parse(text, layout.width() as usize / 8).for_each(|bits| word(bits as i64, out));
                    }
                    Value::Text(text) => string(text, *layout, b' ', out),
                    Value::Binary(bytes) => string(bytes, *layout, 0, out),
                    Value::TimeTz(time) => word(time_tz(time), out),
                    Value::Interval(span) if *layout != Layout::Printed => word(span.total_micros() as i64, out),
                    value @ (Value::Interval(_) | Value::Uuid(_)) => printed(value, out),
                }
            }
            put_length(start, values, out);
        }
    }
}

#[inline(always)]
fn word(number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(&number.to_le_bytes());
}

/// One of the NaNs is Vertica's NULL, so every NaN is sent as the usual one.
#[inline(always)]
fn float(number: f64, out: &mut Vec<u8>) {
    word(if number.is_nan() { 0x7ff8 << 48 } else { number.to_bits() as i64 }, out);
}

/// The most significant word comes first.
#[inline(always)]
fn decimal(unscaled: i128, words: u32, out: &mut Vec<u8>) {
    if words > 2 {
        word((unscaled >> 127) as i64, out);
    }
    if words > 1 {
        word((unscaled >> 64) as i64, out);
    }
    word(unscaled as i64, out);
}

#[inline(always)]
fn string(bytes: &[u8], layout: Layout, padding: u8, out: &mut Vec<u8>) {
    if let Layout::Fixed(width) = layout {
        out.extend_from_slice(bytes);
        out.resize(out.len() + (width as usize).saturating_sub(bytes.len()), padding);
    } else {
        out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
        out.extend_from_slice(bytes);
    }
}

/// The high 40 bits are the time in UTC, and the low 24 a day's seconds less the offset.
fn time_tz(time: TimeTz) -> i64 {
    let offset_seconds = i64::from(time.offset_seconds);
    (time.micros - offset_seconds * MICROS_PER_SECOND).rem_euclid(MICROS_PER_DAY) << 24 | (86_400 - offset_seconds)
}

#[inline(never)]
fn printed(value: Value<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    print::value(value, &STYLE, out);
    put_length(start, start + 4, out);
}

/// Writes at `at` how many bytes there are from `from` on.
#[inline(always)]
fn put_length(at: usize, from: usize, out: &mut [u8]) {
    let length = (out.len() - from) as u32;
    out[at..at + 4].copy_from_slice(&length.to_le_bytes());
}
