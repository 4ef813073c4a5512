//! Column types, wide enough for every dialect.

use serde::{Deserialize, Serialize};

use super::time;
use crate::error::{Error, Result};

/// The most digits that a decimal can have in any dialect.
pub(crate) const MAX_PRECISION: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Type {
    Bool,
    Int {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    Numeric {
        precision: u32,
        scale: u32,
    },
    /// The length counts characters of UTF-8 when `national`, and otherwise bytes.
    Text {
        length: u32,
        layout: Layout,
        national: bool,
    },
    Binary {
        length: u32,
        layout: Layout,
    },
    Date,
    // Each of these four holds its number of fraction digits.
    Time(u32),
    TimeTz(u32),
    Timestamp(u32),
    TimestampTz(u32),
    Interval {
        first: Unit,
        last: Unit,
        precision: u32,
    },
    Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Layout {
    Padded,
    Varying,
    Long,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    pub(crate) const ALL: [Self; 6] = [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second];

    pub(crate) fn name(self) -> &'static str {
        ["Year", "Month", "Day", "Hour", "Minute", "Second"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn counts_months(self) -> bool {
        self <= Self::Month
    }

    /// Reads a count of this unit, as months or else as microseconds. Only seconds can have a fraction.
    pub(crate) fn parse(self, count: &str) -> Option<i128> {
        match self {
            Self::Second => time::parse_seconds(count).map(i128::from),
            _ => time::digits(count).map(|count| i128::from(count) * i128::from(self.size())),
        }
    }

    /// The unit's size, in months or else in microseconds.
    pub(crate) fn size(self) -> i64 {
        [12, 1, time::DAY, time::HOUR, time::MINUTE, time::SECOND][self as usize]
    }
}

impl Type {
    pub(crate) const BIGINT: Self = Self::Int { bits: 64 };
    pub(crate) const DOUBLE: Self = Self::Float { bits: 64 };

    pub(crate) const fn varchar(length: u32) -> Self {
        Self::Text { length, layout: Layout::Varying, national: false }
    }

    pub(crate) const fn varbinary(length: u32) -> Self {
        Self::Binary { length, layout: Layout::Varying }
    }

    /// A decimal type with room for `whole` digits before the point, as far as any type has.
    pub(crate) fn numeric(whole: u32, scale: u32) -> Self {
        Self::Numeric { precision: (whole + scale).clamp(1, MAX_PRECISION), scale: scale.min(MAX_PRECISION) }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Int { .. } | Self::Float { .. } | Self::Numeric { .. })
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text { .. })
    }

    pub(crate) fn is_national(self) -> bool {
        matches!(self, Self::Text { national: true, .. })
    }

    /// The digits before and after the point, for an exact number.
    pub(crate) fn digits(self) -> Option<(u32, u32)> {
        match self {
            Self::Int { bits } => Some(((1_u64 << (bits - 1)).ilog10() + 1, 0)),
            Self::Numeric { precision, scale } => Some((precision - scale, scale)),
            _ => None,
        }
    }

    /// The SQLite collation under which stored values compare as they should.
    pub(crate) fn collation(self) -> &'static str {
        match self {
            Self::Float { .. } => "float",
            Self::Numeric { .. } => "decimal",
            Self::Interval { .. } => "interval",
            Self::Text { layout: Layout::Padded, .. } => "RTRIM",
            _ => "BINARY",
        }
    }

    /// The type in which values of two types can be compared or mixed.
    pub(crate) fn common(self, other: Self) -> Result<Self> {
        use Type::*;
        let one_way = |left: Self, right: Self| match (left, right) {
            _ if left == right => Some(left),
            (Int { bits: a }, Int { bits: b }) => Some(Int { bits: a.max(b) }),
            (Float { .. }, _) if right.is_number() => Some(Self::DOUBLE),
            (Numeric { .. }, _) => {
                let (left, right) = (left.digits()?, right.digits()?);
                Some(Self::numeric(left.0.max(right.0), left.1.max(right.1)))
            }
            (Text { length, layout, national }, Text { length: a, layout: b, national: c }) => {
                Some(Text { length: length.max(a), layout: layout.max(b), national: national || c })
            }
            (Binary { length, layout }, Binary { length: a, layout: b }) => {
                Some(Binary { length: length.max(a), layout: layout.max(b) })
            }
            (Time(_), Time(_)) => Some(Time(6)),
            (TimeTz(_), TimeTz(_)) => Some(TimeTz(6)),
            (Timestamp(_), Date | Timestamp(_)) => Some(Timestamp(6)),
            (TimestampTz(_), Date | Timestamp(_) | TimestampTz(_)) => Some(TimestampTz(6)),
            (Interval { first, last, .. }, Interval { first: a, last: b, .. })
                if first.counts_months() == a.counts_months() =>
            {
                Some(Interval { first: first.min(a), last: last.max(b), precision: 6 })
            }
            _ => None,
        };
        one_way(self, other).or_else(|| one_way(other, self)).ok_or(Error::Mismatch(self, other))
    }
}
