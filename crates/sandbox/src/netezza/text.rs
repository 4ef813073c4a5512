//! The text forms of values.

use std::ops::RangeInclusive;

use super::types::ABSTIME;
use crate::error::Result;
use crate::value::time::{self, DAY, Flaw, HOUR, SECOND};
use crate::value::{Type, Unit, Value, text};

/// From 0001-01-01 to 9999-12-31.
const DATES: RangeInclusive<i64> = -730_119..=2_921_939;
/// 2000-01-01 in Unix time.
pub(super) const EPOCH_SECONDS: i64 = 946_684_800;

pub(super) fn parse(bytes: &[u8], ty: Type) -> Result<Value> {
    match ty {
        Type::Text { .. } => Ok(Value::Bytes(bytes.to_vec())),
        _ => {
            let text = str::from_utf8(bytes).map_err(|_| Flaw::Shape);
            text.and_then(|text| parse_scalar(&text.replace("mons", "months"), ty))
                .map_err(|flaw| flaw.error(ty, bytes))
        }
    }
}

/// Reads anything but a string, as SQL and a load both do. Only SQL knows `mons`.
pub(super) fn parse_scalar(text: &str, ty: Type) -> Result<Value, Flaw> {
    let value = match ty {
        Type::Int { .. } => {
            let number: i128 = text.parse().map_err(|_| Flaw::Shape)?;
            Value::Int(number.try_into().map_err(|_| Flaw::Field)?)
        }
        Type::Binary { .. } => Value::Bytes(hex::decode(text).map_err(|_| Flaw::Shape)?),
        Type::Interval { .. } => parse_interval(text).ok_or(Flaw::Shape)?,
        _ => text::parse(text, ty)?,
    };
    let Value::Int(number) = value else { return Ok(value) };
    let is_in_range = match ty {
        Type::Date => DATES.contains(&number),
        ABSTIME => i32::try_from(number.div_euclid(SECOND) + EPOCH_SECONDS).is_ok(),
        Type::Timestamp(_) => DATES.contains(&number.div_euclid(DAY)),
        Type::TimeTz(_) => time::unzoned(number).1.abs() * SECOND <= 13 * HOUR,
        _ => true,
    };
    if is_in_range { Ok(value) } else { Err(Flaw::Field) }
}

/// Reads `[-]n years [-]n months [-]n days [-]hh:mm:ss`, in which each part is optional and a unit may be cut short.
fn parse_interval(text: &str) -> Option<Value> {
    let (mut months, mut micros) = (0_i128, 0_i128);
    let mut words = text.split_ascii_whitespace().peekable();
    words.peek()?;
    while let Some(word) = words.next() {
        let (sign, amount) = word.strip_prefix('-').map_or((1, word), |amount| (-1, amount));
        let terms: Vec<_> = if amount.contains(':') {
            amount.splitn(3, ':').zip([Unit::Hour, Unit::Minute, Unit::Second]).collect()
        } else {
            let word = words.next()?.to_lowercase();
            vec![(amount, Unit::ALL.into_iter().find(|unit| (unit.name().to_lowercase() + "s").starts_with(&word))?)]
        };
        for (amount, unit) in terms {
            *if unit.counts_months() { &mut months } else { &mut micros } += sign * unit.parse(amount)?;
        }
    }
    Some(Value::Interval { months: i32::try_from(months).ok()?.into(), micros: micros.try_into().ok()? })
}

/// Strings come out as they are stored.
pub(super) fn print(value: &Value, ty: Type) -> Vec<u8> {
    let text = match value {
        Value::Null => String::new(),
        Value::Bytes(bytes) if ty.is_text() => return bytes.clone(),
        Value::Bytes(bytes) => hex::encode(bytes),
        Value::Float(number) => text::print_float(*number, if ty == Type::DOUBLE { 15 } else { 6 }),
        Value::Decimal(number) => number.to_string(),
        Value::Interval { months, micros } => print_interval(*months, *micros, "mon"),
        Value::Int(moment) if matches!(ty, Type::TimestampTz(_)) => time::print_timestamp(*moment, ""),
        Value::Int(number) => text::print_integer(*number, ty),
    };
    text.into_bytes()
}

pub(super) fn print_interval(months: i64, micros: i64, month_word: &str) -> String {
    let counted = [(months / 12, "year"), (months % 12, month_word), (micros / DAY, "day")];
    let print = |(count, unit)| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    let mut parts: Vec<_> = counted.into_iter().filter(|(count, _)| *count != 0).map(print).collect();
    if micros % DAY != 0 || parts.is_empty() {
        parts.push(format!("{}{}", if micros < 0 { "-" } else { "" }, time::print_time((micros % DAY).abs())));
    }
    parts.join(" ")
}
