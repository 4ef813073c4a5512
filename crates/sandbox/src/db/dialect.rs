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

pub(crate) struct SystemTable {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<Value>>,
}
