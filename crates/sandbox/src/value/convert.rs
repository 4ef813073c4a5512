//! Moving a value from one type to another. Text is each dialect's own business, and is not handled here.

use super::time::{self, DAY};
use super::{Decimal, Layout, Type, Unit, Value};
use crate::error::{Error, Result};

/// What to do with a string that is longer than its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Excess {
    Cut,
    Refuse,
}

/// Why a value changes type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cast {
    Written,
    Implied,
}

impl Cast {
    pub(crate) fn allows(self, from: Type, to: Type) -> bool {
        use Type::*;
        match (from, to) {
            _ if from.common(to).is_ok() => true,
            (Binary { .. }, _) => false,
            (_, Text { .. }) => true,
            (Time(_), TimeTz(_)) | (TimeTz(_) | Timestamp(_) | TimestampTz(_), Time(_)) => true,
            (Text { .. }, _) | (Bool, Int { .. }) | (Int { .. }, Bool) => self == Self::Written,
            _ => false,
        }
    }

    pub(crate) fn excess(self) -> Excess {
        if self == Self::Written { Excess::Cut } else { Excess::Refuse }
    }
}

/// Changes a value's form as a cast does. The result still has to be [`fit`] to the type's size.
pub(crate) fn convert(value: Value, from: Type, to: Type) -> Result<Value> {
    use Type::*;
    let out_of_range = |number: &dyn ToString| Error::OutOfRange(to, number.to_string());
    Ok(match (value, from, to) {
        (Value::Int(number), Int { .. }, Bool) => Value::Int((number != 0).into()),
        (Value::Int(number), _, Float { .. }) => Value::Float(number as f64),
        (Value::Int(number), _, Numeric { .. }) => Value::Decimal(number.into()),
        (Value::Decimal(number), _, Float { .. }) => {
            let float = number.to_string().parse().ok().filter(|float: &f64| float.is_finite());
            Value::Float(float.ok_or_else(|| out_of_range(&number))?)
        }
        (Value::Decimal(number), _, Int { .. }) => {
            Value::Int(number.clone().rescaled(0).unscaled.try_into().map_err(|_| out_of_range(&number))?)
        }
        (Value::Float(number), _, Int { .. } | Numeric { .. }) => {
            let exact = Decimal::parse(&format!("{number:e}")).ok_or_else(|| out_of_range(&number))?;
            convert(Value::Decimal(exact), to, to)?
        }
        (Value::Int(date), Date, Timestamp(_) | TimestampTz(_)) if !time::is_infinite(date) => {
            Value::Int(date.checked_mul(DAY).ok_or_else(|| out_of_range(&time::print_date(date, "")))?)
        }
        (Value::Int(moment), Timestamp(_) | TimestampTz(_), Date) if !time::is_infinite(moment) => {
            Value::Int(moment.div_euclid(DAY))
        }
        (Value::Int(moment), Timestamp(_) | TimestampTz(_), Time(_)) => {
            if time::is_infinite(moment) {
                Value::Null
            } else {
                Value::Int(moment.rem_euclid(DAY))
            }
        }
        (Value::Int(local), Time(_), TimeTz(_)) => Value::Int(time::zoned(local, 0)),
        (Value::Int(packed), TimeTz(_), Time(_)) => Value::Int(time::unzoned(packed).0),
        (Value::Bytes(mut bytes), Text { layout: Layout::Padded, .. }, Text { .. }) => {
            bytes.truncate(bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1));
            Value::Bytes(bytes)
        }
        (value, ..) => value,
    })
}

/// Rounds, pads or cuts a value to its type's size. Rounding is silent, as it is on the real servers.
pub(crate) fn fit(value: Value, ty: Type, excess: Excess) -> Result<Value> {
    let out_of_range = |number: &dyn ToString| Error::OutOfRange(ty, number.to_string());
    let round = |micros, precision| time::round(micros, precision).ok_or_else(|| out_of_range(&micros));
    let round_clock = |micros, precision| match round(micros, precision)? {
        rounded @ 0..DAY => Ok(rounded),
        rounded => Err(out_of_range(&time::print_time(rounded))),
    };
    Ok(match (value, ty) {
        (Value::Int(number), Type::Int { bits }) if !matches!(number >> (bits - 1), 0 | -1) => {
            return Err(out_of_range(&number));
        }
        (Value::Float(number), Type::Float { bits: 32 }) => match f64::from(number as f32) {
            narrow if narrow.is_infinite() && number.is_finite() => return Err(out_of_range(&number)),
            narrow => Value::Float(narrow),
        },
        (Value::Decimal(number), Type::Numeric { precision, scale }) => match number.rescaled(scale) {
            number if number.fits(precision) => Value::Decimal(number),
            number => return Err(out_of_range(&number)),
        },
        (Value::Bytes(bytes), Type::Text { length, layout, .. } | Type::Binary { length, layout }) => {
            Value::Bytes(fit_string(bytes, ty, length as usize, layout, excess)?)
        }
        (Value::Int(micros), Type::Time(precision)) => Value::Int(round_clock(micros, precision)?),
        (Value::Int(packed), Type::TimeTz(precision)) => {
            let (local, offset) = time::unzoned(packed);
            Value::Int(time::zoned(round_clock(local, precision)?, offset))
        }
        (Value::Int(moment), Type::Timestamp(precision) | Type::TimestampTz(precision))
            if !time::is_infinite(moment) =>
        {
            let clock = moment.rem_euclid(DAY);
            Value::Int(moment.checked_add(round(clock, precision)? - clock).ok_or_else(|| out_of_range(&moment))?)
        }
        (Value::Interval { months, micros }, Type::Interval { last, precision, .. }) => match last {
            Unit::Second => Value::Interval { months, micros: round(micros, precision)? },
            Unit::Year | Unit::Month => Value::Interval { months: months - months % last.size(), micros },
            _ => Value::Interval { months, micros: micros - micros % last.size() },
        },
        (value, _) => value,
    })
}

fn fit_string(mut bytes: Vec<u8>, ty: Type, length: usize, layout: Layout, excess: Excess) -> Result<Vec<u8>> {
    let national = ty.is_national();
    let starts_character = |byte: u8| byte & 0xC0 != 0x80;
    let size =
        |bytes: &[u8]| if national { bytes.iter().filter(|&&b| starts_character(b)).count() } else { bytes.len() };
    if size(&bytes) > length {
        if excess == Excess::Refuse {
            return Err(Error::TooLong(ty, size(&bytes)));
        }
        let mut starts = (0..bytes.len()).filter(|&index| starts_character(bytes[index]));
        let end = match str::from_utf8(&bytes) {
            _ if national => starts.nth(length).unwrap_or(bytes.len()),
            Ok(text) if ty.is_text() => text.floor_char_boundary(length),
            _ => length,
        };
        bytes.truncate(end);
    }
    if layout == Layout::Padded {
        bytes.resize(bytes.len() + length - size(&bytes), if ty.is_text() { b' ' } else { 0 });
    }
    Ok(bytes)
}
