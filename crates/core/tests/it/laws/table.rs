//! Columns of any type and rows of any value.

use arbitrary::{Arbitrary, Unstructured};
use bulkwire_core::calendar::MICROS_PER_DAY;
use bulkwire_core::{
    Batch, Charset, Column, INFINITY, Interval, IntervalUnit, Length, NEGATIVE_INFINITY, TimeTz, Type, Value, print,
};

use super::{pick, spell};

pub(crate) fn any_type(source: &mut Unstructured<'_>) -> Type {
    use IntervalUnit::{Day, Month, Second, Year};
    let digits = pick(source, &[6, 3, 0]);
    let precision = pick(source, &[18, 1, 9, 19, 20, 38, 39, 77]);
    let scale = pick(source, &[2, 0, 1, 7, 8, 19, 77]).min(precision);
    let types = [
        Type::TEXT,
        Type::TEXT,
        Type::Text { length: Length::Chars(40), padded: false, charset: Charset::Latin9 },
        Type::Boolean,
        Type::Integer { bits: pick(source, &[64, 32, 16, 8]) },
        Type::Float32,
        Type::Float64,
        Type::Decimal { precision, scale },
        Type::Decimal { precision, scale },
        Type::AnyDecimal,
        Type::Binary { max_bytes: None, padded: false },
        Type::Date,
        Type::Time { digits },
        Type::TimeTz { digits },
        Type::Timestamp { digits },
        Type::TimestampTz { digits },
        Type::Interval { from: Year, to: Month, digits: 0 },
        Type::Interval { from: Day, to: Second, digits },
        Type::Interval { from: Year, to: Second, digits },
        Type::Uuid,
    ];
    pick(source, &types)
}

/// A batch of these types. Every value fits its column when the database adds no limits of its own.
pub(crate) fn any_batch(source: &mut Unstructured<'_>, types: &[Type]) -> (Vec<Column>, Batch) {
    let mut batch = Batch::default();
    batch.reset(types);
    for line in 1..=pick(source, &[1, 2, 5]) {
        for (column, ty) in types.iter().enumerate() {
            batch.push(column, any_value(source, ty, &mut Vec::new()));
        }
        batch.end_row(line);
    }
    (types.iter().enumerate().map(|(at, ty)| Column::new(format!("c{at}"), ty.clone())).collect(), batch)
}

fn any<'a, T: Arbitrary<'a> + Default>(source: &mut Unstructured<'a>) -> T {
    source.arbitrary().unwrap_or_default()
}

/// A number of any magnitude up to `bits`, the small ones as likely as the large.
fn sized(source: &mut Unstructured<'_>, bits: u8) -> i64 {
    let unused = 64 - bits + any::<u8>(source) % bits;
    any::<i64>(source) >> unused
}

fn some_bytes<'a>(source: &mut Unstructured<'a>) -> &'a [u8] {
    let len = pick(source, &[1, 0, 1, 2, 3, 8, 16, 17, 33]);
    source.bytes(source.len().min(len)).unwrap_or_default()
}

pub(crate) fn any_value<'a>(source: &mut Unstructured<'_>, ty: &Type, bytes: &'a mut Vec<u8>) -> Value<'a> {
    let special = any::<u8>(source) % 16;
    let kept = |micros: i64, digits: u8| micros - micros % 10_i64.pow(6 - u32::from(digits));
    let infinite = [INFINITY, NEGATIVE_INFINITY].get(usize::from(special).wrapping_sub(2)).copied();
    let finite = |micros: i64| micros.clamp(NEGATIVE_INFINITY + 1, INFINITY - 1);
    match *ty {
        _ if special == 1 => Value::Null,
        Type::Boolean => Value::Boolean(any(source)),
        Type::Integer { bits } => Value::Integer(sized(source, bits)),
        Type::Float32 => Value::Float32(any(source)),
        Type::Float64 if special > 8 => Value::Float64(sized(source, 64) as f64 / 100.0),
        Type::Float64 => Value::Float64(any(source)),
        Type::Decimal { .. } | Type::AnyDecimal if special == 2 => Value::WideDecimal(b"NaN"),
        Type::Decimal { precision: precision @ ..=Type::MAX_NARROW_PRECISION, scale } => {
            let digits = 1 + u32::from(any::<u16>(source) % precision);
            Value::Decimal { unscaled: any::<i128>(source) % 10_i128.pow(digits), scale }
        }
        Type::Decimal { precision, scale } => wide_decimal(source, precision, scale, bytes),
        Type::AnyDecimal => wide_decimal(source, 60, u16::from(special) * 3, bytes),
        Type::Text { charset: Charset::Latin9, .. } => {
            bytes.extend(some_bytes(source));
            Value::Text(bytes)
        }
        Type::Text { .. } | Type::Other(_) => {
            let pieces =
                [",", "|", "\t", "\"", "'", "\\", "\n", "\r", "\\N", "\\n", "NULL", "null", "0", "é", "𝄞", " "];
            *bytes = spell(some_bytes(source), &pieces.map(str::as_bytes));
            Value::Text(bytes)
        }
        Type::Binary { .. } => {
            bytes.extend(some_bytes(source));
            Value::Binary(bytes)
        }
        Type::Date => Value::Date(infinite.unwrap_or(sized(source, 32))),
        Type::Time { digits } => Value::Time(kept(any::<i64>(source).rem_euclid(MICROS_PER_DAY), digits)),
        Type::TimeTz { digits } => Value::TimeTz(TimeTz {
            micros: kept(any::<i64>(source).rem_euclid(MICROS_PER_DAY), digits),
            offset_seconds: any::<i32>(source) % 1440 * pick(source, &[60, 1]),
        }),
        Type::Timestamp { digits } => Value::Timestamp(infinite.unwrap_or(kept(finite(sized(source, 64)), digits))),
        Type::TimestampTz { digits } => Value::TimestampTz(infinite.unwrap_or(kept(finite(sized(source, 64)), digits))),
        Type::Interval { from, to, digits } => {
            let months = if from <= IntervalUnit::Month { sized(source, 32) as i32 } else { 0 };
            let (days, micros) = if to > IntervalUnit::Month { (sized(source, 32), sized(source, 64)) } else { (0, 0) };
            Value::Interval(Interval { months, days: days as i32, micros: kept(micros, digits) })
        }
        Type::Uuid => Value::Uuid(any(source)),
    }
}

fn wide_decimal<'a>(source: &mut Unstructured<'_>, precision: u16, scale: u16, bytes: &'a mut Vec<u8>) -> Value<'a> {
    let count = any::<u16>(source) % (precision + 1);
    let digits: Vec<u8> =
        (0..count).map(|_| b'0' + any::<u8>(source) % 10).skip_while(|digit| *digit == b'0').collect();
    if !digits.is_empty() && any(source) {
        bytes.push(b'-');
    }
    print::scaled_digits(&digits, usize::from(scale), bytes);
    Value::WideDecimal(bytes)
}
