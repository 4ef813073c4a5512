//! COPY, and its three flows of messages: STDIN, LOCAL STDIN and LOCAL files.

mod delimited;
mod grammar;
mod layout;
mod load;
mod native;
mod rejects;
mod stream;

use grammar::{Copy, Parser, Source};
use layout::Layout;
use load::{Batch, Load};
use rejects::Rejects;
use stream::Stream;

use super::connection::Connection;
use super::dialect::LoadCounts;
use super::results::{Format, Results};
use super::wire::{Body, Fields};
use crate::db::{Column, Lock, Sink};
use crate::error::{Error, Result};
use crate::fault::Action;
use crate::lock;
use crate::sql::Reader;
use crate::value::{Type, Value};

fn count_columns() -> [Column; 1] {
    [Column::new("Rows Loaded", Type::BIGINT)]
}

impl Connection<'_> {
    pub(super) fn copy(&mut self, sql: &mut Reader) -> Result<()> {
        let copy = Copy::read(sql)?;
        let is_local = copy.source != Source::Stdin;
        if is_local && copy.parser == Parser::Native && !self.vertica.server.config.readings.native_with_local {
            return Err(Error::unsupported("NATIVE with COPY LOCAL, since real servers may not"));
        }
        let (counts, is_temporary) = self.in_transaction(|connection| connection.load(&copy))?;
        // The trap: COPY commits the whole transaction, whatever autocommit says.
        if !copy.options.no_commit && !is_temporary {
            self.commit()?;
        }
        *lock(&self.vertica.last_load) = counts;
        if is_local {
            self.results().row(&[Value::Int(counts.accepted.cast_signed())], &count_columns())
        } else {
            Ok(())
        }
    }

    /// Gives the counts, and whether the table is temporary.
    fn load(&mut self, copy: &Copy) -> Result<(LoadCounts, bool)> {
        let Self { session, input, output, vertica, format, fault, .. } = self;
        let config = &vertica.server.config;
        session.statement(|session| {
            let table = session.lock(&copy.table, Lock::Insert)?;
            let Layout { fields, targets, values } = Layout::new(copy, &table, session)?;
            let columns: Vec<_> = fields.iter().map(|field| field.column.clone()).collect();
            let mut load = Load {
                copy,
                config,
                fields: &fields,
                loader: session.loader(&table, &columns, &targets, &values)?,
                rejects: Rejects::new(&copy.options, session, vertica)?,
                output,
                reject_every: if let Some(Action::RejectEvery(every)) = *fault { Some(every) } else { None },
                counts: LoadCounts::default(),
                batch: Batch::default(),
            };
            let mut stream = Stream::new(input, &vertica.client.interrupt, *fault, config.readings.max_copy_data_bytes);
            match load.converse(&mut stream, *format) {
                Err(error @ (Error::Disconnected | Error::Protocol(_))) => return Err(error),
                result => stream.abandon().and(result)?,
            }
            session.finish_writing(&table, if config.count_only { load.counts.accepted } else { 0 })?;
            Ok((load.counts, table.owner.is_some()))
        })
    }
}

impl Load<'_> {
    fn converse(&mut self, stream: &mut Stream<'_>, format: Format) -> Result<()> {
        match &self.copy.source {
            Source::Stdin => {
                self.invite_data()?;
                self.read(stream, "STDIN")?;
                stream.finish_batch(b'c')
            }
            Source::LocalStdin => {
                self.verify_files(stream, &[], format)?;
                self.invite_data()?;
                let mut outcome = Ok(());
                while !stream.is_done()? {
                    outcome = self.local_batch(stream, "STDIN", outcome)?;
                }
                outcome
            }
            Source::LocalFiles(patterns) => {
                for path in self.verify_files(stream, patterns, format)? {
                    self.output.send_now(b'H', Body::new().string(&path))?;
                    self.local_batch(stream, &path, Ok(()))??;
                }
                self.output.send(b'c', Body::new())
            }
        }
    }

    fn invite_data(&mut self) -> Result<()> {
        // A real server sends settings here too, and clients must expect them.
        self.output.send_status("standard_conforming_strings", "on")?;
        self.output.send_now(b'G', Body::new().bytes(&[0]).i16(0))
    }

    /// Reads and acknowledges one batch. The inner result is the load's outcome so far: a failure is not reported
    /// until after the acknowledgement, so that this does not mean success.
    fn local_batch(&mut self, stream: &mut Stream<'_>, source: &str, so_far: Result<()>) -> Result<Result<()>> {
        let outcome = so_far.and_then(|()| self.read(stream, source));
        if outcome.is_err() && (stream.is_broken || self.config.readings.error_before_end_of_batch) {
            return outcome.map(Ok);
        }
        stream.finish_batch(b'j')?;
        if outcome.is_ok() {
            self.rejects.finish_batch(self.counts, self.output)?;
        }
        self.output.send_now(b'J', Body::new()).map(|()| outcome)
    }

    /// Asks the client which files the patterns stand for.
    fn verify_files(&mut self, stream: &mut Stream<'_>, patterns: &[String], format: Format) -> Result<Vec<String>> {
        Results(self.output, format).columns(&count_columns())?;
        let reject_files =
            [&self.copy.options.rejected_data, &self.copy.options.exceptions].map(|name| name.as_deref().unwrap_or(""));
        let names = patterns.iter().map(String::as_str).chain(reject_files);
        self.output.send_now(b'F', names.fold(Body::new().i16(patterns.len() as i16), Body::string))?;
        let (tag, reply) = stream.input.message()?;
        if tag != b'F' {
            return Err(stream::interruption(tag, &reply));
        }
        let mut fields = Fields(&reply);
        let count = if format.protocol_minor >= 15 { fields.u32()? } else { fields.u16()?.into() };
        let file = |_| fields.string().and_then(|path| fields.bytes(8).map(|_size| path.to_owned()));
        let paths = (0..count).map(file).collect::<Result<Vec<_>>>()?;
        fields.end()?;
        if paths.is_empty() == patterns.is_empty() {
            Ok(paths)
        } else {
            Err(Error::Protocol("No data files to load".to_owned()))
        }
    }
}
