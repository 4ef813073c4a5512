//! Checks a statement's names and types, and turns it into SQL for SQLite.
//!
//! SQLite scans, joins, groups and sorts. Casts and calculations go to routines, and anything not known is refused.

mod expr;
mod functions;
mod query;
mod rows;
mod sources;
mod typing;

pub(super) use sources::table_name;
use sqlparser::ast::{Expr, Query};

use super::catalog::Column;
use super::dialect::Rules;
use super::session::Session;
use crate::error::{Error, Result};
use crate::value::{Type, Value};

/// How deeply expressions, queries and views can nest. Views are bound by name, so one can even refer to itself.
const MAX_DEPTH: usize = 400;

/// A planned query, whose result columns SQLite knows as `c0`, `c1` and so on.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) sql: String,
    pub(super) columns: Vec<Column>,
}

/// A planned expression.
#[derive(Clone)]
struct Operand {
    sql: String,
    column: Column,
    constant: Option<Value>,
    /// A string literal or NULL, which takes its type from where it is used.
    untyped: bool,
}

impl Operand {
    fn new(sql: String, ty: Type) -> Self {
        Self { sql, column: Column::new("?column?", ty), constant: None, untyped: false }
    }

    fn constant(value: Value, ty: Type) -> Self {
        Self { sql: value.literal(), constant: Some(value), ..Self::new(String::new(), ty) }
    }

    fn ty(&self) -> Type {
        self.column.ty
    }

    /// The SQL to use wherever the value is compared, grouped or sorted.
    fn keyed(&self) -> String {
        format!("({} COLLATE {})", self.sql, self.ty().collation())
    }
}

/// A table or subquery in a FROM clause.
struct Source {
    name: String,
    columns: Vec<Operand>,
    /// Columns that `*` leaves out.
    hidden: Vec<Operand>,
}

/// What the expressions of one SELECT can refer to.
#[derive(Default)]
struct Scope {
    sources: Vec<Source>,
    groups: Vec<(Expr, Operand)>,
    has_aggregate: bool,
    inside_aggregate: bool,
    /// A column that was used outside any aggregate or group. SQLite would answer with that of an arbitrary row.
    ungrouped: Option<String>,
}

pub(super) struct Planner<'a> {
    session: &'a Session,
    rules: &'static Rules,
    scope: Scope,
    /// The scopes of the enclosing queries, outermost first.
    outer: Vec<Scope>,
    /// The WITH queries in reach.
    named: Vec<(String, Plan)>,
    aliases: usize,
    depth: usize,
    /// How many rows of the tables read so far were only counted, and so cannot be read.
    counted_rows: u64,
}

impl<'a> Planner<'a> {
    pub(super) fn new(session: &'a Session) -> Self {
        Self {
            session,
            rules: session.store.rules,
            scope: Scope::default(),
            outer: Vec::new(),
            named: Vec::new(),
            aliases: 0,
            depth: 0,
            counted_rows: 0,
        }
    }

    /// Plans a query that is to be run as it stands.
    pub(super) fn whole_query(mut self, query: &Query) -> Result<Plan> {
        let mut plan = self.query(query)?;
        if self.counted_rows > 0 && query::plain_scan(query).is_some_and(query::is_count) {
            plan.sql = format!("SELECT c0 + {} FROM ({})", self.counted_rows, plan.sql);
        } else {
            self.refuse_counted()?;
        }
        Ok(plan)
    }

    fn nested<T>(&mut self, plan: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::unsupported(format!("nesting more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let planned = plan(self);
        self.depth -= 1;
        planned
    }

    pub(super) fn refuse_counted(&self) -> Result<()> {
        if self.counted_rows == 0 { Ok(()) } else { Err(Error::unsupported("reading rows that were only counted")) }
    }
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}
