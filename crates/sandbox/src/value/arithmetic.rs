//! The arithmetic operators.

use super::{Decimal, Type, Value};
use crate::error::{Error, Result};

/// The fraction digits that a quotient has beyond those of its dividend.
const QUOTIENT_DIGITS: u32 = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Division that keeps the fraction, even of integers.
    Divide,
    /// Division that drops the fraction of integers.
    DivideWhole,
    Remainder,
}

use Operator::*;

impl Operator {
    /// The types that the two operands must be brought to, and the type of the result.
    pub(crate) fn signature(self, left: Type, right: Type) -> Result<([Type; 2], Type)> {
        use Type::*;
        Ok(match (left, self, right) {
            (Int { .. }, _, Int { .. }) if self != Divide => ([Type::BIGINT; 2], Type::BIGINT),
            (Date, Add | Subtract, Int { .. }) => ([Date, right], Date),
            (Date, Subtract, Date) => ([Date; 2], Type::BIGINT),
            (Timestamp(_) | TimestampTz(_), Add | Subtract, Interval { first, .. }) if !first.counts_months() => {
                ([left, right], left.common(Date)?)
            }
            _ => match (left.digits(), right.digits()) {
                (Some(a), Some(b)) => {
                    let result = match self {
                        Add | Subtract | Remainder => Type::numeric(a.0.max(b.0) + 1, a.1.max(b.1)),
                        Multiply => Type::numeric(a.0 + b.0, a.1 + b.1),
                        Divide | DivideWhole => Type::numeric(a.0 + b.1, a.1 + QUOTIENT_DIGITS),
                    };
                    ([Type::numeric(a.0, a.1), Type::numeric(b.0, b.1)], result)
                }
                _ if left.is_number() && right.is_number() => ([Type::DOUBLE; 2], Type::DOUBLE),
                _ => return Err(Error::unsupported("arithmetic on these types")),
            },
        })
    }

    /// Applies the operator to operands of the types that [`Self::signature`] gave.
    pub(crate) fn apply(self, left: &Value, right: &Value, result: Type) -> Result<Value> {
        let divides = matches!(self, Divide | DivideWhole | Remainder);
        match (left, right) {
            (_, Value::Int(0)) if divides => Err(Error::DivisionByZero),
            (_, Value::Decimal(divisor)) if divides && divisor.is_zero() => Err(Error::DivisionByZero),
            (&Value::Int(moment), _) if !result.is_number() && super::time::is_infinite(moment) => Ok(left.clone()),
            (&Value::Int(a), &Value::Int(b) | &Value::Interval { micros: b, .. }) => {
                let exact = match self {
                    Add => a.checked_add(b),
                    Subtract => a.checked_sub(b),
                    Multiply => a.checked_mul(b),
                    Divide | DivideWhole => a.checked_div(b),
                    Remainder => a.checked_rem(b),
                };
                exact.map(Value::Int).ok_or_else(|| Error::OutOfRange(result, "the result".to_owned()))
            }
            (Value::Float(a), Value::Float(b)) => Ok(Value::Float(match self {
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide | DivideWhole => a / b,
                Remainder => a % b,
            })),
            (Value::Decimal(a), Value::Decimal(b)) => {
                let scale = a.scale.max(b.scale);
                let [x, y] = [a, b].map(|number| number.clone().rescaled(scale).unscaled);
                Ok(Value::Decimal(match self {
                    Add => Decimal { unscaled: x + y, scale },
                    Subtract => Decimal { unscaled: x - y, scale },
                    Multiply => Decimal { unscaled: x * y, scale: 2 * scale },
                    Divide | DivideWhole => a.divided(b, a.scale + QUOTIENT_DIGITS),
                    Remainder => Decimal { unscaled: x % y, scale },
                }))
            }
            _ => Err(Error::unsupported("arithmetic on these types")),
        }
    }
}

pub(crate) fn negate(value: &Value, ty: Type) -> Result<Value> {
    let flip = |number: i64| number.checked_neg().ok_or_else(|| Error::OutOfRange(ty, number.to_string()));
    Ok(match value {
        Value::Int(number) => Value::Int(flip(*number)?),
        Value::Float(number) => Value::Float(-number),
        Value::Decimal(number) => Value::Decimal(Decimal { unscaled: -&number.unscaled, scale: number.scale }),
        _ => return Err(Error::unsupported("a minus sign on this type")),
    })
}

pub(crate) fn absolute(value: &Value, ty: Type) -> Result<Value> {
    let negative = match value {
        Value::Int(number) => *number < 0,
        Value::Float(number) => number.is_sign_negative(),
        Value::Decimal(number) => number.unscaled.sign() == num_bigint::Sign::Minus,
        _ => false,
    };
    if negative { negate(value, ty) } else { Ok(value.clone()) }
}
