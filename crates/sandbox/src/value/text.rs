//! The text forms on which the dialects agree.

use super::time::{self, Flaw, Parts};
use super::{Decimal, Type, Value};
use crate::error::Error;

impl Flaw {
    pub(crate) fn error(self, ty: Type, text: &[u8]) -> Error {
        match self {
            Self::Shape => Error::malformed(ty, text),
            Self::Field => Error::OutOfRange(ty, String::from_utf8_lossy(text).into_owned()),
        }
    }
}

/// Reads a boolean, a float, a decimal, a date or a time.
pub(crate) fn parse(text: &str, ty: Type) -> Result<Value, Flaw> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match ty {
        Type::Bool if is_any(&["t", "true", "y", "yes", "1"]) => Ok(Value::Int(1)),
        Type::Bool if is_any(&["f", "false", "n", "no", "0"]) => Ok(Value::Int(0)),
        Type::Float { .. } => match text.parse::<f64>() {
            Ok(number) if number.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => Err(Flaw::Field),
            number => number.map(Value::Float).map_err(|_| Flaw::Shape),
        },
        Type::Numeric { .. } => Decimal::parse(text).map(Value::Decimal).ok_or(Flaw::Shape),
        Type::Date | Type::Time(_) | Type::TimeTz(_) | Type::Timestamp(_) | Type::TimestampTz(_) => {
            moment(&time::parse(text)?, ty).map(Value::Int)
        }
        _ => Err(Flaw::Shape),
    }
}

/// As on the real servers, parts that the type has no room for are dropped without a word.
fn moment(parts: &Parts, ty: Type) -> Result<i64, Flaw> {
    let timestamp = |date: i64, offset: i64| {
        let micros =
            i128::from(date) * i128::from(time::DAY) + i128::from(parts.time.unwrap_or(0) - offset * time::SECOND);
        i64::try_from(micros).ok().filter(|&micros| !time::is_infinite(micros)).ok_or(Flaw::Field)
    };
    match (ty, parts.date, parts.time) {
        (Type::Date, Some(date), _) => Ok(date),
        (Type::Time(_), _, Some(clock)) => Ok(clock),
        (Type::TimeTz(_), _, Some(clock @ 0..time::DAY)) => Ok(time::zoned(clock, parts.offset)),
        (Type::Timestamp(_), Some(date), _) => timestamp(date, 0),
        (Type::TimestampTz(_), Some(date), _) => timestamp(date, parts.offset),
        _ => Err(Flaw::Shape),
    }
}

/// Prints any value that is held as an integer.
pub(crate) fn print_integer(number: i64, ty: Type) -> String {
    match ty {
        Type::Bool => if number == 0 { "f" } else { "t" }.to_owned(),
        Type::Date | Type::Timestamp(_) | Type::TimestampTz(_) if time::is_infinite(number) => {
            if number < 0 { "-infinity" } else { "infinity" }.to_owned()
        }
        Type::Date => time::print_date(number, ""),
        Type::Time(_) => time::print_time(number),
        Type::TimeTz(_) => {
            let (local, offset) = time::unzoned(number);
            time::print_time(local) + &time::print_offset(offset)
        }
        Type::Timestamp(_) => time::print_timestamp(number, ""),
        Type::TimestampTz(_) => time::print_timestamp(number, "+00"),
        _ => number.to_string(),
    }
}

/// C's `%g` with so many digits, which loses bits just as the real servers do.
pub(crate) fn print_float(number: f64, digits: i32) -> String {
    let scientific = format!("{number:.*e}", digits as usize - 1);
    let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(left, right)| (left, right.parse::<i32>()))
    else {
        return scientific.replace("inf", "Infinity");
    };
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    if (-4..digits).contains(&exponent) {
        trimmed(&format!("{number:.*}", (digits - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}
