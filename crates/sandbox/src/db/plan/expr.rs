//! Literals, operators and predicates.

use sqlparser::ast::{self, BinaryOperator, CaseWhen, Expr, InTarget, Query, UnaryOperator};

use super::{Operand, Planner, join};
use crate::db::catalog::Column;
use crate::error::{Error, Result};
use crate::sql::TypeName;
use crate::value::arithmetic::{self, Operator};
use crate::value::{Cast, Decimal, Excess, Layout, Type, Value, fit};

/// Long enough for the text of any number or time.
const PRINTED: Type = Type::varchar(1100);

impl Planner<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Operand> {
        match self.scope.groups.iter().find(|(group, _)| group == expr) {
            Some((_, group)) => Ok(group.clone()),
            None => self.nested(|planner| planner.ungrouped_expr(expr)),
        }
    }

    fn ungrouped_expr(&mut self, expr: &Expr) -> Result<Operand> {
        match expr {
            Expr::Identifier(name) => {
                self.column(std::slice::from_ref(name)).or_else(|error| self.bare_function(name).ok_or(error))
            }
            Expr::CompoundIdentifier(parts) => self.column(parts),
            Expr::Nested(inner) => self.expr(inner),
            Expr::Value(literal) => self.literal(&literal.value),
            Expr::Cast { expr: inner, data_type, .. } => {
                let name = TypeName::of(data_type).ok_or_else(|| Error::unsupported(expr))?;
                let (operand, to) = (self.expr(inner)?, self.session.dialect.column("", &name)?.ty);
                let column = Column::new(&operand.column.name, to);
                Ok(Operand { column, ..self.cast(operand, to, Cast::Written)? })
            }
            Expr::UnaryOp { op, expr: inner } => self.unary(op, inner),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::IsNull(inner) => Ok(truth(format!("{} IS NULL", self.expr(inner)?.sql))),
            Expr::IsNotNull(inner) => Ok(truth(format!("{} IS NOT NULL", self.expr(inner)?.sql))),
            Expr::IsTrue(inner) => Ok(truth(format!("{} IS 1", self.condition(Some(inner))?))),
            Expr::IsNotTrue(inner) => Ok(truth(format!("{} IS NOT 1", self.condition(Some(inner))?))),
            Expr::IsFalse(inner) => Ok(truth(format!("{} IS 0", self.condition(Some(inner))?))),
            Expr::IsNotFalse(inner) => Ok(truth(format!("{} IS NOT 0", self.condition(Some(inner))?))),
            Expr::Between { expr, negated, low, high } => {
                let (above, below) = (self.compare(expr, ">=", low)?.sql, self.compare(expr, "<=", high)?.sql);
                Ok(negated_if(*negated, format!("{above} AND {below}")))
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                let operands = self.alike(std::iter::once(&**expr).chain(list))?;
                let list = join(operands[1..].iter().map(|operand| operand.sql.clone()));
                Ok(negated_if(*negated, format!("{} IN ({list})", operands[0].keyed())))
            }
            Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => {
                let (left, (member, rows)) = (self.expr(expr)?, self.one_column(query)?);
                let [left, member] = self.unify_pair(left, member)?;
                Ok(negated_if(*negated, format!("{} IN (SELECT {}{rows})", left.keyed(), member.sql)))
            }
            Expr::Exists { subquery, negated } => {
                Ok(negated_if(*negated, format!("EXISTS ({})", self.query(subquery)?.sql)))
            }
            Expr::Subquery(query) => self.scalar_subquery(query),
            Expr::Like { negated, any: false, expr, pattern, escape_char: None } => {
                self.like(expr, pattern, *negated, str::to_owned)
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char: None } => {
                self.like(expr, pattern, *negated, str::to_lowercase)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Function(function) => self.function(function),
            other => Err(Error::unsupported(other)),
        }
    }

    /// Plans expressions that must share one type.
    pub(super) fn alike<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Operand>> {
        let operands = exprs.into_iter().map(|expr| self.expr(expr)).collect::<Result<_>>()?;
        self.unify(operands)
    }

    fn literal(&self, literal: &ast::Value) -> Result<Operand> {
        let untyped = |value, text: &str| {
            let national = self.rules.narrow_text_is_latin9 && !text.is_ascii();
            let ty = Type::Text { length: text.len().max(1) as u32, layout: Layout::Varying, national };
            Operand { untyped: true, ..Operand::constant(value, ty) }
        };
        let malformed = || Error::Syntax(format!("at or near \"{literal}\""));
        Ok(match literal {
            ast::Value::Null => untyped(Value::Null, ""),
            ast::Value::SingleQuotedString(text) => untyped(Value::text(text), text),
            ast::Value::Boolean(truth) => Operand::constant(Value::Int((*truth).into()), Type::Bool),
            ast::Value::HexStringLiteral(digits) => {
                let bytes = hex::decode(digits).map_err(|_| malformed())?;
                let ty = Type::varbinary(bytes.len().max(1) as u32);
                Operand::constant(Value::Bytes(bytes), ty)
            }
            ast::Value::Number(digits, _) if digits.contains(['e', 'E']) => {
                Operand::constant(self.session.dialect.parse(digits.as_bytes(), Type::DOUBLE)?, Type::DOUBLE)
            }
            ast::Value::Number(digits, _) => match digits.parse::<i64>() {
                Ok(number) => {
                    let bits = if i32::try_from(number).is_ok() { self.rules.literal_integer_bits } else { 64 };
                    Operand::constant(Value::Int(number), Type::Int { bits })
                }
                Err(_) => {
                    let number = Decimal::parse(digits).ok_or_else(malformed)?;
                    let ty = number.own_type();
                    Operand::constant(fit(Value::Decimal(number), ty, Excess::Refuse)?, ty)
                }
            },
            other => return Err(Error::unsupported(other)),
        })
    }

    fn unary(&mut self, operator: &UnaryOperator, inner: &Expr) -> Result<Operand> {
        if *operator == UnaryOperator::Not {
            return Ok(negated_if(true, self.condition(Some(inner))?));
        }
        let operand = self.expr(inner)?;
        let ty = operand.ty();
        match operator {
            UnaryOperator::Plus if ty.is_number() => Ok(operand),
            UnaryOperator::Minus if ty.is_number() => {
                Ok(self.compute(&[operand], ty, Box::new(move |values| arithmetic::negate(&values[0], ty))))
            }
            _ => Err(Error::unsupported(format!("{operator}{inner}"))),
        }
    }

    fn binary(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Operand> {
        use BinaryOperator::*;
        let operator = match operator {
            And | Or => {
                return Ok(truth(format!(
                    "{} {operator} {}",
                    self.condition(Some(left))?,
                    self.condition(Some(right))?
                )));
            }
            Eq | NotEq | Lt | LtEq | Gt | GtEq => return self.compare(left, &operator.to_string(), right),
            Spaceship => return self.compare(left, "IS", right),
            StringConcat => return self.concatenate(left, right),
            Plus => Operator::Add,
            Minus => Operator::Subtract,
            Multiply => Operator::Multiply,
            Divide if self.rules.divides_integers_whole => Operator::DivideWhole,
            Divide => Operator::Divide,
            Modulo => Operator::Remainder,
            other => return Err(Error::unsupported(format!("the operator {other}"))),
        };
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        self.calculate(left, operator, right)
    }

    pub(super) fn calculate(&self, left: Operand, operator: Operator, right: Operand) -> Result<Operand> {
        let [left, right] = if left.untyped || right.untyped { self.unify_pair(left, right)? } else { [left, right] };
        let (parameters, result) = operator.signature(left.ty(), right.ty())?;
        let operands =
            [self.cast(left, parameters[0], Cast::Implied)?, self.cast(right, parameters[1], Cast::Implied)?];
        let body = move |values: &[Value]| fit(operator.apply(&values[0], &values[1], result)?, result, Excess::Refuse);
        Ok(self.compute(&operands, result, Box::new(body)))
    }

    fn compare(&mut self, left: &Expr, operator: &str, right: &Expr) -> Result<Operand> {
        let sides = self.alike([left, right])?;
        Ok(match (&sides[0].constant, operator, &sides[1].constant) {
            // `WHERE 1=0` is how clients ask for a result's shape alone, so it must be known to be false.
            (Some(Value::Int(a)), "=", Some(Value::Int(b))) => {
                Operand::constant(Value::Int((a == b).into()), Type::Bool)
            }
            _ => truth(format!("{} {operator} {}", sides[0].keyed(), sides[1].sql)),
        })
    }

    /// Plans an expression as a string without padding.
    pub(super) fn text(&mut self, expr: &Expr) -> Result<Operand> {
        let operand = self.expr(expr)?;
        let ty = match operand.ty() {
            Type::Text { length, layout, national } => {
                Type::Text { length, layout: layout.max(Layout::Varying), national }
            }
            _ => PRINTED,
        };
        self.cast(operand, ty, Cast::Implied)
    }

    /// A string as UTF-8, whatever it is stored in.
    pub(super) fn unicode(&self, text: Operand) -> Result<Operand> {
        let national = Type::Text { length: 1, layout: Layout::Varying, national: self.rules.narrow_text_is_latin9 };
        let ty = text.ty().common(national)?;
        self.cast(text, ty, Cast::Implied)
    }

    fn concatenate(&mut self, left: &Expr, right: &Expr) -> Result<Operand> {
        let sides = vec![self.text(left)?, self.text(right)?];
        let total = sides
            .iter()
            .map(|side| if let Type::Text { length, .. } = side.ty() { length } else { 0 })
            .fold(0, u32::saturating_add);
        let sides = self.unify(sides)?;
        Ok(Operand::new(format!("({} || {})", sides[0].sql, sides[1].sql), sides[0].ty().common(Type::varchar(total))?))
    }

    fn like(&mut self, text: &Expr, pattern: &Expr, negated: bool, fold: fn(&str) -> String) -> Result<Operand> {
        let (text, pattern) = (self.text(text)?, self.text(pattern)?);
        let operands = [self.unicode(text)?, self.unicode(pattern)?];
        let characters = move |bytes: &[u8]| fold(&String::from_utf8_lossy(bytes)).chars().collect::<Vec<_>>();
        let body = move |values: &[Value]| match values {
            [Value::Bytes(text), Value::Bytes(pattern)] => {
                Ok(Value::Int((is_like(&characters(text), &characters(pattern)) != negated).into()))
            }
            _ => Ok(Value::Null),
        };
        Ok(self.compute(&operands, Type::Bool, Box::new(body)))
    }

    fn case(&mut self, subject: Option<&Expr>, branches: &[CaseWhen], otherwise: Option<&Expr>) -> Result<Operand> {
        let results = self.alike(branches.iter().map(|branch| &branch.result).chain(otherwise))?;
        let mut sql = "CASE".to_owned();
        for (branch, result) in branches.iter().zip(&results) {
            let condition = match subject {
                Some(subject) => self.compare(subject, "=", &branch.condition)?.sql,
                None => self.condition(Some(&branch.condition))?,
            };
            sql += &format!(" WHEN {condition} THEN {}", result.sql);
        }
        let otherwise = results.get(branches.len()).map_or("NULL", |result| &result.sql);
        Ok(Operand::new(format!("({sql} ELSE {otherwise} END)"), results[0].ty()))
    }

    /// A subquery's only column, and the FROM clause to read it by.
    fn one_column(&mut self, query: &Query) -> Result<(Operand, String)> {
        let mut open = self.open_query(query)?.wrap();
        match open.outputs.pop() {
            Some(output) if open.outputs.is_empty() => Ok((output, open.tail)),
            _ => Err(Error::Invalid("a subquery used as a value must have one column".to_owned())),
        }
    }

    fn scalar_subquery(&mut self, query: &Query) -> Result<Operand> {
        let (value, rows) = self.one_column(query)?;
        // SQLite would quietly take the first row.
        let too_many =
            |_: &[Value]| Err(Error::Invalid("a subquery used as a value gave more than one row".to_owned()));
        let refuse = self.call(&[], value.ty(), Box::new(too_many)).sql;
        let sql = format!("(SELECT CASE WHEN count(*) > 1 THEN {refuse} ELSE min({}) END{rows})", value.sql);
        Ok(Operand::new(sql, value.ty()))
    }
}

fn truth(sql: String) -> Operand {
    Operand::new(format!("({sql})"), Type::Bool)
}

fn negated_if(negated: bool, sql: String) -> Operand {
    truth(if negated { format!("NOT ({sql})") } else { sql })
}

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['%', rest @ ..], _) => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        (['_', rest @ ..], [_, others @ ..]) => is_like(others, rest),
        (['\\', wanted, rest @ ..] | [wanted, rest @ ..], [found, others @ ..]) => {
            wanted == found && is_like(others, rest)
        }
        (_, []) => false,
    }
}
