//! What differs between the warehouses.

use std::sync::Arc;

use super::catalog::{Catalog, Column};
use super::locks::Lock;
use super::routines::Body;
use crate::error::Result;
use crate::interrupt::Interrupt;
use crate::sql::{Name, Names, TypeName};

use crate::value::{Type, Value};

/// The differences that hold for a whole server.
pub(crate) struct Rules {
    /// Kept in the data file, so that one dialect never opens another's.
    pub(crate) name: &'static str,
    pub(crate) names: Names,
    pub(crate) default_schema: &'static str,
    /// The narrowest type that an integer literal can have.
    pub(crate) literal_integer_bits: u32,
    /// Whether -2^63 is the server's own mark for NULL, and so not a value.
    pub(crate) reserves_lowest_integer: bool,
    /// Whether `/` drops the fraction when both sides are integers.
    pub(crate) divides_integers_whole: bool,
    pub(crate) nulls_sort_low: fn(Type) -> bool,
    /// The lock that UPDATE, DELETE and MERGE take. Under a shared one, rival writers meet at COMMIT.
    pub(crate) update_lock: Lock,
    /// Whether older snapshots still see the rows of a truncated table.
    pub(crate) truncate_keeps_history: bool,
    /// The hidden column that tells on which data slice a row lies, and the number of slices.
    pub(crate) slice_column: Option<(&'static str, u32)>,
    /// Whether every table is in the default schema, whichever one its name gives.
    pub(crate) ignores_schemas: bool,
    /// Whether text that is not national is Latin-9, rather than UTF-8.
    pub(crate) narrow_text_is_latin9: bool,
    /// Whether a transaction fails if it fits in no serial order, and readers wait for an exclusive lock to go.
    pub(crate) serializable: bool,
}

/// The differences that take code. There is one value for each session, so it can answer for that session.
pub(crate) trait Dialect: Send + Sync {
    /// A column of the named type, which may imply more than a type, as IDENTITY does.
    fn column(&self, name: &str, type_name: &TypeName) -> Result<Column>;

    /// Reads a value's text. The caller fits it to the type's size.
    fn parse(&self, text: &[u8], ty: Type) -> Result<Value>;

    fn print(&self, value: &Value, ty: Type) -> Vec<u8>;

    /// The vendor's own function of this upper-case name, if it has one.
    fn function(&self, name: &str, arguments: &[Type], context: &Context<'_>) -> Option<Function>;

    fn system_table(&self, name: &Name, context: &Context<'_>) -> Option<SystemTable>;

    /// Refuses a name whose database is not the one that the server has.
    fn check_database(&self, _: &Name) -> Result<()> {
        Ok(())
    }
}

/// What a statement sees when it starts.
pub(crate) struct Context<'a> {
    pub(crate) catalog: &'a Catalog,
    /// The epoch of the latest commit.
    pub(crate) epoch: i64,
    pub(crate) interrupt: &'a Arc<Interrupt>,
}

/// A function that gives NULL, without being called, if any argument is NULL.
pub(crate) struct Function {
    pub(crate) parameters: Vec<Type>,
    pub(crate) result: Type,
    pub(crate) body: Body,
}

impl Function {
    pub(crate) fn fixed(result: Type, value: Value) -> Self {
        Self { parameters: Vec::new(), result, body: Box::new(move |_| Ok(value.clone())) }
    }

    pub(crate) fn unary(
        parameter: Type,
        result: Type,
        body: impl Fn(&Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { parameters: vec![parameter], result, body: Box::new(move |values| body(&values[0])) }
    }
}

pub(crate) struct SystemTable {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<Value>>,
}

/// A column of a system table, and how to get its value from an item.
type Field<'a, T> = (&'a str, Type, &'a dyn Fn(&T) -> Value);

impl SystemTable {
    pub(crate) fn build<T>(items: &[T], fields: &[Field<'_, T>]) -> Self {
        Self {
            columns: fields.iter().map(|(name, ty, _)| Column::new(*name, *ty)).collect(),
            rows: items.iter().map(|item| fields.iter().map(|(_, _, value)| value(item)).collect()).collect(),
        }
    }
}
