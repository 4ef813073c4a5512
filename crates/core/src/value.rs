//! One cell, as it is put into a batch or read out of one.

use crate::calendar::MICROS_PER_DAY;

/// The date or timestamp `infinity`.
pub const INFINITY: i64 = i64::MAX;
/// The date or timestamp `-infinity`.
pub const NEGATIVE_INFINITY: i64 = -i64::MAX;

/// A cell. Batches store columns, so a `Value` lives only while one cell is read or written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// NULL, in a column of any type.
    Null,
    /// True or false.
    Boolean(bool),
    /// An integer of any width.
    Integer(i64),
    /// A single-precision float.
    Float32(f32),
    /// A double-precision float.
    Float64(f64),
    /// A decimal of up to 38 digits, at its column's scale.
    Decimal {
        /// The number times ten to the `scale`.
        unscaled: i128,
        /// Digits after the point.
        scale: u16,
    },
    /// A decimal of a wider or unlimited type, as `[-]digits[.digits]` at its column's scale. Also `NaN` in any
    /// decimal column, and `Infinity` and `-Infinity` in an unlimited one.
    WideDecimal(&'a [u8]),
    /// Text in its column's charset, or a value of [`Type::Other`](crate::Type::Other).
    Text(&'a [u8]),
    /// Bytes.
    Binary(&'a [u8]),
    /// Days since 2000-01-01, or [`INFINITY`] or [`NEGATIVE_INFINITY`].
    Date(i64),
    /// Microseconds since midnight.
    Time(i64),
    /// A time of day with its offset.
    TimeTz(TimeTz),
    /// Microseconds since 2000-01-01 00:00, or [`INFINITY`] or [`NEGATIVE_INFINITY`].
    Timestamp(i64),
    /// Microseconds since 2000-01-01 00:00 UTC, or [`INFINITY`] or [`NEGATIVE_INFINITY`].
    TimestampTz(i64),
    /// A span of time.
    Interval(Interval),
    /// A UUID, whose most significant byte is written first.
    Uuid(u128),
}

/// A time of day with its offset from UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeTz {
    /// Microseconds since local midnight.
    pub micros: i64,
    /// Seconds east of UTC.
    pub offset_seconds: i32,
}

impl TimeTz {
    pub(crate) fn to_slot(self) -> i128 {
        i128::from(self.offset_seconds) << 64 | i128::from(self.micros as u64)
    }

    pub(crate) fn from_slot(slot: i128) -> TimeTz {
        TimeTz { micros: slot as i64, offset_seconds: (slot >> 64) as i32 }
    }
}

/// A span of time. Each field has its own sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    /// Months, twelve to a year.
    pub months: i32,
    /// Days.
    pub days: i32,
    /// The rest, which may pass a day.
    pub micros: i64,
}

impl Interval {
    /// An interval from a database that has no field for days: each 24 hours become one.
    pub fn from_micros(months: i32, micros: i64) -> Interval {
        Interval { months, days: (micros / MICROS_PER_DAY) as i32, micros: micros % MICROS_PER_DAY }
    }

    /// The days, at 24 hours each, and the rest together. It fits 64 bits once checked for a database without
    /// [`Limits::interval_days`](crate::Limits::interval_days).
    pub fn total_micros(self) -> i128 {
        i128::from(self.days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    pub(crate) fn to_slot(self) -> i128 {
        i128::from(self.months) << 96 | i128::from(self.days as u32) << 64 | i128::from(self.micros as u64)
    }

    pub(crate) fn from_slot(slot: i128) -> Interval {
        Interval { months: (slot >> 96) as i32, days: (slot >> 64) as i32, micros: slot as i64 }
    }
}
