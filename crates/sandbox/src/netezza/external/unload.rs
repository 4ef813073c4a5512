//! `CREATE EXTERNAL TABLE ... AS SELECT`.

use super::options::Options;
use super::{DATA, DONE, ERROR};
use crate::db::{Column, Sink};
use crate::error::{Error, Result};
use crate::netezza::connection::Connection;
use crate::netezza::record::Record;
use crate::netezza::wire::Link;
use crate::netezza::{NetezzaReadings, errors};
use crate::sql::Reader;
use crate::value::{Layout, Type, Value, text};
use crate::wire::Body;

const BLOCK_BYTES: u32 = 64 * 1024;
const VERSION: i16 = 1;
const TEXT_FORMAT: i16 = 0;

impl Connection<'_> {
    /// Takes the statement from just after `CREATE EXTERNAL TABLE`. Gives the number of rows sent.
    pub(in crate::netezza) fn unload(&mut self, sql: &mut Reader) -> Result<u64> {
        let file = sql.string().map_err(|_| Error::unsupported("an external table with a name"))?;
        let options = Options::read(sql)?;
        sql.expect("AS")?;
        let query = sql.query()?;
        sql.end()?;
        if i16::try_from(file.len()).is_err() {
            return Err(Error::Invalid("the file name is too long".to_owned()));
        }
        let readings = &self.server.config.netezza_readings;
        let mut unload = Unload {
            link: &mut self.link,
            client_type: self.netezza.identity.client_type,
            file: &file,
            options: &options,
            readings,
            block_bytes: readings.block_bytes.unwrap_or(BLOCK_BYTES).max(1) as usize,
            pending: Vec::new(),
            has_started: false,
        };
        let outcome = self.session.statement(|session| session.query(&query, &mut unload));
        if unload.has_started {
            unload.finish(outcome.as_ref().err())?;
        }
        outcome.and_then(|count| self.settle().map(|()| count))
    }
}

struct Unload<'a> {
    link: &'a mut Link,
    client_type: u16,
    file: &'a str,
    options: &'a Options,
    readings: &'a NetezzaReadings,
    block_bytes: usize,
    /// Text that does not yet fill a block.
    pending: Vec<u8>,
    has_started: bool,
}

impl Sink for Unload<'_> {
    fn columns(&mut self, columns: &[Column]) -> Result<()> {
        Record::new(columns)?;
        self.options.check(self.client_type, columns)?;
        let head = Body::new().i16(VERSION).i16(TEXT_FORMAT).i32(self.block_bytes as i32).bytes(&[0; 16]);
        self.link.send_as(b'u', 0, head.i16(self.file.len() as i16).bytes(self.file.as_bytes()))?;
        self.link.output.flush()?;
        let refusal = self.link.i32()?;
        if refusal != 0 {
            return Err(Error::Unreadable(format!("the client refused the unload with status {refusal}")));
        }
        self.link.send(b'U', Body::new())?;
        self.has_started = true;
        if !self.options.include_header {
            return Ok(());
        }
        for column in columns {
            self.escaped(column.name.as_bytes())?;
            self.pending.push(self.options.delimiter);
        }
        self.end_row()
    }

    fn row(&mut self, values: &[Value], columns: &[Column]) -> Result<()> {
        for (value, column) in values.iter().zip(columns) {
            self.field(value, column.ty)?;
            self.pending.push(self.options.delimiter);
        }
        self.end_row()
    }
}

impl Unload<'_> {
    fn field(&mut self, value: &Value, ty: Type) -> Result<()> {
        let (options, readings) = (self.options, self.readings);
        match (value, ty) {
            // The trap: only a character column gets the token.
            (Value::Null, Type::Text { .. }) => self.pending.extend(options.null.as_bytes()),
            (Value::Null, _) => {}
            (Value::Bytes(bytes), Type::Text { layout, .. }) => {
                let is_trimmed = layout == Layout::Padded && !readings.unload_pads_char;
                let padding = bytes.iter().rev().take_while(|&&byte| is_trimmed && byte == b' ').count();
                let start = self.pending.len();
                self.escaped(&bytes[..bytes.len() - padding])?;
                let is_token = !options.null.is_empty() && self.pending[start..] == *options.null.as_bytes();
                if let Some(escape) = options.escape.filter(|_| is_token && readings.unload_escapes_token_text) {
                    self.pending.insert(start, escape);
                }
            }
            (Value::Float(number), Type::Float { bits }) if !readings.unload_rounds_floats => {
                let exact = text::print_float(*number, if bits == 32 { 9 } else { 17 });
                self.escaped(options.style.print_number(&exact).as_bytes())?;
            }
            _ => self.escaped(options.style.print(value, ty).as_bytes())?,
        }
        Ok(())
    }

    fn escaped(&mut self, bytes: &[u8]) -> Result<()> {
        let Options { delimiter, escape, cr_in_string, .. } = *self.options;
        let escapes_cr = self.readings.unload_escapes_cr && !cr_in_string;
        for &byte in bytes {
            if byte == delimiter || byte == b'\n' || Some(byte) == escape || (byte == b'\r' && escapes_cr) {
                let needed = || errors::vendor("found delim in a data field, specify escapeChar '\\' option");
                self.pending.push(escape.ok_or_else(needed)?);
            }
            self.pending.push(byte);
        }
        Ok(())
    }

    /// Puts a line end in place of the last delimiter, and sends the full blocks, wherever in a row they end.
    fn end_row(&mut self) -> Result<()> {
        self.pending.pop();
        self.pending.push(b'\n');
        self.send(self.pending.len() / self.block_bytes * self.block_bytes)
    }

    fn send(&mut self, length: usize) -> Result<()> {
        for block in self.pending[..length].chunks(self.block_bytes) {
            self.link.send_bare(Body::new().i32(DATA).counted(block))?;
        }
        self.pending.drain(..length);
        Ok(())
    }

    fn finish(&mut self, failure: Option<&Error>) -> Result<()> {
        self.send(self.pending.len())?;
        let short = |body: Body, text: &str| body.i16(text.len() as i16).bytes(text.as_bytes());
        self.link.send_bare(match failure {
            // The layout is the one that IBM's Python and Go drivers read.
            Some(_) if self.readings.unload_fails_in_band => {
                ["The unload failed", "unload"].into_iter().fold(Body::new().i32(ERROR), short)
            }
            _ => Body::new().i32(DONE),
        })
    }
}
