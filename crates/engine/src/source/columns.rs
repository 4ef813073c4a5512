//! Matches a source's names with a table's columns.

use bulkwire_core::{Column, Table};

use crate::Error;
use crate::error::Result;

/// The one column that a name stands for: spelled the same, or else but for case, or else but for punctuation too.
pub(crate) fn find_column(name: &str, columns: &[Column]) -> Option<usize> {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let spellings: [&dyn Fn(&str) -> String; 2] = [&|text| text.trim().to_lowercase(), &letters];
    columns.iter().position(|column| column.name == name).or_else(|| {
        spellings.into_iter().find_map(|spell| {
            let wanted = spell(name);
            let mut found = (0..columns.len()).filter(|at| !wanted.is_empty() && spell(&columns[*at].name) == wanted);
            found.next().filter(|_| found.next().is_none())
        })
    })
}

/// For each of the table's columns that a name stands for, in the table's order: its index, and that of the name.
pub(super) fn match_names(names: &[String], table: &Table, ignore_extra: bool) -> Result<Vec<(usize, usize)>> {
    let mut pairs = Vec::new();
    for (field, name) in names.iter().enumerate() {
        match find_column(name, &table.columns) {
            Some(column) => pairs.push((column, field)),
            None if ignore_extra => {}
            None => {
                return Err(Error::data(format!(
                    "{} has no column {name:?}; its columns are {}",
                    table.name,
                    list(&table.columns)
                )));
            }
        }
    }
    pairs.sort_unstable();
    if let Some(twice) = pairs.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let (column, first, second) = (&table.columns[twice[0].0].name, twice[0].1 + 1, twice[1].1 + 1);
        return Err(Error::data(format!("fields {first} and {second} both stand for column {column:?}")));
    }
    let is_unfilled = |(at, column): &(usize, &Column)| {
        !(column.nullable || column.has_default || column.generated)
            && pairs.binary_search_by_key(at, |pair| pair.0).is_err()
    };
    match table.columns.iter().enumerate().find(is_unfilled) {
        Some((_, column)) => {
            Err(Error::data(format!("nothing fills column {:?}, which is NOT NULL and has no default", column.name)))
        }
        None => Ok(pairs),
    }
}

/// The first few names, for a message.
pub(super) fn list(columns: &[Column]) -> String {
    const MAX_SHOWN: usize = 12;
    let names: Vec<_> = columns.iter().take(MAX_SHOWN).map(|column| column.name.escape_debug().to_string()).collect();
    let more = columns.len().checked_sub(MAX_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    names.join(", ") + &more.unwrap_or_default()
}
