//! INSERT, UPDATE, DELETE, MERGE and bulk loads.

use std::rc::Rc;

use rusqlite::{Connection, params_from_iter};
use sqlparser::ast::{Expr, Query, SetExpr, TableFactor};

use super::catalog::{Column, Edit, Relation};
use super::locks::Lock;
use super::plan::{Planner, table_name};
use super::routines::Routines;
use super::session::Session;
use crate::error::{Error, Result};
use crate::sql::{Change, Merge};
use crate::value::Value;

impl Session {
    /// Gives the number of rows changed.
    pub(crate) fn change(&mut self, change: &Change) -> Result<u64> {
        match change {
            Change::Insert { table, columns, rows } => {
                // An INSERT may read, which fixes SQLite's snapshot. So its turn to check keys must come first.
                let validates = self.find(table)?.keys.iter().any(|key| key.enforced);
                let table = self.lock(table, if validates { Lock::Validate } else { Lock::Insert })?;
                self.insert(&table, columns.as_deref(), rows)
            }
            Change::Update { table, assignments, from, filter } => {
                self.update(table, assignments, from, filter.as_ref())
            }
            Change::Delete { table, filter } => self.delete(table, filter.as_ref()),
            Change::Merge(merge) => self.merge(merge),
        }
    }

    pub(super) fn insert(&mut self, table: &Relation, columns: Option<&[String]>, rows: &Query) -> Result<u64> {
        self.transaction.start_writing(&self.sqlite, table)?;
        let targets = self.targets(table, columns)?;
        let insert = |select: String| self.sqlite.execute(&format!("INSERT INTO temp.new{} {select}", table.id), []);
        let mut planner = Planner::new(self);
        let (mut stored, mut counted) = (0, 0);
        if let SetExpr::Values(values) = &*rows.body {
            for row in &values.rows {
                let row = planner.new_row(table, &targets, &row.content)?;
                stored += insert(format!("SELECT {}", row.join(", ")))?;
            }
        } else {
            let (select, only_counted) = planner.copied_rows(table, &targets, rows)?;
            (stored, counted) = (insert(select)?, only_counted);
        }
        self.finish_writing(table, counted)?;
        Ok(stored as u64 + counted)
    }

    /// The positions of the named columns. Without names, those of all but an identity column.
    pub(crate) fn targets(&self, table: &Relation, columns: Option<&[String]>) -> Result<Vec<usize>> {
        let Some(columns) = columns else {
            return Ok((0..table.columns.len()).filter(|&index| table.columns[index].identity.is_none()).collect());
        };
        let mut targets = Vec::new();
        for name in columns {
            match table.position(name, self.store.rules.names)? {
                index if table.columns[index].identity.is_some() => return Err(Error::IdentityAssigned(name.clone())),
                index if targets.contains(&index) => {
                    return Err(Error::Invalid(format!("column \"{name}\" is named twice")));
                }
                index => targets.push(index),
            }
        }
        Ok(targets)
    }

    fn open_for_update(&mut self, table: &TableFactor) -> Result<Relation> {
        let table = self.lock(&table_name(table)?, self.store.rules.update_lock)?;
        self.transaction.start_writing(&self.sqlite, &table)?;
        Ok(table)
    }

    fn update(
        &mut self,
        target: &TableFactor,
        assignments: &[(String, Expr)],
        others: &[TableFactor],
        filter: Option<&Expr>,
    ) -> Result<u64> {
        let table = self.open_for_update(target)?;
        let mut planner = Planner::new(self);
        let (mut from, alias) = planner.enter(target)?;
        for other in others {
            from += &format!(", {}", planner.enter(other)?.0);
        }
        let row = planner.updated_row(&table, &alias, assignments)?.join(", ");
        let select = format!("SELECT {alias}.r, {row} FROM {from} WHERE {}", planner.condition(filter)?);
        planner.refuse_counted()?;
        self.replace(&table, &select)
    }

    fn delete(&mut self, target: &TableFactor, filter: Option<&Expr>) -> Result<u64> {
        let table = self.open_for_update(target)?;
        let mut planner = Planner::new(self);
        let (from, alias) = planner.enter(target)?;
        let select = format!("SELECT {alias}.r FROM {from} WHERE {}", planner.condition(filter)?);
        if filter.is_some() {
            planner.refuse_counted()?;
        }
        let stored = self.gather(&select, "r")?;
        self.remove_gathered(&table)?;
        if filter.is_some() || table.counted_rows == 0 {
            return Ok(stored);
        }
        self.edit(Edit::Count(table.id, -table.counted_rows))?;
        Ok(stored + table.counted_rows.unsigned_abs())
    }

    fn merge(&mut self, merge: &Merge) -> Result<u64> {
        let table = self.open_for_update(&merge.target)?;
        let mut planner = Planner::new(self);
        let (source, _) = planner.enter(&merge.source)?;
        // Planned before the target is in scope, because a new row has no old one to refer to.
        let inserted = merge
            .insert
            .as_ref()
            .map(|(columns, values)| planner.new_row(&table, &self.targets(&table, columns.as_deref())?, values));
        let (target, alias) = planner.enter(&merge.target)?;
        let on = planner.condition(Some(&merge.on))?;
        let mut selects = Vec::new();
        if let Some(assignments) = &merge.update {
            let row = planner.updated_row(&table, &alias, assignments)?.join(", ");
            selects.push(format!("SELECT {alias}.r, {row} FROM {source} JOIN {target} ON {on}"));
        }
        if let Some(row) = inserted.transpose()? {
            selects.push(format!(
                "SELECT NULL, {} FROM {source} LEFT JOIN {target} ON {on} WHERE {alias}.r IS NULL",
                row.join(", ")
            ));
        }
        planner.refuse_counted()?;
        self.replace(&table, &selects.join(" UNION ALL "))
    }

    /// How many of the rows that the last MERGE changed were there before.
    pub(crate) fn matched_rows(&self) -> Result<u64> {
        Ok(self.sqlite.query_row("SELECT count(r) FROM temp.gathered", [], |row| row.get(0).map(i64::unsigned_abs))?)
    }

    /// Runs `select`, whose rows are the id of a row to remove, or NULL, and then the row to add in its place.
    fn replace(&mut self, table: &Relation, select: &str) -> Result<u64> {
        let columns = table.stored_columns();
        let count = self.gather(select, &format!("r, {columns}"))?;
        if self.sqlite.query_row("SELECT count(r) > count(DISTINCT r) FROM temp.gathered", [], |row| row.get(0))? {
            return Err(Error::DuplicateMergeKey);
        }
        self.remove_gathered(table)?;
        self.sqlite.execute_batch(&format!("INSERT INTO temp.new{} SELECT {columns} FROM temp.gathered", table.id))?;
        self.finish_writing(table, 0)?;
        Ok(count)
    }

    /// Sets a statement's rows aside before any is changed, so that it cannot see its own work.
    fn gather(&self, select: &str, columns: &str) -> Result<u64> {
        self.sqlite
            .execute_batch(&format!("DROP TABLE IF EXISTS temp.gathered; CREATE TABLE temp.gathered ({columns})"))?;
        Ok(self.sqlite.execute(&format!("INSERT INTO temp.gathered {select}"), [])? as u64)
    }

    fn remove_gathered(&self, Relation { id, .. }: &Relation) -> Result<()> {
        Ok(self.sqlite.execute_batch(&format!(
            "INSERT INTO temp.gone{id} SELECT r FROM temp.gathered WHERE r > 0;
             DELETE FROM temp.new{id} WHERE rowid IN (SELECT -r FROM temp.gathered WHERE r < 0)"
        ))?)
    }

    /// Prepares to add rows to a locked table. Each arrives as `fields`, from which `values` fill the `targets`.
    pub(crate) fn loader(
        &mut self,
        table: &Relation,
        fields: &[Column],
        targets: &[usize],
        values: &[Expr],
    ) -> Result<Loader> {
        self.transaction.start_writing(&self.sqlite, table)?;
        let mut planner = Planner::new(self);
        planner.enter_parameters(fields);
        let row = planner.new_row(table, targets, values)?.join(", ");
        // The condition is always true. It makes SQLite expect every field, used or not.
        let sql = format!("INSERT INTO temp.new{} SELECT {row} WHERE 1 OR ?{}", table.id, fields.len());
        Ok(Loader { sqlite: Rc::clone(&self.sqlite), routines: self.routines.clone(), sql })
    }

    /// Ends a statement's writing: adds the rows that were only counted, and checks the enforced keys.
    pub(crate) fn finish_writing(&mut self, table: &Relation, counted_rows: u64) -> Result<()> {
        if counted_rows > 0 && !table.empties_at_commit {
            self.edit(Edit::Count(table.id, counted_rows.cast_signed()))?;
        }
        for key in table.keys.iter().filter(|key| key.enforced) {
            self.store.locks.acquire(self.id, table, Lock::Validate, &self.interrupt)?;
            self.refresh()?;
            if self.has_duplicates(table, &key.columns)? {
                return Err(Error::DuplicateKey(format!("{}.{}", table.schema, table.name)));
            }
        }
        Ok(())
    }

    fn has_duplicates(&self, table: &Relation, key: &[usize]) -> Result<bool> {
        let each = |print: &dyn Fn(usize) -> String, between| {
            key.iter().map(|&index| print(index)).collect::<Vec<_>>().join(between)
        };
        let present = each(&|index| format!("c{index} IS NOT NULL"), " AND ");
        let groups = each(&|index| format!("c{index} COLLATE {}", table.columns[index].ty.collation()), ", ");
        let rows = self.rows(table);
        let sql =
            format!("SELECT EXISTS (SELECT 1 FROM ({rows}) WHERE {present} GROUP BY {groups} HAVING count(*) > 1)");
        Ok(self.sqlite.query_row(&sql, [], |row| row.get(0))?)
    }
}

/// Adds rows to one table, inside the statement that made it.
pub(crate) struct Loader {
    sqlite: Rc<Connection>,
    routines: Routines,
    sql: String,
}

impl Loader {
    /// The fields must already fit their types.
    pub(crate) fn push(&self, fields: &[Value]) -> Result<()> {
        let inserted = self.sqlite.prepare_cached(&self.sql)?.execute(params_from_iter(fields));
        inserted.map(drop).map_err(|error| self.routines.explain(error.into()))
    }
}
