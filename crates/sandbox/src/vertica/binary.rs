//! The binary forms of result values. They are big-endian, unlike those of a NATIVE file.

use num_bigint::Sign;

use super::types;
use crate::value::{Type, Value, time};

const JULIAN_DAY_OF_2000: i64 = 2_451_545;

pub(super) fn encode(value: &Value, ty: Type) -> Vec<u8> {
    let number = match (value, ty) {
        (Value::Null, _) => return Vec::new(),
        (Value::Bytes(bytes), _) => return bytes.clone(),
        (&Value::Int(truth), Type::Bool) => return vec![truth as u8],
        (Value::Decimal(number), _) => {
            let digits = number.unscaled.to_signed_bytes_be();
            let sign = if number.unscaled.sign() == Sign::Minus { 0xFF } else { 0 };
            return [vec![sign; types::max_bytes(ty).saturating_sub(digits.len())], digits].concat();
        }
        (Value::Float(number), _) => number.to_bits().cast_signed(),
        (Value::Interval { months, micros }, _) => months + micros,
        (&Value::Int(date), Type::Date) if !time::is_infinite(date) => date.saturating_add(JULIAN_DAY_OF_2000),
        (&Value::Int(packed), Type::TimeTz(_)) => (packed >> 24).rem_euclid(time::DAY) << 24 | packed & 0xFF_FFFF,
        (&Value::Int(number), _) => number,
    };
    number.to_be_bytes().to_vec()
}
