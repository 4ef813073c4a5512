//! The functions that all dialects share.

use sqlparser::ast::{
    self, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, WindowSpec, WindowType,
};

use super::{Operand, Planner, join};
use crate::db::dialect::Function;
use crate::error::{Error, Result};
use crate::value::arithmetic::{self, Operator};
use crate::value::{Cast, Type, Value, time};

/// The digits that a sum has beyond those of its terms: enough for any number of rows.
const SUM_DIGITS: u32 = 19;

impl Planner<'_> {
    pub(super) fn function(&mut self, call: &ast::Function) -> Result<Operand> {
        let unknown = || Error::unsupported(call);
        let ast::Function { parameters: FunctionArguments::None, filter: None, null_treatment: None, .. } = call else {
            return Err(unknown());
        };
        let (list, distinct) = match &call.args {
            FunctionArguments::None => (&[][..], false),
            FunctionArguments::List(list) if list.clauses.is_empty() && call.within_group.is_empty() => {
                (&list.args[..], list.duplicate_treatment == Some(DuplicateTreatment::Distinct))
            }
            _ => return Err(unknown()),
        };
        let name = call.name.to_string().to_uppercase();
        let arguments = list.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
            _ => None,
        });
        let mut result = match (name.as_str(), arguments.collect::<Option<Vec<_>>>().as_deref(), &call.over) {
            ("COUNT", None, None) if matches!(list, [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]) => {
                self.scope.has_aggregate = true;
                Operand::new("count(*)".to_owned(), Type::BIGINT)
            }
            ("COUNT" | "MIN" | "MAX", Some(&[argument]), None) => self.aggregate(&name, argument, distinct)?,
            _ if distinct => return Err(unknown()),
            ("SUM" | "AVG", Some(&[argument]), None) => self.aggregate(&name, argument, distinct)?,
            ("ROW_NUMBER", Some([]), Some(WindowType::WindowSpec(window))) => self.row_number(window)?,
            (_, Some(arguments), None) => self.scalar(&name, arguments)?.ok_or_else(unknown)?,
            _ => return Err(unknown()),
        };
        result.column.name = call.name.to_string();
        Ok(result)
    }

    /// A function that is written without brackets.
    pub(super) fn bare_function(&mut self, word: &Ident) -> Option<Operand> {
        let name = word.value.to_uppercase();
        let is_bare = word.quote_style.is_none()
            && (name.starts_with("CURRENT_") || matches!(&*name, "SYSDATE" | "IDENTIFIER_CASE"));
        is_bare.then(|| self.scalar(&name, &[]).ok()?).flatten()
    }

    fn aggregate(&mut self, name: &str, argument: &Expr, distinct: bool) -> Result<Operand> {
        (self.scope.has_aggregate, self.scope.inside_aggregate) = (true, true);
        let operand = self.expr(argument)?;
        self.scope.inside_aggregate = false;
        let built_in = |name, ty| {
            Operand::new(format!("{name}({}{})", if distinct { "DISTINCT " } else { "" }, operand.keyed()), ty)
        };
        match name {
            "COUNT" => Ok(built_in(name, Type::BIGINT)),
            "SUM" => self.sum(operand),
            "AVG" => {
                let count = built_in("COUNT", Type::BIGINT);
                let total = self.cast(self.sum(operand)?, Type::DOUBLE, Cast::Implied)?;
                self.calculate(total, Operator::Divide, count)
            }
            _ => Ok(built_in(name, operand.ty())),
        }
    }

    fn sum(&self, term: Operand) -> Result<Operand> {
        let ty = match term.ty() {
            Type::Int { .. } => Type::BIGINT,
            Type::Float { .. } => Type::DOUBLE,
            Type::Numeric { precision, scale } => Type::numeric(precision - scale + SUM_DIGITS, scale),
            other => return Err(Error::Mismatch(other, Type::DOUBLE)),
        };
        let add = self
            .session
            .routines
            .add(vec![ty], Box::new(move |values| Operator::Add.apply(&values[0], &values[1], ty)));
        Ok(Operand::new(format!("fold({add}, {})", term.sql), ty))
    }

    fn row_number(&mut self, window: &WindowSpec) -> Result<Operand> {
        let WindowSpec { window_name: None, partition_by, order_by, window_frame: None } = window else {
            return Err(Error::unsupported(window));
        };
        let mut over = String::new();
        if !partition_by.is_empty() {
            let keys = partition_by.iter().map(|key| Ok(self.expr(key)?.keyed())).collect::<Result<Vec<_>>>()?;
            over = format!("PARTITION BY {}", join(keys));
        }
        if !order_by.is_empty() {
            over += &self.order_by(order_by, &[])?;
        }
        Ok(Operand::new(format!("(row_number() OVER ({over}))"), Type::BIGINT))
    }

    fn scalar(&mut self, name: &str, arguments: &[&Expr]) -> Result<Option<Operand>> {
        Ok(Some(match (name, arguments) {
            ("COALESCE", [_, ..]) | ("NVL", [_, _]) => {
                let choices = self.alike(arguments.iter().copied())?;
                Operand::new(
                    format!("coalesce({}, NULL)", join(choices.iter().map(|choice| choice.sql.clone()))),
                    choices[0].ty(),
                )
            }
            ("NULLIF", [left, right]) => {
                let sides = self.alike([*left, *right])?;
                Operand::new(format!("nullif({}, {})", sides[0].keyed(), sides[1].sql), sides[0].ty())
            }
            ("MOD", [left, right]) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.calculate(left, Operator::Remainder, right)?
            }
            ("ABS", [number]) => {
                let number = self.expr(number)?;
                let ty = number.ty();
                if !ty.is_number() {
                    return Err(Error::Mismatch(ty, Type::DOUBLE));
                }
                self.compute(&[number], ty, Box::new(move |values| arithmetic::absolute(&values[0], ty)))
            }
            ("LOWER", [text]) => self.of_text(text, None, |bytes| recased(bytes, str::to_lowercase))?,
            ("UPPER", [text]) => self.of_text(text, None, |bytes| recased(bytes, str::to_uppercase))?,
            ("OCTET_LENGTH", [text]) => {
                let text = self.text(text)?;
                self.of_bytes(text, Type::BIGINT, |bytes| Value::Int(bytes.len() as i64))
            }
            ("LENGTH" | "CHAR_LENGTH", [text]) => self.of_text(text, Some(Type::BIGINT), |bytes| {
                Value::Int(String::from_utf8_lossy(bytes).chars().count() as i64)
            })?,
            ("NOW" | "CURRENT_TIMESTAMP", []) => Operand::constant(Value::Int(time::now()), Type::TimestampTz(6)),
            ("CURRENT_DATE", []) => Operand::constant(Value::Int(time::now().div_euclid(time::DAY)), Type::Date),
            _ => return self.vendor_function(name, arguments),
        }))
    }

    /// A function of one string. Its result has the string's type unless another is given.
    fn of_text(&mut self, text: &Expr, result: Option<Type>, body: fn(&[u8]) -> Value) -> Result<Operand> {
        let text = self.text(text)?;
        let (own_type, text) = (text.ty(), self.unicode(text)?);
        let computed = result.unwrap_or(text.ty());
        self.cast(self.of_bytes(text, computed, body), result.unwrap_or(own_type), Cast::Implied)
    }

    fn of_bytes(&self, text: Operand, result: Type, body: fn(&[u8]) -> Value) -> Operand {
        let body =
            move |values: &[Value]| Ok(if let [Value::Bytes(bytes)] = values { body(bytes) } else { Value::Null });
        self.compute(&[text], result, Box::new(body))
    }

    fn vendor_function(&mut self, name: &str, arguments: &[&Expr]) -> Result<Option<Operand>> {
        let operands = arguments.iter().map(|argument| self.expr(argument)).collect::<Result<Vec<_>>>()?;
        let types: Vec<_> = operands.iter().map(Operand::ty).collect();
        let function = self.session.dialect.function(name, &types, &self.session.context());
        let Some(Function { parameters, result, body }) =
            function.filter(|found| found.parameters.len() == types.len())
        else {
            return Ok(None);
        };
        let operands = operands.into_iter().zip(parameters).map(|(operand, ty)| self.cast(operand, ty, Cast::Implied));
        Ok(Some(self.call(&operands.collect::<Result<Vec<_>>>()?, result, body)))
    }
}

/// Bytes that are not UTF-8 are left as they are.
fn recased(bytes: &[u8], recase: fn(&str) -> String) -> Value {
    Value::Bytes(
        bytes.utf8_chunks().flat_map(|chunk| [recase(chunk.valid()).as_bytes(), chunk.invalid()].concat()).collect(),
    )
}
