//! Reading SQL. `sqlparser` reads tokens, expressions and queries; the statements around them are read here, because
//! it knows neither vendor's clauses and accepts many that a stand-in must refuse.

mod grammar;
mod reader;
mod statement;

pub(crate) use grammar::{TypeName, is_word};
pub(crate) use reader::{Name, Names, Reader, split};
pub(crate) use statement::{
    Change, ColumnDefinition, Definition, KeyDefinition, Merge, ObjectKind, Place, Statement, TableDefinition,
    TableShape, column_list,
};
