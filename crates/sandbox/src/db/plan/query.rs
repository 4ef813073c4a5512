//! SELECT and its clauses.

use sqlparser::ast::{
    self, Distinct, Expr, GroupByExpr, LimitClause, OrderBy, OrderByExpr, OrderByKind, OrderBySort, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableFactor,
};

use super::sources::renamed;
use super::{Operand, Plan, Planner, join};
use crate::db::catalog::Column;
use crate::error::{Error, Result};
use crate::sql::Name;
use crate::value::{Cast, Type, Value};

/// A query whose result columns can still be given other types.
pub(super) struct Open {
    distinct: bool,
    pub(super) outputs: Vec<Operand>,
    /// Everything after the list of outputs.
    pub(super) tail: String,
}

impl Open {
    pub(super) fn close(self) -> Plan {
        let outputs = self.outputs.iter().enumerate().map(|(index, output)| format!("{} AS c{index}", output.keyed()));
        let sql = format!("SELECT {}{}{}", if self.distinct { "DISTINCT " } else { "" }, join(outputs), self.tail);
        Plan { sql, columns: self.outputs.into_iter().map(|output| output.column).collect() }
    }

    /// A closed query as the source of a new one. Literals among its outputs stay free to take any type.
    pub(super) fn wrap(self) -> Self {
        let mut outputs = self.outputs.clone();
        for (index, output) in outputs.iter_mut().enumerate().filter(|(_, output)| !output.untyped) {
            output.sql = format!("c{index}");
        }
        Self { distinct: false, outputs, tail: format!(" FROM ({})", self.close().sql) }
    }
}

impl Planner<'_> {
    pub(crate) fn query(&mut self, query: &Query) -> Result<Plan> {
        Ok(self.open_query(query)?.close())
    }

    pub(super) fn open_query(&mut self, query: &Query) -> Result<Open> {
        let Query { with, body, order_by, limit_clause, fetch: None, for_clause: None, .. } = query else {
            return Err(Error::unsupported(query));
        };
        if !query.locks.is_empty() || with.as_ref().is_some_and(|with| with.recursive) {
            return Err(Error::unsupported(query));
        }
        let (named_before, counted_before) = (self.named.len(), self.counted_rows);
        for named in with.iter().flat_map(|with| &with.cte_tables) {
            let plan = renamed(self.query(&named.query)?, Some(&named.alias))?;
            self.named.push((named.alias.name.value.clone(), plan));
        }
        let order = match order_by {
            None => &[][..],
            Some(OrderBy { kind: OrderByKind::Expressions(order), interpolate: None }) => order,
            Some(other) => return Err(Error::unsupported(other)),
        };
        let mut open = self.nested(|planner| planner.body(body, order))?;
        match limit_clause {
            None => {}
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                let limit = limit.as_ref().map_or(Ok(-1), |limit| self.row_count(limit))?;
                let offset = offset.as_ref().map_or(Ok(0), |offset| self.row_count(&offset.value))?;
                open.tail += &format!(" LIMIT {limit} OFFSET {offset}");
                if limit == 0 {
                    self.counted_rows = counted_before;
                }
            }
            Some(other) => return Err(Error::unsupported(other)),
        }
        self.named.truncate(named_before);
        Ok(open)
    }

    fn row_count(&mut self, count: &Expr) -> Result<i64> {
        match self.expr(count)? {
            Operand { constant: Some(Value::Int(count @ 0..)), .. } => Ok(count),
            _ => Err(Error::Invalid(format!("{count} is not a number of rows"))),
        }
    }

    fn body(&mut self, body: &SetExpr, order: &[OrderByExpr]) -> Result<Open> {
        self.outer.push(std::mem::take(&mut self.scope));
        let mut open = match body {
            SetExpr::Select(select) => self.select(select)?,
            SetExpr::Query(query) => self.open_query(query)?.wrap(),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let operator = match (op, set_quantifier) {
                    (SetOperator::Union, SetQuantifier::All) => "UNION ALL",
                    (SetOperator::Union, SetQuantifier::None | SetQuantifier::Distinct) => "UNION",
                    (SetOperator::Except | SetOperator::Minus, SetQuantifier::None) => "EXCEPT",
                    (SetOperator::Intersect, SetQuantifier::None) => "INTERSECT",
                    _ => return Err(Error::unsupported(format!("{op} {set_quantifier}"))),
                };
                self.combine(left, operator, right)?
            }
            other => return Err(Error::unsupported(other)),
        };
        if !order.is_empty() {
            open.tail += &self.order_by(order, &open.outputs)?;
        }
        let scope = std::mem::replace(&mut self.scope, self.outer.pop().unwrap_or_default());
        match scope.ungrouped {
            Some(column) if scope.has_aggregate || !scope.groups.is_empty() => Err(Error::UngroupedColumn(column)),
            _ => Ok(open),
        }
    }

    fn combine(&mut self, left: &SetExpr, operator: &str, right: &SetExpr) -> Result<Open> {
        let (mut left, mut right) = self.nested(|planner| Ok((planner.body(left, &[])?, planner.body(right, &[])?)))?;
        if left.outputs.len() != right.outputs.len() {
            return Err(Error::Invalid(format!("the sides of {operator} differ in their number of columns")));
        }
        let mut outputs = Vec::new();
        for (index, (a, b)) in left.outputs.iter_mut().zip(&mut right.outputs).enumerate() {
            let name = a.column.name.clone();
            [*a, *b] = self.unify_pair(a.clone(), b.clone())?;
            outputs.push(Operand { column: Column::new(name, a.ty()), ..Operand::new(format!("c{index}"), a.ty()) });
        }
        Ok(Open {
            distinct: false,
            outputs,
            tail: format!(" FROM ({} {operator} {})", left.close().sql, right.close().sql),
        })
    }

    fn select(&mut self, select: &Select) -> Result<Open> {
        let Select {
            top: None,
            into: None,
            prewhere: None,
            qualify: None,
            group_by: GroupByExpr::Expressions(groups, modifiers),
            ..
        } = select
        else {
            return Err(Error::unsupported(select));
        };
        let extras = [modifiers.len(), select.lateral_views.len(), select.connect_by.len(), select.named_window.len()];
        let orders = [select.cluster_by.len(), select.distribute_by.len(), select.sort_by.len()];
        if extras != [0; 4] || orders != [0; 3] || matches!(select.distinct, Some(Distinct::On(_))) {
            return Err(Error::unsupported(select));
        }
        let counted_before = self.counted_rows;
        let mut tail =
            if select.from.is_empty() { String::new() } else { format!(" FROM {}", self.sources(&select.from)?) };
        let filter = self.condition(select.selection.as_ref())?;
        if filter == Value::Int(0).literal() {
            self.counted_rows = counted_before;
        }
        tail += &format!(" WHERE {filter}");
        for group in groups {
            let group = group_expr(group, &select.projection)?;
            let operand = self.expr(group)?;
            self.scope.groups.push((group.clone(), operand));
        }
        if !groups.is_empty() {
            tail += &format!(" GROUP BY {}", join(self.scope.groups.iter().map(|(_, group)| sort_key(group))));
        }
        self.scope.ungrouped = None;
        let mut outputs = Vec::new();
        for item in &select.projection {
            outputs.extend(self.select_item(item)?);
        }
        if let Some(having) = &select.having {
            tail += &format!(" HAVING {}", self.condition(Some(having))?);
        }
        Ok(Open { distinct: select.distinct == Some(Distinct::Distinct), outputs, tail })
    }

    fn select_item(&mut self, item: &SelectItem) -> Result<Vec<Operand>> {
        let table = match item {
            SelectItem::UnnamedExpr(expr) => return Ok(vec![self.expr(expr)?]),
            SelectItem::ExprWithAlias { expr, alias } => {
                let mut output = self.expr(expr)?;
                output.column.name.clone_from(&alias.value);
                return Ok(vec![output]);
            }
            SelectItem::Wildcard(_) => None,
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                Some(Name::of(name)?.table)
            }
            other => return Err(Error::unsupported(other)),
        };
        let sources = self.scope.sources.iter();
        let sources =
            sources.filter(|source| table.as_ref().is_none_or(|table| self.rules.names.same(&source.name, table)));
        let outputs: Vec<_> = sources.flat_map(|source| source.columns.clone()).collect();
        outputs.iter().for_each(|output| self.scope.note_use(output));
        if outputs.is_empty() { Err(Error::Invalid(format!("{item} names no table"))) } else { Ok(outputs) }
    }

    pub(super) fn order_by(&mut self, order: &[OrderByExpr], outputs: &[Operand]) -> Result<String> {
        let mut keys = Vec::new();
        for item in order {
            let output = match (&item.expr, ordinal(&item.expr, outputs)?) {
                (Expr::Identifier(name), _) => {
                    outputs.iter().find(|output| self.rules.names.same(&output.column.name, &name.value))
                }
                (_, output) => output,
            };
            let key = output.cloned().map_or_else(|| self.expr(&item.expr), Ok)?;
            let descending = match &item.options.sort {
                None | Some(OrderBySort::Asc) => false,
                Some(OrderBySort::Desc) => true,
                Some(_) => return Err(Error::unsupported(item)),
            };
            let nulls_first = item.options.nulls_first.unwrap_or((self.rules.nulls_sort_low)(key.ty()) != descending);
            let (direction, nulls) =
                (if descending { "DESC" } else { "ASC" }, if nulls_first { "FIRST" } else { "LAST" });
            keys.push(format!("{} {direction} NULLS {nulls}", sort_key(&key)));
        }
        Ok(format!(" ORDER BY {}", join(keys)))
    }

    /// Plans a WHERE or ON clause. A missing one is true.
    pub(crate) fn condition(&mut self, condition: Option<&Expr>) -> Result<String> {
        let Some(condition) = condition else { return Ok("1".to_owned()) };
        let operand = self.expr(condition)?;
        Ok(self.cast(operand, Type::Bool, Cast::Implied)?.sql)
    }
}

/// SQLite would take a constant integer for the position of an output.
fn sort_key(operand: &Operand) -> String {
    if operand.constant.is_some() { "NULL".to_owned() } else { operand.keyed() }
}

/// The item that a bare number in ORDER BY or GROUP BY points to.
fn ordinal<'a, T>(expr: &Expr, items: &'a [T]) -> Result<Option<&'a T>> {
    let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = expr else { return Ok(None) };
    let item = digits.parse::<usize>().ok().and_then(|position| items.get(position.checked_sub(1)?));
    item.map(Some).ok_or_else(|| Error::Invalid(format!("position {digits} is not in the select list")))
}

fn group_expr<'a>(group: &'a Expr, items: &'a [SelectItem]) -> Result<&'a Expr> {
    match ordinal(group, items)? {
        None => Ok(group),
        Some(SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) => Ok(expr),
        Some(other) => Err(Error::unsupported(format!("grouping by {other}"))),
    }
}

/// The select list of a query that reads the whole of one table, and does nothing more.
pub(super) fn plain_scan(query: &Query) -> Option<&[SelectItem]> {
    let Query { with: None, limit_clause: None, body, .. } = query else { return None };
    let SetExpr::Select(select) = &**body else { return None };
    let Select { distinct: None, selection: None, having: None, group_by: GroupByExpr::Expressions(groups, _), .. } =
        &**select
    else {
        return None;
    };
    let one_table = matches!(&select.from[..], [from] if from.joins.is_empty() && matches!(from.relation, TableFactor::Table { .. }));
    (one_table && groups.is_empty()).then_some(&select.projection)
}

pub(super) fn is_count(items: &[SelectItem]) -> bool {
    matches!(items, [SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }]
        if expr.to_string().eq_ignore_ascii_case("COUNT(*)"))
}

pub(super) fn are_columns(items: &[SelectItem]) -> bool {
    let is_column = |item: &SelectItem| {
        matches!(
            item,
            SelectItem::Wildcard(_) | SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_))
        )
    };
    items.iter().all(is_column)
}
