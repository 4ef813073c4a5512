//! Where rejected rows go: to the client as WriteFile messages, or into a table.

use std::io::{Read, Seek, Write};

use sqlparser::ast::{Expr, Ident};
use tempfile::SpooledTempFile;

use super::grammar::Options;
use crate::db::{Column, Loader, Lock, Session};
use crate::error::{Error, Result};
use crate::sql::Name;
use crate::value::{Layout, Type, Value};
use crate::vertica::dialect::{LoadCounts, Vertica};
use crate::vertica::system;
use crate::vertica::wire::{Body, Output};

/// The most that a real server puts in one WriteFile message, whether or not that splits a line.
const PIECE_BYTES: u64 = 8192;
const HELD_IN_MEMORY_BYTES: usize = 1 << 20;

/// A file on the client. The server only ever echoes its name.
struct ClientFile {
    name: String,
    unsent: SpooledTempFile,
    unsent_bytes: u64,
}

impl ClientFile {
    fn new(name: String) -> Self {
        Self { name, unsent: SpooledTempFile::new(HELD_IN_MEMORY_BYTES), unsent_bytes: 0 }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.unsent_bytes += bytes.len() as u64;
        self.unsent.write_all(bytes).map_err(Error::storage)
    }

    fn send(&mut self, output: &mut Output) -> Result<()> {
        let Self { name, mut unsent, unsent_bytes } = std::mem::replace(self, Self::new(self.name.clone()));
        unsent.rewind().map_err(Error::storage)?;
        for _ in 0..unsent_bytes.div_ceil(PIECE_BYTES) {
            let mut piece = Vec::new();
            Read::take(&mut unsent, PIECE_BYTES).read_to_end(&mut piece).map_err(Error::storage)?;
            output.send(b'O', Body::new().string(&name).counted(&piece))?;
        }
        output.flush()
    }
}

pub(super) struct Reject<'a> {
    pub(super) source: &'a str,
    pub(super) batch: i64,
    pub(super) record_number: u64,
    pub(super) record: &'a [u8],
    pub(super) reason: &'a str,
}

impl Reject<'_> {
    pub(super) fn message(&self) -> String {
        format!("COPY: Input record {} has been rejected ({})", self.record_number, self.reason)
    }
}

pub(super) struct Rejects {
    data: Option<ClientFile>,
    exceptions: Option<ClientFile>,
    numbers: Option<ClientFile>,
    table: Option<Loader>,
    session_id: String,
    sent_during_upload: bool,
    count: u64,
}

impl Rejects {
    pub(super) fn new(options: &Options, session: &mut Session, vertica: &Vertica) -> Result<Self> {
        let readings = &vertica.server.config.readings;
        let suffix = if readings.reject_names_gain_suffix { ".1" } else { "" };
        let file = |name: &Option<String>| name.as_ref().map(|name| ClientFile::new(format!("{name}{suffix}")));
        Ok(Self {
            data: file(&options.rejected_data),
            exceptions: file(&options.exceptions),
            numbers: options.return_rejected.then(|| ClientFile::new(String::new())),
            table: options
                .rejects_table
                .as_ref()
                .map(|name| open_table(name, options.no_commit, session))
                .transpose()?,
            session_id: system::session_id(&vertica.client),
            sent_during_upload: readings.rejects_sent_during_upload,
            count: 0,
        })
    }

    pub(super) fn add(&mut self, reject: &Reject<'_>, output: &mut Output) -> Result<()> {
        self.count += 1;
        if let Some(file) = &mut self.exceptions {
            let data_name = self.data.as_ref().map_or("the rejected data", |data| &data.name);
            let pointer = format!("Please see {data_name}, record {} for the rejected record", self.count);
            file.append(format!("{}.  {pointer}.\n", reject.message()).as_bytes())?;
        }
        if let Some(file) = &mut self.data {
            file.append(&[reject.record, b"\n"].concat())?;
        }
        if let Some(file) = &mut self.numbers {
            file.append(&reject.record_number.to_le_bytes())?;
        }
        if let Some(table) = &self.table {
            table.push(&[
                Value::text(system::node_name(0)),
                Value::text(reject.source),
                Value::text(&self.session_id),
                Value::Null,
                Value::Null,
                Value::Int(reject.batch),
                Value::Int(reject.record_number.cast_signed()),
                Value::Bytes(reject.record.to_vec()),
                Value::Int(reject.record.len() as i64),
                Value::text(reject.reason),
            ])?;
        }
        if self.sent_during_upload { self.send(PIECE_BYTES, output) } else { Ok(()) }
    }

    pub(super) fn finish_batch(
        &mut self,
        LoadCounts { accepted, rejected }: LoadCounts,
        output: &mut Output,
    ) -> Result<()> {
        if let Some(file) = self.exceptions.as_mut().filter(|_| rejected > 0) {
            file.append(format!("COPY: Loaded {accepted} rows, rejected {rejected} rows.\n").as_bytes())?;
        }
        self.send(1, output)
    }

    fn send(&mut self, at_least_bytes: u64, output: &mut Output) -> Result<()> {
        let files = [&mut self.data, &mut self.exceptions, &mut self.numbers].into_iter().flatten();
        files.filter(|file| file.unsent_bytes >= at_least_bytes).try_for_each(|file| file.send(output))
    }
}

fn open_table(name: &Name, temporary: bool, session: &mut Session) -> Result<Loader> {
    let (text, long_text) =
        (Type::varchar(65_000), Type::Text { length: 32_000_000, layout: Layout::Long, national: false });
    let columns = [
        ("node_name", text),
        ("file_name", text),
        ("session_id", text),
        ("transaction_id", Type::BIGINT),
        ("statement_id", Type::BIGINT),
        ("batch_number", Type::BIGINT),
        ("row_number", Type::BIGINT),
        ("rejected_data", long_text),
        ("rejected_data_orig_length", Type::BIGINT),
        ("rejected_reason", long_text),
    ];
    let (names, columns) = (columns.map(|(name, _)| name.to_owned()), columns.map(|(name, ty)| Column::new(name, ty)));
    if session.find(name).is_err() {
        session.create_plain_table(name, columns.to_vec(), temporary)?;
    }
    let table = session.lock(name, Lock::Insert)?;
    let targets = session.targets(&table, Some(&names))?;
    session.loader(&table, &columns, &targets, &names.map(|name| Expr::Identifier(Ident::new(name))))
}
