//! Running one statement, and Netezza's rules for when a transaction commits.

use sqlparser::tokenizer::Token;

use super::connection::{Connection, Transaction};
use super::record::Record;
use super::results::Results;
use super::{errors, grammar, types};
use crate::db::Session;
use crate::error::{Error, Result};
use crate::sql::{Change, Definition, Reader, Statement};

impl Connection<'_> {
    /// Gives the command tag.
    pub(super) fn run(&mut self, tokens: Vec<Token>) -> Result<String> {
        let sql = &mut Reader::new(tokens.clone());
        match sql.take_any(&["COMMIT", "END", "ROLLBACK", "ABORT", "DISCONNECT"]) {
            Some("COMMIT" | "END") => return self.end_transaction(sql, "COMMIT"),
            Some("ROLLBACK" | "ABORT") => return self.end_transaction(sql, "ROLLBACK"),
            Some(_) => return Err(Error::Disconnected),
            None if self.transaction == Transaction::Aborted => return Ok("*ABORT STATE*".to_owned()),
            None => {}
        }
        let inserted = |count| format!("INSERT 0 {count}");
        match sql.take_any(&["BEGIN", "SET", "CREATE EXTERNAL TABLE", "GENERATE STATISTICS ON", "GROOM TABLE"]) {
            Some("BEGIN") => self.begin(sql).map(|()| "BEGIN".to_owned()),
            Some("SET") => self.set(sql).map(|()| "SET VARIABLE".to_owned()),
            Some("CREATE EXTERNAL TABLE") => self.unload(sql).map(inserted),
            Some(opening) => self.maintain(sql, opening.trim_end_matches(" ON")),
            None if sql.sees("INSERT") && sql.mentions("EXTERNAL") => self.load(sql).map(inserted),
            None => self.run_shared(&grammar::statement(tokens)?),
        }
    }

    fn begin(&mut self, sql: &mut Reader) -> Result<()> {
        sql.end_of_control()?;
        self.refuse_in_transaction("BEGIN")?;
        self.transaction = Transaction::Open;
        self.session.take_snapshot();
        Ok(())
    }

    /// The trap: COMMIT after an error has nothing left to commit, and does not say so.
    fn end_transaction(&mut self, sql: &mut Reader, verb: &str) -> Result<String> {
        sql.end_of_control()?;
        match (std::mem::replace(&mut self.transaction, Transaction::None), verb) {
            (Transaction::None, _) => self.link.notice(&format!("{verb}: no transaction in progress"))?,
            (Transaction::Open, "COMMIT") => self.session.commit()?,
            _ => self.session.rollback(),
        }
        Ok(verb.to_owned())
    }

    fn refuse_in_transaction(&self, verb: &str) -> Result<()> {
        match self.transaction {
            Transaction::None => Ok(()),
            _ => Err(errors::vendor(format!("{verb} may not be called in a transaction block"))),
        }
    }

    /// Ends a statement that has succeeded so far, which outside a transaction commits it.
    pub(super) fn settle(&mut self) -> Result<()> {
        if self.transaction == Transaction::None { self.session.commit() } else { self.session.check_serializable() }
    }

    fn run_shared(&mut self, statement: &Statement) -> Result<String> {
        match statement {
            Statement::Definition(Definition::Truncate(_))
                if !self.server.config.netezza_readings.truncate_in_transaction =>
            {
                self.refuse_in_transaction(statement.verb())?;
            }
            Statement::Definition(Definition::CreateSchema { .. } | Definition::DropSchema { .. })
                if self.netezza.rules.ignores_schemas =>
            {
                return Err(errors::vendor("Full schema support is not enabled"));
            }
            _ => {}
        }
        loop {
            let tag = self.session.statement(|session| match statement {
                Statement::Query(query) => session
                    .query(query, &mut Results::new(&mut self.link, session))
                    .map(|_| statement.verb().to_owned()),
                Statement::Change(rows) => change(session, rows, statement.verb()),
                Statement::Definition(definition) => define(session, definition).map(|()| statement.verb().to_owned()),
            })?;
            match self.settle() {
                // The server itself runs a lone statement again.
                Err(Error::WriteConflict) if self.transaction == Transaction::None => self.client.interrupt.check()?,
                settled => return settled.map(|()| tag),
            }
        }
    }

    fn set(&mut self, sql: &mut Reader) -> Result<()> {
        let setting = sql.take_any(&["NZ_ENCODING", "DATESTYLE", "CLIENT_VERSION"]);
        let setting = setting.ok_or_else(|| Error::unsupported(format!("SET {}", sql.peek())))?;
        match (setting, sql.setting()?.as_str()) {
            ("NZ_ENCODING", "utf8") => self.speaks_utf8 = true,
            // These styles differ only over dates that do not start with their year, which the sandbox refuses.
            ("DATESTYLE", "iso" | "us" | "european") | ("CLIENT_VERSION", _) => {}
            (_, value) => return Err(Error::unsupported(format!("SET {setting} TO {value}"))),
        }
        Ok(())
    }

    /// Runs housekeeping that changes no row.
    fn maintain(&mut self, sql: &mut Reader, verb: &str) -> Result<String> {
        let table = sql.name()?;
        sql.end()?;
        self.refuse_in_transaction(verb)?;
        self.session.statement(|session| session.find(&table).map(|_| verb.to_owned()))
    }
}

fn change(session: &mut Session, change: &Change, verb: &str) -> Result<String> {
    let count = session.change(change)?;
    Ok(match change {
        Change::Insert { .. } => format!("INSERT 0 {count}"),
        Change::Merge(_) => session.matched_rows().map(|updated| format!("MERGE {}/{updated}/0", count - updated))?,
        _ => format!("{verb} {count}"),
    })
}

fn define(session: &mut Session, definition: &Definition) -> Result<()> {
    session.define(definition)?;
    let Definition::CreateTable(table) = definition else { return Ok(()) };
    let columns = &session.find(&table.name)?.columns;
    match columns.iter().find(|column| types::narrowed(column.ty) != column.ty) {
        Some(column) => Err(Error::unsupported(format!("a column of type {}", types::name(column.ty)))),
        None => Record::new(columns).map(drop),
    }
}
