//! The rows that a statement writes, as one SQL expression for each column of the table.

use std::sync::Arc;

use sqlparser::ast::{Expr, Query};

use super::{Operand, Planner, query};
use crate::db::catalog::{Column, Identity, Relation};
use crate::error::{Error, Result};
use crate::lock;
use crate::sql::Reader;
use crate::value::{Cast, Type, Value};

impl Planner<'_> {
    pub(crate) fn new_row(&mut self, table: &Relation, targets: &[usize], values: &[Expr]) -> Result<Vec<String>> {
        let values = values.iter().map(|value| (!is_default(value)).then(|| self.expr(value)).transpose());
        let values = values.collect::<Result<_>>()?;
        self.complete(table, targets, values)
    }

    /// A query for the rows that `source` adds to the table, and the number of rows that it passes on only as a count.
    pub(crate) fn copied_rows(&mut self, table: &Relation, targets: &[usize], source: &Query) -> Result<(String, u64)> {
        let open = self.open_query(source)?.wrap();
        if !query::plain_scan(source).is_some_and(query::are_columns) {
            self.refuse_counted()?;
        }
        let row = self.complete(table, targets, open.outputs.into_iter().map(Some).collect())?;
        Ok((format!("SELECT {}{}", row.join(", "), open.tail), self.counted_rows))
    }

    pub(crate) fn updated_row(
        &mut self,
        table: &Relation,
        alias: &str,
        assignments: &[(String, Expr)],
    ) -> Result<Vec<String>> {
        let mut row: Vec<_> = (0..table.columns.len()).map(|index| format!("{alias}.c{index}")).collect();
        let names: Vec<_> = assignments.iter().map(|(name, _)| name.clone()).collect();
        for (index, (_, value)) in self.session.targets(table, Some(&names))?.into_iter().zip(assignments) {
            let column = &table.columns[index];
            row[index] = if is_default(value) {
                self.default_of(column)?
            } else {
                let value = self.expr(value)?;
                self.assign(value, column)?
            };
        }
        Ok(row)
    }

    /// Fills in the columns that are given no value.
    fn complete(&mut self, table: &Relation, targets: &[usize], values: Vec<Option<Operand>>) -> Result<Vec<String>> {
        if targets.len() != values.len() {
            return Err(Error::Invalid(format!("{} values are given for {} columns", values.len(), targets.len())));
        }
        let mut given = vec![None; table.columns.len()];
        targets.iter().zip(values).for_each(|(&index, value)| given[index] = value);
        let fill = |(column, value): (&Column, Option<Operand>)| match (value, column.identity) {
            (Some(value), _) => self.assign(value, column),
            (None, Some(identity)) => Ok(self.next_identity(table.id, identity)),
            (None, None) => self.default_of(column),
        };
        table.columns.iter().zip(given).map(fill).collect()
    }

    pub(crate) fn default_of(&self, column: &Column) -> Result<String> {
        let default = Reader::of(column.default.as_deref().unwrap_or("NULL"), self.rules.names)?.expr()?;
        self.assign(Planner::new(self.session).expr(&default)?, column)
    }

    fn assign(&self, value: Operand, column: &Column) -> Result<String> {
        let value = self.cast(value, column.ty, Cast::Implied)?.sql;
        if column.nullable {
            return Ok(value);
        }
        let name = column.name.clone();
        let refuse = self.call(&[], column.ty, Box::new(move |_| Err(Error::NullInColumn(name.clone()))));
        Ok(format!("coalesce({value}, {})", refuse.sql))
    }

    fn next_identity(&self, table: u64, Identity { start, step }: Identity) -> String {
        let store = Arc::clone(&self.session.store);
        let next = move |_: &[Value]| {
            let mut counters = lock(&store.counters);
            let used = counters.identities.entry(table).or_default();
            *used += 1;
            Ok(Value::Int(start + (*used - 1) * step))
        };
        self.call(&[], Type::BIGINT, Box::new(next)).sql
    }
}

fn is_default(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("DEFAULT"))
}
