//! Casts, written and implied, and calls to routines.

use std::sync::Arc;

use super::{Operand, Planner, join};
use crate::db::routines::Body;
use crate::error::{Error, Result};
use crate::value::{Cast, Type, Value, convert, fit, latin9};

impl Planner<'_> {
    /// Calls `body` for each row.
    pub(super) fn call(&self, arguments: &[Operand], result: Type, body: Body) -> Operand {
        let routine = self.session.routines.add(arguments.iter().map(Operand::ty).collect(), body);
        let arguments =
            std::iter::once(routine.to_string()).chain(arguments.iter().map(|argument| argument.sql.clone()));
        Operand::new(format!("call({})", join(arguments)), result)
    }

    /// Calls a `body` that has no effects, at once if its arguments are constant.
    pub(super) fn compute(&self, arguments: &[Operand], result: Type, body: Body) -> Operand {
        let constants: Option<Vec<Value>> = arguments.iter().map(|argument| argument.constant.clone()).collect();
        // A failure is left for later: it may lie in a branch that no row takes.
        match constants.map(|values| if values.contains(&Value::Null) { Ok(Value::Null) } else { body(&values) }) {
            Some(Ok(value)) => Operand::constant(value, result),
            _ => self.call(arguments, result, body),
        }
    }

    pub(super) fn cast(&self, operand: Operand, to: Type, cast: Cast) -> Result<Operand> {
        let from = operand.ty();
        if from == to {
            return Ok(Operand { untyped: false, ..operand });
        }
        if !operand.untyped && !cast.allows(from, to) {
            return Err(Error::Mismatch(from, to));
        }
        let (dialect, rules) = (Arc::clone(&self.session.dialect), self.rules);
        let body = move |arguments: &[Value]| {
            let value = match (&arguments[0], from.is_text(), to.is_text()) {
                (Value::Bytes(text), true, false) if matches!(to, Type::Binary { .. }) => dialect.parse(text, to)?,
                (Value::Bytes(text), true, false) => dialect.parse(text.trim_ascii(), to)?,
                (Value::Bytes(text), true, true)
                    if rules.narrow_text_is_latin9 && from.is_national() != to.is_national() =>
                {
                    let recoded =
                        if to.is_national() { Some(latin9::decode(text).into_bytes()) } else { latin9::encode(text) };
                    convert(Value::Bytes(recoded.ok_or_else(|| Error::malformed(to, text))?), from, to)?
                }
                (value, false, true) => Value::Bytes(dialect.print(value, from)),
                (value, ..) => convert(value.clone(), from, to)?,
            };
            if rules.reserves_lowest_integer && value == Value::Int(i64::MIN) {
                return Err(Error::OutOfRange(to, i64::MIN.to_string()));
            }
            fit(value, to, cast.excess())
        };
        Ok(self.compute(&[operand], to, Box::new(body)))
    }

    /// Brings operands to one type, without cutting or rounding any.
    pub(super) fn unify(&self, operands: Vec<Operand>) -> Result<Vec<Operand>> {
        let mut typed = operands.iter().filter(|operand| !operand.untyped).map(Operand::ty);
        let first = typed.next().unwrap_or(Type::varchar(1));
        let mut common = typed.try_fold(first, Type::common)?;
        for literal in operands.iter().filter(|operand| operand.untyped) {
            common = self.widened_for(literal, common)?;
        }
        operands.into_iter().map(|operand| self.cast(operand, common, Cast::Implied)).collect()
    }

    pub(super) fn unify_pair(&self, left: Operand, right: Operand) -> Result<[Operand; 2]> {
        let both = self.unify(vec![left, right])?;
        Ok([both[0].clone(), both[1].clone()])
    }

    fn widened_for(&self, literal: &Operand, ty: Type) -> Result<Type> {
        let Some(Value::Bytes(text)) = &literal.constant else { return Ok(ty) };
        Ok(match ty {
            Type::Int { .. } => Type::BIGINT,
            Type::Numeric { .. } => match self.session.dialect.parse(text.trim_ascii(), ty)? {
                Value::Decimal(number) => ty.common(number.own_type())?,
                _ => ty,
            },
            Type::Text { length, layout, national } => Type::Text {
                length: length.max(text.len() as u32),
                layout,
                national: national || literal.ty().is_national(),
            },
            Type::Binary { length, layout } => Type::Binary { length: length.max(text.len() as u32), layout },
            Type::Time(_) => Type::Time(6),
            Type::TimeTz(_) => Type::TimeTz(6),
            Type::Timestamp(_) => Type::Timestamp(6),
            Type::TimestampTz(_) => Type::TimestampTz(6),
            Type::Interval { first, last, .. } => Type::Interval { first, last, precision: 6 },
            other => other,
        })
    }
}
