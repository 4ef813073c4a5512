//! One client's view of the database. When a transaction begins and ends is left to each dialect.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::Connection;
use sqlparser::ast::Query;

use super::catalog::{Column, Edit, Relation};
use super::dialect::{Context, Dialect};
use super::locks::Lock;
use super::plan::Planner;
use super::routines::Routines;
use super::store::{Snapshot, Store};
use super::transaction::Transaction;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::lock;
use crate::sql::Name;
use crate::value::Value;

/// How many of SQLite's instructions run between looks for an interrupt.
const INTERRUPT_STEPS: i32 = 10_000;

/// Takes a query's result as it is produced.
pub(crate) trait Sink {
    fn columns(&mut self, columns: &[Column]) -> Result<()>;

    fn row(&mut self, values: &[Value], columns: &[Column]) -> Result<()>;
}

/// Dropping a session rolls back its transaction and drops its temporary tables.
pub(crate) struct Session {
    pub(super) sqlite: Rc<Connection>,
    pub(super) id: u32,
    pub(super) dialect: Arc<dyn Dialect>,
    pub(super) interrupt: Arc<Interrupt>,
    pub(super) routines: Routines,
    pub(super) transaction: Transaction,
    /// What the current statement sees: the latest commit, with this transaction's edits on top.
    pub(super) view: Snapshot,
    /// Whether the current statement reads a user's table.
    pub(crate) scans_table: Cell<bool>,
    pub(super) store: Arc<Store>,
}

impl Session {
    pub(crate) fn open(
        store: &Arc<Store>,
        id: u32,
        dialect: Arc<dyn Dialect>,
        interrupt: &Arc<Interrupt>,
    ) -> Result<Self> {
        let mut sqlite = store.connect()?;
        let routines = Routines::default();
        routines.install(&sqlite)?;
        let watched = Arc::clone(interrupt);
        sqlite.progress_handler(INTERRUPT_STEPS, Some(move || watched.check().is_err()))?;
        Ok(Self {
            sqlite: Rc::new(sqlite),
            id,
            dialect,
            interrupt: Arc::clone(interrupt),
            routines,
            transaction: Transaction::default(),
            view: Snapshot::clone(&store.latest()),
            scans_table: Cell::default(),
            store: Arc::clone(store),
        })
    }

    /// Runs one statement's work, and undoes just that if it fails. The methods that read or write run inside this.
    pub(crate) fn statement<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.transaction.clone();
        self.routines.clear();
        self.scans_table.set(false);
        self.refresh()?;
        self.sqlite.execute_batch("BEGIN")?;
        let result = work(self).and_then(|done| Ok(self.sqlite.execute_batch("COMMIT").map(|()| done)?));
        result.map_err(|error| {
            self.undo_sqlite();
            self.transaction = before;
            self.routines.explain(error)
        })
    }

    /// Makes the rest of the transaction read what has been committed so far, and nothing later.
    pub(crate) fn take_snapshot(&mut self) {
        self.transaction.pinned_epoch = Some(self.store.latest().epoch);
    }

    /// Fails if a rival's commit has already doomed the transaction.
    pub(crate) fn check_serializable(&self) -> Result<()> {
        let footprint = self.transaction.footprint(i64::MAX);
        if footprint.written.is_empty() || lock(&self.store.commit_turn).admits(&footprint) {
            Ok(())
        } else {
            Err(Error::WriteConflict)
        }
    }

    /// Ends the transaction, whether or not it succeeds.
    pub(crate) fn commit(&mut self) -> Result<()> {
        let result = self.transaction.commit(&self.sqlite, &self.store);
        self.rollback();
        result
    }

    pub(crate) fn rollback(&mut self) {
        self.undo_sqlite();
        self.store.locks.release(self.id);
        std::mem::take(&mut self.transaction).discard(&self.sqlite);
    }

    fn undo_sqlite(&self) {
        // This fails only when SQLite has already rolled back by itself.
        let _ = self.sqlite.execute_batch("ROLLBACK");
    }

    /// The epochs that can be read, from the oldest to that of the latest commit.
    pub(crate) fn epochs(&self) -> std::ops::RangeInclusive<i64> {
        self.store.oldest_epoch..=self.store.latest().epoch
    }

    /// Runs a statement that reads what was committed up to `epoch`, and none of this transaction's own work.
    pub(crate) fn at_epoch<T>(&mut self, epoch: i64, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let historical = Transaction { pinned_epoch: Some(epoch), ..Transaction::default() };
        let own = std::mem::replace(&mut self.transaction, historical);
        let result = self.statement(|session| read(session));
        self.transaction = own;
        result
    }

    pub(crate) fn describe(&self, query: &Query) -> Result<Vec<Column>> {
        Ok(Planner::new(self).query(query)?.columns)
    }

    pub(crate) fn query(&self, query: &Query, sink: &mut dyn Sink) -> Result<u64> {
        let plan = Planner::new(self).whole_query(query)?;
        let mut statement = self.sqlite.prepare(&plan.sql)?;
        sink.columns(&plan.columns)?;
        let (mut rows, mut count) = (statement.raw_query(), 0);
        while let Some(row) = rows.next()? {
            let read = |(index, column): (usize, &Column)| Value::from_stored(row.get_ref(index)?, column.ty);
            sink.row(&plan.columns.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?, &plan.columns)?;
            count += 1;
        }
        Ok(count)
    }

    pub(crate) fn find(&self, name: &Name) -> Result<&Relation> {
        self.dialect.check_database(name)?;
        self.view.catalog.find(name, self.store.rules)
    }

    /// Locks a table until the transaction ends, and moves the statement's view on to that moment.
    pub(crate) fn lock(&mut self, name: &Name, lock: Lock) -> Result<Relation> {
        loop {
            let table = self.find(name)?.clone();
            if table.query.is_some() {
                return Err(Error::Invalid(format!("\"{name}\" is a view, not a table")));
            }
            self.store.locks.acquire(self.id, &table, lock, &self.interrupt)?;
            self.refresh()?;
            // The name may have passed to another table during the wait.
            match self.find(name)? {
                current if current.id == table.id => return Ok(current.clone()),
                _ => {}
            }
        }
    }

    pub(super) fn refresh(&mut self) -> Result<()> {
        self.view = Snapshot::clone(&self.store.latest());
        self.view.catalog.relations.retain(|relation| relation.owner.is_none_or(|owner| owner == self.id));
        self.transaction.edits.iter().try_for_each(|edit| self.view.catalog.apply(edit, self.store.rules))
    }

    pub(super) fn edit(&mut self, edit: Edit) -> Result<()> {
        self.view.catalog.apply(&edit, self.store.rules)?;
        self.transaction.edits.push(edit);
        Ok(())
    }

    pub(super) fn rows(&self, table: &Relation) -> String {
        self.transaction.rows(table, self.transaction.pinned_epoch.unwrap_or(self.view.epoch))
    }

    pub(super) fn context(&self) -> Context<'_> {
        Context { catalog: &self.view.catalog, epoch: self.view.epoch, interrupt: &self.interrupt }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.rollback();
        let latest = self.store.latest();
        let temporary = latest.catalog.relations.iter().filter(|relation| relation.owner == Some(self.id));
        self.transaction.edits = temporary.map(|table| Edit::Drop(table.id)).collect();
        // Any that are left go when the file is next opened.
        let _ = self.commit();
    }
}
