//! Types and values, with the conversions and arithmetic that all dialects share.

pub(crate) mod arithmetic;
mod convert;
mod decimal;
pub(crate) mod latin9;
pub(crate) mod text;
pub(crate) mod time;
mod types;

use std::cmp::Ordering;

use rusqlite::types::{Assign, ToSql, ValueRef};

pub(crate) use convert::{Cast, Excess, convert, fit};
pub(crate) use decimal::Decimal;
pub(crate) use types::{Layout, MAX_PRECISION, Type, Unit};

use crate::error::{Error, Result};

/// A value. Its meaning depends on a [`Type`] that travels beside it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    /// An integer, a boolean, or a date or time in the form that [`time`] describes.
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    /// A string, which need not be valid UTF-8, a binary string, or a UUID.
    Bytes(Vec<u8>),
    Interval {
        months: i64,
        micros: i64,
    },
}

impl Value {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Bytes(text.into().into_bytes())
    }

    pub(crate) fn truth(truth: bool) -> Self {
        Self::Int(truth.into())
    }

    /// Reads what [`ToSql`] stored.
    pub(crate) fn from_stored(stored: ValueRef<'_>, ty: Type) -> Result<Self> {
        let read_text = |bytes: &[u8]| match ty {
            Type::Float { .. } => str::from_utf8(bytes).ok()?.parse().ok().map(Self::Float),
            Type::Numeric { .. } => Decimal::parse(str::from_utf8(bytes).ok()?).map(Self::Decimal),
            Type::Interval { .. } => {
                stored_interval(str::from_utf8(bytes).ok()?).map(|(months, micros)| Self::Interval { months, micros })
            }
            _ => Some(Self::Bytes(bytes.to_vec())),
        };
        let value = match stored {
            ValueRef::Null => Some(Self::Null),
            ValueRef::Integer(number) => Some(Self::Int(number)),
            ValueRef::Text(bytes) => read_text(bytes),
            _ => None,
        };
        value.ok_or_else(|| Error::storage("a stored value does not match its type"))
    }

    /// The value as an SQLite literal.
    pub(crate) fn literal(&self) -> String {
        match self {
            Self::Null => "NULL".to_owned(),
            Self::Int(number) => format!("({number})"),
            Self::Bytes(bytes) => format!("CAST(x'{}' AS TEXT)", hex::encode(bytes)),
            other => format!("'{}'", other.stored_text()),
        }
    }

    /// SQLite's own numbers would lose NaN, -0.0 and most digits of a decimal, so these are stored as text.
    fn stored_text(&self) -> String {
        match self {
            Self::Float(number) => format!("{number:?}"),
            Self::Decimal(number) => number.to_string(),
            Self::Interval { months, micros } => format!("{months} {micros}"),
            Self::Null | Self::Int(_) | Self::Bytes(_) => String::new(),
        }
    }
}

impl ToSql for Value {
    fn to_sql(&self, place: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => place.assign_null(),
            Self::Int(number) => place.assign_int(*number),
            Self::Bytes(bytes) => ValueRef::Text(bytes).to_sql(place),
            other => place.assign_transient_text(other.stored_text()),
        }
    }
}

fn stored_interval(text: &str) -> Option<(i64, i64)> {
    let (months, micros) = text.split_once(' ')?;
    Some((months.parse().ok()?, micros.parse().ok()?))
}

type Collation = fn(&str, &str) -> Ordering;

/// The orders of the values that are stored as text, by the names that [`Type::collation`] gives.
pub(crate) const COLLATIONS: [(&str, Collation); 3] =
    [("float", compare_floats), ("decimal", compare_decimals), ("interval", compare_intervals)];

/// NaN equals itself and sorts last; the two zeros are equal.
fn compare_floats(left: &str, right: &str) -> Ordering {
    let [left, right] = [left, right].map(|text| text.parse().unwrap_or(f64::NAN));
    left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
}

/// Both sides have been brought to one scale, so the longer has more digits before the point.
fn compare_decimals(left: &str, right: &str) -> Ordering {
    let by_magnitude = (left.len(), left).cmp(&(right.len(), right));
    match (left.starts_with('-'), right.starts_with('-')) {
        (false, false) => by_magnitude,
        (true, true) => by_magnitude.reverse(),
        (left_negative, right_negative) => right_negative.cmp(&left_negative),
    }
}

fn compare_intervals(left: &str, right: &str) -> Ordering {
    let length = |(months, micros): (i64, i64)| i128::from(months) * i128::from(30 * time::DAY) + i128::from(micros);
    stored_interval(left).map(length).cmp(&stored_interval(right).map(length))
}
