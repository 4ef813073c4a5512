//! Runs a user's statements, and prints their results.

use std::io::Write;

use async_trait::async_trait;
use bulkwire_core::{Batch, Checker, Column, Cursor, Decode, Encode, Limits, TextDialect, TextEncoder};
use bytes::Bytes;

use crate::database::{Connector, Decoders, RowSink};
use crate::error::Result;
use crate::source::for_file;
use crate::{Control, Database, Error, OnSqlError, Script, text};

/// Runs each statement, and writes each result to `out` as CSV with a header. It stops at the first error.
///
/// Each statement commits by itself, unless the script begins a transaction.
pub async fn run_script(
    database: &Database,
    script: &Script,
    out: &mut (dyn Write + Send),
    control: &Control,
) -> Result<()> {
    let connector = Connector::new(database);
    let run = async {
        let mut session = connector.connect().await?;
        let mut in_transaction = false;
        for step in script.steps("", OnSqlError::Stop) {
            let mut printer = Printer { out, result: None, batch: Batch::default(), rows: 0 };
            let is_bare = step.statement.words[1.min(step.statement.words.len())..]
                .iter()
                .all(|word| word == "WORK" || word == "TRANSACTION");
            let ran = match step.statement.verb() {
                "BEGIN" | "START" if is_bare => session.begin().await.map(|()| in_transaction = true),
                "BEGIN" | "START" => session.execute(&step.statement.sql).await.map(|_| in_transaction = true),
                "COMMIT" | "END" if is_bare && in_transaction => {
                    session.commit().await.map(|()| in_transaction = false)
                }
                "ROLLBACK" | "ABORT" if is_bare && in_transaction => {
                    session.rollback().await.map(|()| in_transaction = false)
                }
                // Vertica answers these with their count as a result, which the others do not.
                "INSERT" | "UPDATE" | "DELETE" | "MERGE" if !step.statement.has_words(&["RETURNING"]) => {
                    session.execute(&step.statement.sql).await.map(drop)
                }
                _ => session.query(&step.statement.sql, &mut printer).await,
            };
            ran.and_then(|()| printer.print(&[])).map_err(|error| error.within(step))?;
        }
        if in_transaction {
            Err(Error::data("the script ended inside a transaction, which was rolled back"))
        } else {
            Ok(())
        }
    };
    let result = control.unless_stopped(run).await;
    if result.is_err() {
        connector.cancel_all().await;
    }
    result
}

struct Printer<'a> {
    out: &'a mut (dyn Write + Send),
    result: Option<Printing>,
    batch: Batch,
    rows: u64,
}

struct Printing {
    columns: Vec<Column>,
    decoder: Box<dyn Decode>,
    checker: Checker,
    encoder: TextEncoder,
    /// What is yet to be written.
    text: Vec<u8>,
}

impl Printer<'_> {
    fn print(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(Printing { columns, decoder, checker, encoder, text }) = &mut self.result else { return Ok(()) };
        let mut input = Cursor::new(bytes, self.rows + 1);
        while !input.bytes.is_empty() {
            decoder.decode(&mut input, &mut self.batch).map_err(Error::data)?;
            encoder.encode(&checker.check(&mut self.batch), text);
            if let Some(reject) = self.batch.rejects().first() {
                let column = reject.column.map_or(String::new(), |at| format!(", column {:?}", columns[at].name));
                return Err(Error::data(format!("row {}{column}: {}", reject.line, reject.fault)));
            }
        }
        let written = self.out.write_all(text).and_then(|()| self.out.flush());
        text.clear();
        written.map_err(|error| Error::data(format!("the result cannot be written: {error}")))
    }
}

#[async_trait]
impl RowSink for Printer<'_> {
    fn start(&mut self, columns: &[Column], decoders: Decoders) {
        let (columns, dialect): (Vec<_>, _) = (columns.iter().map(for_file).collect(), TextDialect::csv());
        let (text, checker) = (text::header(&dialect, &columns), Checker::new(&columns, Limits::NONE));
        self.result =
            Some(Printing { columns, decoder: decoders(), checker, encoder: TextEncoder::new(dialect), text });
    }

    async fn rows(&mut self, bytes: Bytes, count: u64) -> Result<()> {
        self.print(&bytes)?;
        self.rows += count;
        Ok(())
    }
}
