//! Running one statement, and Vertica's rules for when a transaction commits.

use sqlparser::ast::Query;

use super::connection::{Connection, Transaction};
use super::dialect::{LoadCounts, storage_clause};
use super::errors;
use super::results::Results;
use crate::db::{Column, Lock};
use crate::error::{Error, Result};
use crate::lock;
use crate::sql::{Reader, Statement};
use crate::value::{Type, Value};

/// The one column in which INSERT, UPDATE, DELETE and MERGE give their count.
pub(super) fn count_column() -> Column {
    Column::new("OUTPUT", Type::BIGINT)
}

impl Connection<'_> {
    /// Gives the command tag.
    pub(super) fn run(&mut self, sql: &mut Reader) -> Result<&'static str> {
        let keeps_load_counts = sql.mentions("GET_NUM_ACCEPTED_ROWS") || sql.mentions("GET_NUM_REJECTED_ROWS");
        if !keeps_load_counts && !self.vertica.server.config.readings.load_counts_outlast_statements {
            *lock(&self.vertica.last_load) = LoadCounts::default();
        }
        match sql.take_any(&[
            "BEGIN",
            "START TRANSACTION",
            "COMMIT",
            "END",
            "ROLLBACK",
            "ABORT",
            "SET",
            "SHOW",
            "LOCK",
            "COPY",
            "AT EPOCH",
        ]) {
            Some("BEGIN" | "START TRANSACTION") => {
                sql.end_of_control()?;
                self.transaction = Transaction::Begun;
                Ok("BEGIN")
            }
            Some("COMMIT" | "END") => {
                sql.end_of_control()?;
                if self.transaction == Transaction::None {
                    self.output.send(
                        b'N',
                        errors::report("INFO", "00000", 2372, "cannot commit; no transaction in progress"),
                    )?;
                }
                self.commit().map(|()| "COMMIT")
            }
            Some("ROLLBACK" | "ABORT") => sql.end_of_control().map(|()| self.rollback()).map(|()| "ROLLBACK"),
            Some("SET") => self.set(sql).map(|()| "SET"),
            Some("SHOW") => self.show(sql).map(|()| "SHOW"),
            Some("LOCK") => self.lock_table(sql).map(|()| "LOCK TABLE"),
            Some("COPY") => self.copy(sql).map(|()| "COPY"),
            Some(_) => self.query_at_epoch(sql).map(|()| "SELECT"),
            None => {
                let statement = Statement::read(sql, storage_clause)?;
                self.run_shared(&statement).map(|()| statement.verb())
            }
        }
    }

    fn run_shared(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Query(query) => self.select(query),
            Statement::Change(change) => {
                let count =
                    self.in_transaction(|connection| connection.session.statement(|session| session.change(change)))?;
                self.results().single(&[count_column()], &[Value::Int(count.cast_signed())])
            }
            // DDL commits what came before it, even when it then fails.
            Statement::Definition(definition) => {
                self.commit()?;
                let defined = self.session.statement(|session| session.define(definition));
                self.commit().and(defined)
            }
        }
    }

    /// Runs `work` in the open transaction, which autocommit then ends.
    pub(super) fn in_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.transaction == Transaction::None {
            self.transaction = Transaction::Implied;
        }
        let result = work(self);
        if self.autocommit && self.transaction == Transaction::Implied {
            self.commit()?;
        }
        result
    }

    fn select(&mut self, query: &Query) -> Result<()> {
        self.in_transaction(|Self { session, output, format, .. }| {
            session.statement(|session| session.query(query, &mut Results(output, *format)).map(drop))
        })
    }

    fn query_at_epoch(&mut self, sql: &mut Reader) -> Result<()> {
        let epochs = self.session.epochs();
        let epoch = if sql.take("LATEST") { *epochs.end() } else { sql.number()?.cast_signed() };
        let query = sql.query()?;
        sql.end()?;
        if !epochs.contains(&epoch) {
            return Err(errors::vendor("22023", 3183, format!("Epoch number {epoch} is out of range")));
        }
        self.session.at_epoch(epoch, |session| session.query(&query, &mut Results(self.output, self.format)).map(drop))
    }

    fn lock_table(&mut self, sql: &mut Reader) -> Result<()> {
        sql.take("TABLE");
        let table = sql.name()?;
        let lock = match sql.take_any(&["IN EXCLUSIVE MODE", "IN INSERT MODE", "IN INSERT VALIDATE MODE"]) {
            Some("IN EXCLUSIVE MODE") => Lock::Exclusive,
            Some("IN INSERT MODE") => Lock::Insert,
            Some(_) => Lock::Validate,
            None => return Err(sql.unexpected()),
        };
        sql.end()?;
        self.in_transaction(|connection| connection.session.statement(|session| session.lock(&table, lock).map(drop)))
    }

    fn set(&mut self, sql: &mut Reader) -> Result<()> {
        sql.take("SESSION");
        let setting =
            sql.take_any(&["AUTOCOMMIT", "TIME ZONE", "TIMEZONE", "STANDARD_CONFORMING_STRINGS", "DATESTYLE"]);
        let setting = setting.ok_or_else(|| Error::unsupported(format!("SET {}", sql.peek())))?;
        let value = sql.setting()?;
        match (setting, value.as_str()) {
            ("AUTOCOMMIT", "on" | "off") => {
                self.autocommit = value == "on";
                self.output.send_status("auto_commit", &value)
            }
            ("TIME ZONE" | "TIMEZONE", "utc" | "gmt")
            | ("STANDARD_CONFORMING_STRINGS", "on")
            | ("DATESTYLE", "iso") => Ok(()),
            _ => Err(Error::unsupported(format!("SET {setting} TO {value}"))),
        }
    }

    fn show(&mut self, sql: &mut Reader) -> Result<()> {
        let name = sql.identifier()?.to_lowercase();
        sql.end()?;
        let setting = match name.as_str() {
            "workload" => self.vertica.client.property("workload"),
            "autocommit" if self.autocommit => "on",
            "autocommit" => "off",
            "timezone" => "UTC",
            "standard_conforming_strings" => "on",
            _ => return Err(Error::unsupported(format!("SHOW {name}"))),
        };
        let row = [Value::text(&name), Value::text(setting)];
        self.results().single(&["name", "setting"].map(|name| Column::new(name, Type::varchar(128))), &row)
    }
}
