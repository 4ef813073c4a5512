//! File formats other than plain delimited text, each written once against core's batch.

pub mod hive;
pub mod json;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod sequence;

use std::collections::HashSet;

use bulkwire_core::Column;

use crate::Error;

fn refusal(column: &str, reason: impl Into<String>) -> Error {
    Error::Column { name: column.into(), reason: reason.into() }
}

/// Refuses columns that a format which goes by name could not tell apart.
fn check_distinct(columns: &[Column], format: &str, fold: fn(&str) -> String) -> Result<(), Error> {
    let mut seen = HashSet::new();
    match columns.iter().find(|column| !seen.insert(fold(&column.name))) {
        Some(column) => Err(refusal(&column.name, format!("two columns have this name, and {format} goes by name"))),
        None => Ok(()),
    }
}
