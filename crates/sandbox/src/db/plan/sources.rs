//! FROM clauses, and finding a column among them.

use sqlparser::ast::{Ident, Join, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

use super::{Operand, Plan, Planner, Source, join};
use crate::db::catalog::{Column, Origin, Relation};
use crate::db::dialect::SystemTable;
use crate::db::locks::Lock;
use crate::error::{Error, Result};
use crate::sql::{Name, Reader};
use crate::value::{Type, Value};

pub(crate) fn table_name(table: &TableFactor) -> Result<Name> {
    match table {
        TableFactor::Table { name, args: None, version: None, sample: None, with_hints, .. }
            if with_hints.is_empty() =>
        {
            Name::of(name)
        }
        other => Err(Error::unsupported(other)),
    }
}

impl Planner<'_> {
    pub(super) fn sources(&mut self, from: &[TableWithJoins]) -> Result<String> {
        let mut parts = Vec::new();
        for tables in from {
            let first = self.scope.sources.len();
            let mut sql = self.enter(&tables.relation)?.0;
            for join in &tables.joins {
                sql += &self.join(join, first)?;
            }
            parts.push(if from.len() > 1 && !tables.joins.is_empty() { format!("({sql})") } else { sql });
        }
        Ok(join(parts))
    }

    fn join(&mut self, join: &Join, first: usize) -> Result<String> {
        use JoinOperator::*;
        let last = self.scope.sources.len();
        let (kind, constraint, padded) = match &join.join_operator {
            Join(on) | Inner(on) | CrossJoin(on) => ("JOIN", on, 0..0),
            Left(on) | LeftOuter(on) => ("LEFT JOIN", on, last..last + 1),
            Right(on) | RightOuter(on) => ("RIGHT JOIN", on, first..last),
            FullOuter(on) => ("FULL JOIN", on, first..last + 1),
            _ => return Err(Error::unsupported(join)),
        };
        let table = self.enter(&join.relation)?.0;
        for operand in self.scope.sources[padded].iter_mut().flat_map(|source| &mut source.columns) {
            operand.column.nullable = true;
        }
        match (constraint, &join.join_operator) {
            (JoinConstraint::On(on), _) => Ok(format!(" {kind} {table} ON {}", self.condition(Some(on))?)),
            (JoinConstraint::None, CrossJoin(_)) => Ok(format!(" JOIN {table}")),
            _ => Err(Error::unsupported(join)),
        }
    }

    /// Brings a table or subquery into scope. Gives its SQL, and the alias that this gives it.
    pub(crate) fn enter(&mut self, table: &TableFactor) -> Result<(String, String)> {
        self.aliases += 1;
        let alias = format!("s{}", self.aliases);
        let mut hidden = Vec::new();
        let (name, plan, given) = match table {
            TableFactor::Derived { lateral: false, subquery, alias: Some(given), sample: None } => {
                // A subquery in FROM cannot see the tables beside it.
                let beside = std::mem::take(&mut self.scope.sources);
                let plan = self.query(subquery);
                self.scope.sources = beside;
                (String::new(), plan?, Some(given))
            }
            TableFactor::Derived { alias: None, .. } => {
                return Err(Error::Syntax("a subquery in FROM must have an alias".to_owned()));
            }
            TableFactor::Table { alias: given, .. } => {
                let name = table_name(table)?;
                let is_table = self.session.find(&name).is_ok_and(|relation| relation.query.is_none());
                if let Some((name, slices)) = self.rules.slice_column.filter(|_| is_table) {
                    let column = Column::new(name, Type::Int { bits: 32 });
                    hidden.push(Operand::of(format!("(abs({alias}.r) % {slices} + 1)"), column));
                }
                (name.table.clone(), self.named_source(&name)?, given.as_ref())
            }
            other => return Err(Error::unsupported(other)),
        };
        let Plan { sql, columns } = renamed(plan, given)?;
        let columns =
            columns.into_iter().enumerate().map(|(index, column)| Operand::of(format!("{alias}.c{index}"), column));
        let name = given.map_or(name, |given| given.name.value.clone());
        self.scope.sources.push(Source { name, columns: columns.collect(), hidden });
        // SQLite would scan a table anew for each row of an enclosing query, and a joined subquery for each row beside
        // it, but indexes one that it cannot flatten.
        let is_joined_subquery = self.scope.sources.len() > 1 && matches!(table, TableFactor::Derived { .. });
        let may_repeat = is_joined_subquery || self.outer.iter().any(|scope| !scope.sources.is_empty());
        let sql = if may_repeat { format!("SELECT * FROM ({sql}) LIMIT -1 OFFSET 0") } else { sql };
        Ok((format!("({sql}) AS {alias}"), alias))
    }

    /// Brings the fields of a row that is being loaded into scope, as SQLite's numbered parameters.
    pub(crate) fn enter_parameters(&mut self, fields: &[Column]) {
        let columns = fields.iter().zip(1..).map(|(field, number)| Operand::of(format!("?{number}"), field.clone()));
        self.scope.sources.push(Source { name: String::new(), columns: columns.collect(), hidden: Vec::new() });
    }

    fn named_source(&mut self, name: &Name) -> Result<Plan> {
        let session = self.session;
        let is_named = |(with, _): &&(String, Plan)| name.schema.is_none() && self.rules.names.same(with, &name.table);
        if let Some((_, plan)) = self.named.iter().rfind(is_named) {
            return Ok(plan.clone());
        }
        session.dialect.check_database(name)?;
        match session.find(name) {
            Ok(Relation { query: Some(query), .. }) => self.view(query),
            Ok(table) => {
                if self.rules.serializable {
                    session.store.locks.acquire(session.id, table, Lock::Read, &session.interrupt)?;
                }
                session.scans_table.set(true);
                self.counted_rows += table.counted_rows.max(0).unsigned_abs();
                let origin =
                    |index| Origin { id: table.id, schema: table.schema.clone(), table: table.name.clone(), index };
                let column =
                    |(index, column): (usize, &Column)| Column { origin: Some(origin(index)), ..column.clone() };
                Ok(Plan { sql: session.rows(table), columns: table.columns.iter().enumerate().map(column).collect() })
            }
            Err(missing) => session.dialect.system_table(name, &session.context()).map(listed).ok_or(missing),
        }
    }

    fn view(&mut self, query: &str) -> Result<Plan> {
        let mut inner = Planner { depth: self.depth, ..Planner::new(self.session) };
        let plan = inner.query(&*Reader::of(query, self.rules.names)?.query()?)?;
        inner.refuse_counted()?;
        Ok(plan)
    }

    pub(super) fn column(&mut self, parts: &[Ident]) -> Result<Operand> {
        let names = self.rules.names;
        let mut backwards = parts.iter().rev().map(|part| part.value.as_str());
        let (name, table) = (backwards.next().unwrap_or_default(), backwards.next());
        for scope in std::iter::once(&mut self.scope).chain(self.outer.iter_mut().rev()) {
            let sources =
                scope.sources.iter().filter(|source| table.is_none_or(|table| names.same(&source.name, table)));
            let mut found = sources
                .flat_map(|source| source.columns.iter().chain(&source.hidden))
                .filter(|operand| names.same(&operand.column.name, name));
            let Some(operand) = found.next().cloned() else { continue };
            if found.next().is_some() {
                return Err(Error::AmbiguousColumn(name.to_owned()));
            }
            scope.note_use(&operand);
            return Ok(operand);
        }
        Err(Error::UnknownColumn(name.to_owned()))
    }
}

impl super::Scope {
    pub(super) fn note_use(&mut self, column: &Operand) {
        if !self.inside_aggregate && !self.groups.iter().any(|(_, group)| group.sql == column.sql) {
            self.ungrouped = Some(column.column.name.clone());
        }
    }
}

impl Operand {
    fn of(sql: String, column: Column) -> Self {
        Self { sql, column, constant: None, untyped: false }
    }
}

/// Applies the column names of an alias such as `q (a, b)`.
pub(super) fn renamed(mut plan: Plan, alias: Option<&TableAlias>) -> Result<Plan> {
    let names = alias.map_or(&[][..], |alias| &alias.columns);
    if names.len() > plan.columns.len() {
        return Err(Error::Invalid("an alias names more columns than there are".to_owned()));
    }
    plan.columns.iter_mut().zip(names).for_each(|(column, given)| column.name.clone_from(&given.name.value));
    Ok(plan)
}

fn listed(SystemTable { columns, rows }: SystemTable) -> Plan {
    let mut sql = format!("SELECT {} WHERE 0", join((0..columns.len()).map(|index| format!("NULL AS c{index}"))));
    if !rows.is_empty() {
        let rows = rows.iter().map(|row| format!("({})", join(row.iter().map(Value::literal))));
        sql += &format!(" UNION ALL SELECT * FROM (VALUES {})", join(rows));
    }
    Plan { sql, columns }
}
