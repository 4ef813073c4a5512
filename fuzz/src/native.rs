//! A plain reader of Vertica's NATIVE format, which shares nothing with the encoder.

use bulkwire_core::{Column, Interval, IntervalUnit, TimeTz, Type, Value};
use bytes::Buf;
use num_bigint::BigInt;

use crate::laws::exactly;
use crate::rows::Table;

const MICROS_PER_DAY: i64 = 86_400_000_000;

fn take<'a>(input: &mut &'a [u8], count: usize) -> &'a [u8] {
    input.split_off(..count).expect("a length points past the end")
}

pub(crate) fn read(mut input: &[u8], columns: &[Column]) -> Table {
    assert_eq!(take(&mut input, 11), b"NATIVE\n\xff\r\n\0");
    assert_eq!(input.get_u32_le() as usize, 5 + 4 * columns.len());
    assert_eq!((input.get_u16_le(), input.get_u8(), usize::from(input.get_u16_le())), (1, 0, columns.len()));
    let widths: Vec<_> = columns.iter().map(|_| usize::try_from(input.get_i32_le()).ok()).collect();

    let mut table = Table::new();
    while !input.is_empty() {
        let (length, nulls) = (input.get_u32_le() as usize, take(&mut input, columns.len().div_ceil(8)));
        let mut values = take(&mut input, length);
        let cell = |(at, (column, width)): (usize, (&Column, &Option<usize>))| {
            if nulls[at / 8] << (at % 8) >= 0x80 {
                return exactly(Value::Null);
            }
            let width = width.unwrap_or_else(|| values.get_u32_le() as usize);
            value(take(&mut values, width), &column.ty)
        };
        table.push(columns.iter().zip(&widths).enumerate().map(cell).collect());
        assert!(values.is_empty());
    }
    table
}

fn value(bytes: &[u8], ty: &Type) -> String {
    let word = || i64::from_le_bytes(bytes.try_into().expect("a value of this type has eight bytes"));
    let text = || str::from_utf8(bytes).expect("a printed value is UTF-8");
    exactly(match *ty {
        Type::Boolean => Value::Boolean(bytes == [1]),
        Type::Integer { .. } => Value::Integer(word()),
        Type::Float64 => Value::Float64(f64::from_bits(word() as u64)),
        Type::Decimal { precision, scale } => {
            assert_eq!(bytes.len(), (usize::from(precision) / 19 + 1) * 8);
            let unscaled = BigInt::from_signed_bytes_le(&bytes.rchunks(8).collect::<Vec<_>>().concat());
            if precision > Type::MAX_NARROW_PRECISION {
                return exactly(Value::WideDecimal(with_point(&unscaled, scale.into()).as_bytes()));
            }
            Value::Decimal { unscaled: unscaled.try_into().expect("38 digits fit 128 bits"), scale }
        }
        Type::Text { .. } => Value::Text(bytes),
        Type::Binary { .. } => Value::Binary(bytes),
        Type::Date => Value::Date(word()),
        Type::Time { .. } => Value::Time(word()),
        Type::TimeTz { .. } => {
            let (utc, offset) = (word() >> 24, 86_400 - (word() & 0xff_ffff));
            assert!((0..MICROS_PER_DAY).contains(&utc));
            let micros = (utc + offset * 1_000_000).rem_euclid(MICROS_PER_DAY);
            Value::TimeTz(TimeTz { micros, offset_seconds: offset as i32 })
        }
        Type::Timestamp { .. } => Value::Timestamp(word()),
        Type::TimestampTz { .. } => Value::TimestampTz(word()),
        Type::Interval { from: IntervalUnit::Year | IntervalUnit::Month, .. } => {
            let mut parts = text().trim_start_matches('-').split('-').map(|part| part.parse::<i64>().expect("digits"));
            let months = parts.next().unwrap_or(0) * 12 + parts.next().unwrap_or(0);
            Value::Interval(Interval::from_micros((if bytes[0] == b'-' { -months } else { months }) as i32, 0))
        }
        Type::Interval { .. } => Value::Interval(Interval::from_micros(0, word())),
        Type::Uuid => Value::Uuid(u128::from_str_radix(&text().replace('-', ""), 16).expect("hex digits")),
        Type::Float32 | Type::AnyDecimal | Type::Other(_) => unreachable!("Vertica has no {ty}"),
    })
}

fn with_point(unscaled: &BigInt, scale: usize) -> String {
    let mut text = format!("{unscaled:0width$}", width = scale + 1 + usize::from(*unscaled < BigInt::ZERO));
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    text
}
