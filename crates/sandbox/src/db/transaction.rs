//! A session's uncommitted work.
//!
//! Table `n` is `main.tn`. A transaction that writes to it keeps its new rows in `temp.newn`, and the row ids of the
//! committed rows that it removed in `temp.gonen`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::catalog::{Edit, Relation};
use super::history::Footprint;
use super::store::{Snapshot, Store};
use crate::error::{Error, Result};
use crate::lock;

#[derive(Clone, Default)]
pub(super) struct Transaction {
    pub(super) edits: Vec<Edit>,
    /// The tables that have private rows.
    pub(super) written: BTreeSet<u64>,
    /// The earliest epoch at which each table was read.
    pub(super) read: RefCell<BTreeMap<u64, i64>>,
    /// The epoch that every statement reads, if it is not each statement's own latest.
    pub(super) pinned_epoch: Option<i64>,
}

impl Transaction {
    /// A query for the table's rows as this transaction sees them. Column `r` is a row id, negative for a private row.
    pub(super) fn rows(&self, table: &Relation, epoch: i64) -> String {
        let (id, columns) = (table.id, table.stored_columns());
        let private = format!("SELECT -rowid AS r, {columns} FROM temp.new{id}");
        let committed = format!(
            "SELECT rowid AS r, {columns} FROM main.t{id} WHERE added <= {epoch} AND (removed IS NULL OR removed > {epoch})"
        );
        let starts_afresh =
            |edit: &Edit| matches!(edit, Edit::Create(Relation { id: it, .. }) | Edit::Truncate(it) if *it == id);
        if self.edits.iter().any(starts_afresh) {
            return private;
        }
        self.read.borrow_mut().entry(id).or_insert(epoch);
        if self.written.contains(&id) {
            format!("{committed} AND rowid NOT IN temp.gone{id} UNION ALL {private}")
        } else {
            committed
        }
    }

    pub(super) fn start_writing(&mut self, sqlite: &Connection, table: &Relation) -> Result<()> {
        if self.written.insert(table.id) {
            let (id, columns) = (table.id, table.stored_columns());
            // An earlier transaction's tables linger if it was interrupted while dropping them.
            sqlite.execute_batch(&format!(
                "{} CREATE TABLE temp.new{id} ({columns}); CREATE TABLE temp.gone{id} (r INTEGER PRIMARY KEY)",
                drop_private(id)
            ))?;
        }
        Ok(())
    }

    /// Applies everything under the next epoch. On failure the caller rolls SQLite back.
    pub(super) fn commit(&self, sqlite: &Connection, store: &Store) -> Result<()> {
        if self.edits.is_empty() && self.written.is_empty() {
            return Ok(());
        }
        let mut history = lock(&store.commit_turn);
        let Snapshot { epoch, mut catalog } = Snapshot::clone(&store.latest());
        let epoch = epoch + 1;
        let footprint = self.footprint(epoch);
        if store.rules.serializable && !history.admits(&footprint) {
            return Err(Error::WriteConflict);
        }
        sqlite.execute_batch("BEGIN IMMEDIATE")?;
        for edit in &self.edits {
            catalog.apply(edit, store.rules)?;
            sqlite.execute_batch(&match edit {
                Edit::Create(table) if table.query.is_none() => {
                    format!("CREATE TABLE main.t{} (added, removed, {})", table.id, table.stored_columns())
                }
                Edit::Drop(id) => format!("DROP TABLE IF EXISTS main.t{id}"),
                Edit::Truncate(id) if store.rules.truncate_keeps_history => {
                    format!("UPDATE main.t{id} SET removed = {epoch} WHERE removed IS NULL")
                }
                Edit::Truncate(id) => format!("DELETE FROM main.t{id}"),
                _ => continue,
            })?;
        }
        let kept = self.written.iter().filter_map(|&id| catalog.get(id)).filter(|table| !table.empties_at_commit);
        for Relation { id, .. } in kept {
            let to_remove: i64 =
                sqlite.query_row(&format!("SELECT count(*) FROM temp.gone{id}"), [], |row| row.get(0))?;
            let remove =
                format!("UPDATE main.t{id} SET removed = {epoch} WHERE rowid IN temp.gone{id} AND removed IS NULL");
            if sqlite.execute(&remove, [])? as i64 != to_remove {
                return Err(Error::WriteConflict);
            }
            sqlite.execute_batch(&format!("INSERT INTO main.t{id} SELECT {epoch}, NULL, * FROM temp.new{id}"))?;
        }
        store.publish(sqlite, Snapshot { epoch, catalog }).map(|()| history.add(footprint))
    }

    pub(super) fn footprint(&self, epoch: i64) -> Footprint {
        Footprint { read: self.read.borrow().clone(), written: self.written.clone(), epoch }
    }

    /// Frees the private rows' space. A failure here must not make a commit look failed, and costs only that space.
    pub(super) fn discard(self, sqlite: &Connection) {
        for id in self.written {
            let _ = sqlite.execute_batch(&drop_private(id));
        }
    }
}

fn drop_private(id: u64) -> String {
    format!("DROP TABLE IF EXISTS temp.new{id}; DROP TABLE IF EXISTS temp.gone{id};")
}
