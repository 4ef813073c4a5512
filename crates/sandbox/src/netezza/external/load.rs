//! `INSERT INTO ... SELECT ... FROM EXTERNAL`.

use sqlparser::ast::{Expr, Ident};
use sqlparser::tokenizer::Token;

use super::fields::{Parser, Reject};
use super::log::Log;
use super::options::Options;
use super::stream::{Blocks, Stream};
use crate::db::{Column, Dialect, Loader, Lock};
use crate::error::{Error, Result};
use crate::fault::{Action, Meter};
use crate::netezza::connection::Connection;
use crate::netezza::record::Record;
use crate::netezza::wire::Link;
use crate::netezza::{ParserAbort, errors};
use crate::records::{self, ends_in_escape, find_unescaped};
use crate::sql::{Name, Reader, column_list};
use crate::wire::Body;

const HOST_VERSION: i32 = 1;
const TEXT_FORMAT: i32 = 0;

struct Insert {
    table: Name,
    targets: Option<Vec<String>>,
    /// The select list, unless it is `*`.
    values: Option<Vec<Expr>>,
    file: String,
    shape: Shape,
    options: Options,
}

enum Shape {
    Columns(Vec<Column>),
    SameAs(Name),
}

impl Insert {
    fn read(sql: &mut Reader, dialect: &dyn Dialect) -> Result<Self> {
        sql.expect("INSERT INTO")?;
        let (table, targets) = (sql.name()?, column_list(sql)?);
        sql.expect("SELECT")?;
        let values = (!sql.take_token(&Token::Mul)).then(|| sql.list(Reader::expr)).transpose()?;
        sql.expect("FROM EXTERNAL")?;
        let file = sql.string()?;
        let column = |sql: &mut Reader| {
            let column = dialect.column(&sql.identifier()?, &sql.type_name()?)?;
            Ok(Column { nullable: sql.take_any(&["NOT NULL", "NULL"]) != Some("NOT NULL"), ..column })
        };
        let shape = match sql.peek() {
            Token::LParen => Shape::Columns(sql.bracketed(column)?),
            _ => Shape::SameAs(if sql.take("SAMEAS") { sql.name()? } else { table.clone() }),
        };
        let options = Options::read(sql)?;
        sql.end().map(|()| Self { table, targets, values, file, shape, options })
    }
}

impl Connection<'_> {
    /// Gives the number of rows loaded. Outside a transaction, the client's DONE commits them.
    pub(in crate::netezza) fn load(&mut self, sql: &mut Reader) -> Result<u64> {
        let Insert { table, targets, values, file, shape, options } = Insert::read(sql, &*self.netezza)?;
        let Self { session, link, aftermath, server, client, netezza, fault, .. } = self;
        let (count_only, readings) = (server.config.count_only, &server.config.netezza_readings);
        let mut transfer = None;
        let outcome = session.statement(|session| {
            let table = session.lock(&table, Lock::Insert)?;
            let columns = match shape {
                Shape::Columns(columns) => columns,
                Shape::SameAs(model) => session.find(&model)?.columns.clone(),
            };
            Record::new(&columns)?;
            options.check(netezza.identity.client_type, &columns)?;
            let by_name = |column: &Column| Expr::Identifier(Ident::with_quote('"', &column.name));
            let values = values.unwrap_or_else(|| columns.iter().map(by_name).collect());
            let loader = session.loader(&table, &columns, &session.targets(&table, targets.as_deref())?, &values)?;
            let log = Log::start(&netezza.identity.database, &table, &file, &options)?;
            let block_bytes = invite(link, &file, &options, readings.block_bytes)?;
            let (log, blocks) = transfer.insert((log, Blocks::new(block_bytes, readings.abort_ends_session)));
            let mut rows = Rows {
                parser: Parser {
                    columns: &columns,
                    options: &options,
                    null_token_ignores_case: readings.null_token_ignores_case,
                },
                loader: (!count_only).then_some(loader),
                skips_empty_lines: readings.empty_lines_are_skipped,
                reject_every: if let Some(Action::RejectEvery(every)) = *fault { Some(every) } else { None },
                log,
                loaded: 0,
            };
            rows.read(&mut Stream { link, blocks, meter: Meter::new(*fault), interrupt: &client.interrupt })?;
            session.finish_writing(&table, if count_only { rows.loaded } else { 0 }).map(|()| rows.loaded)
        });
        let Some((mut log, mut blocks)) = transfer.filter(|_| !outcome.as_ref().is_err_and(errors::ends_session))
        else {
            return outcome;
        };
        if outcome.is_err() {
            let announce = |link: &mut Link, when| match readings.parser_abort == when {
                true => link.send(b'x', Body::new()).and_then(|()| link.output.flush()),
                false => Ok(()),
            };
            announce(link, ParserAbort::AtOnce)?;
            match readings.stops_reading_after_failure.filter(|_| !blocks.has_ended) {
                Some(pause) => aftermath.unread = Some((blocks, pause)),
                None => blocks.drain(link)?,
            }
            announce(link, ParserAbort::WithError)?;
        }
        let outcome = outcome.and_then(|loaded| self.settle().map(|()| loaded));
        log.finish(*outcome.as_ref().unwrap_or(&0))?;
        // Logs would reach the client before a connection that is meant to be dropped without a word.
        if readings.logs_come_last || self.fault == Some(Action::CommitThenDrop) {
            self.aftermath.log = Some(log);
        } else {
            log.send(&mut self.link)?;
        }
        outcome
    }
}

/// Asks for the data, and gives the largest block that it may come in.
fn invite(link: &mut Link, file: &str, options: &Options, block_bytes: Option<u32>) -> Result<u32> {
    let (socket_bytes, is_clamped) = options.block_bytes();
    if is_clamped {
        link.notice(&format!("SocketBufSize is out of range, and is taken as {socket_bytes}"))?;
    }
    link.send_as(b'l', 0, Body::new().string(file).i32(HOST_VERSION))?;
    link.output.flush()?;
    let _client_version = link.i32()?;
    let block_bytes = block_bytes.unwrap_or(socket_bytes);
    link.send_bare(Body::new().i32(TEXT_FORMAT).i32(block_bytes.cast_signed()))?;
    link.output.flush().map(|()| block_bytes)
}

/// Turns the text of a load into rows and rejects.
struct Rows<'a> {
    parser: Parser<'a>,
    /// Without one, rows are only counted.
    loader: Option<Loader>,
    skips_empty_lines: bool,
    reject_every: Option<u64>,
    log: &'a mut Log,
    loaded: u64,
}

impl Rows<'_> {
    fn read(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        let escape = self.parser.options.escape;
        records::for_each(
            stream,
            b'\n',
            |line| (!ends_in_escape(&line[..line.len() - 1], escape)).then_some(line),
            |line| self.line(line),
        )
    }

    /// Takes the text up to an LF, in which a bare CR may end more rows.
    fn line(&mut self, mut line: &[u8]) -> Result<()> {
        let Options { escape, cr_in_string, .. } = *self.parser.options;
        while !cr_in_string
            && memchr::memchr(b'\r', line).is_some()
            && let Some(end) = find_unescaped(line, b'\r', escape)
        {
            let (sent, rest) = line.split_at(end + if line.get(end + 1) == Some(&b'\n') { 2 } else { 1 });
            self.row(&sent[..end], sent)?;
            line = rest;
        }
        match line {
            [] => Ok(()),
            [row @ .., b'\n'] if !ends_in_escape(row, escape) => self.row(row, line),
            _ => self.row(line, line),
        }
    }

    #[inline]
    fn row(&mut self, row: &[u8], sent: &[u8]) -> Result<()> {
        let Options { skip_rows, max_rows, max_errors, .. } = *self.parser.options;
        let number = self.loaded + self.log.bad_records + 1;
        if (max_rows > 0 && number > max_rows) || (row.is_empty() && self.skips_empty_lines) {
            return Ok(());
        }
        self.log.records_read += 1;
        self.log.bytes_read += sent.len() as u64;
        if self.log.records_read <= skip_rows {
            return Ok(());
        }
        let verdict = match &self.loader {
            _ if self.reject_every.is_some_and(|every| number.is_multiple_of(every)) => {
                Err(Reject { field: 0, start: 0, last: 0, reason: "rejected by a fault injected into the sandbox" })
            }
            Some(loader) => self.parser.values(row).map(|values| loader.push(&values)),
            None => Ok(Ok(())),
        };
        match verdict {
            Ok(stored) => stored.map(|()| self.loaded += 1),
            Err(reject) => {
                self.log.reject(sent, &reject, self.parser.columns[reject.field].ty)?;
                match self.log.bad_records == max_errors {
                    true => Err(Error::Unreadable("count of bad input rows reached maxerrors limit".to_owned())),
                    false => Ok(()),
                }
            }
        }
    }
}
