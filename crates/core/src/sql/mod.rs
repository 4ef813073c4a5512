//! Just enough of SQL's syntax to handle users' names, statements and table definitions as text.

mod create_table;
mod name;
mod split;
mod token;
mod type_name;

pub use create_table::{ColumnDefinition, CreateTable};
pub use name::{Identifier, TableName};
pub use split::{Statement, split_statements};
pub use type_name::TypeName;

/// SQL text that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(String);

/// A name in double quotes, as all three databases read it.
pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Names in double quotes, with commas between.
pub fn quote_identifiers<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| quote_identifier(name.as_ref())).collect::<Vec<_>>().join(", ")
}
