//! Tells a folder's finished files from the rest, and puts each table's in the order of their creation.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bulkwire_staging::upload::{ANNOUNCEMENTS, TableFolder, is_reference_file};
use bulkwire_staging::{Entry, Place};

use crate::error::Result;

/// How the name of a file ends until its writer renames it, in lower case.
const UNFINISHED: [&str; 8] = [".tmp", ".temp", ".part", ".partial", ".filepart", ".inprogress", "._copying_", "~"];

/// A table's files, each by its path from the table's folder.
#[derive(Default)]
pub(super) struct Listing {
    /// Oldest first.
    pub(super) finished: Vec<(String, Entry)>,
    /// Each with the name that it seems about to get.
    pub(super) unfinished: Vec<(String, Entry)>,
    pub(super) dfms: HashMap<String, Place>,
    /// Whether a job of ours is writing the folder, or failed to.
    pub(super) is_incomplete: bool,
}

pub(super) type Tables = BTreeMap<TableFolder, Listing>;

/// Names in the order of creation. Replicate's full load comes before the changes, though `L` sorts after digits.
pub(super) fn age(name: &str) -> impl Ord {
    (!name.starts_with("LOAD"), name)
}

pub(super) fn scan(folder: &Path) -> Result<Tables> {
    let mut tables = Tables::new();
    for entry in Place::local(folder).list()? {
        let (table, path) = entry.name.split_once('/').unwrap_or(("", &entry.name));
        // An index or an announcement is true only of the place where it lies.
        if is_hidden(table) || table == ANNOUNCEMENTS || is_reference_file(&entry.name) {
            continue;
        }
        let listing = tables.entry(TableFolder::parse(table)).or_default();
        let lower = path.to_ascii_lowercase();
        if let Some(suffix) = UNFINISHED.iter().find(|suffix| lower.ends_with(**suffix)) {
            let coming = path[..path.len() - suffix.len()].trim_start_matches('.');
            if *suffix != "~" && !coming.split('/').any(is_hidden) {
                listing.unfinished.push((coming.to_owned(), entry));
            }
        } else if path.ends_with(".dfm") {
            listing.dfms.insert(path.to_owned(), entry.place);
        } else if path.split('/').any(is_hidden) {
            listing.is_incomplete |= path == "_INCOMPLETE";
        } else {
            listing.finished.push((path.to_owned(), entry));
        }
    }
    tables.values_mut().for_each(|table| table.finished.sort_by(|one, other| age(&one.0).cmp(&age(&other.0))));
    Ok(tables)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}
