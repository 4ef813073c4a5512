//! Turning the records of a COPY into rows and rejects.

use std::io::{BufRead, BufReader};

use flate2::bufread::{GzDecoder, MultiGzDecoder};

use super::delimited::Delimited;
use super::grammar::{Copy, Parser};
use super::layout::Field;
use super::native::Native;
use super::rejects::{Reject, Rejects};
use super::stream::Stream;
use crate::config::Config;
use crate::db::Loader;
use crate::error::{Error, Result};
use crate::records::corrupt;
use crate::value::Value;
use crate::vertica::dialect::LoadCounts;
use crate::vertica::errors;
use crate::vertica::wire::Output;

const INFLATE_BUFFER_BYTES: usize = 128 * 1024;

pub(super) struct Load<'a> {
    pub(super) copy: &'a Copy,
    pub(super) config: &'a Config,
    pub(super) fields: &'a [Field],
    pub(super) loader: Loader,
    pub(super) rejects: Rejects,
    pub(super) output: &'a mut Output,
    pub(super) reject_every: Option<u64>,
    pub(super) counts: LoadCounts,
    pub(super) batch: Batch,
}

#[derive(Default)]
pub(super) struct Batch {
    number: i64,
    source: String,
    records: u64,
    earlier_records: u64,
}

impl Load<'_> {
    /// Reads one batch or file to its end.
    pub(super) fn read(&mut self, stream: &mut Stream<'_>, source: &str) -> Result<()> {
        let Batch { number, records, earlier_records, .. } = self.batch;
        self.batch = Batch {
            number: number + 1,
            source: source.to_owned(),
            records: 0,
            earlier_records: earlier_records + records,
        };
        match (self.copy.gzip, self.copy.parser) {
            (false, _) => self.read_records(stream),
            (true, Parser::Delimited) => {
                self.read_records(&mut BufReader::with_capacity(INFLATE_BUFFER_BYTES, MultiGzDecoder::new(stream)))
            }
            (true, _) => {
                self.read_records(&mut BufReader::with_capacity(INFLATE_BUFFER_BYTES, GzDecoder::new(&mut *stream)))?;
                if stream.is_at_end()? {
                    Ok(())
                } else {
                    Err(corrupt("the native parsers take no concatenated gzip members"))
                }
            }
        }
    }

    fn read_records(&mut self, input: &mut dyn BufRead) -> Result<()> {
        let Self { copy, fields, config: Config { readings, .. }, .. } = *self;
        if copy.parser == Parser::Delimited {
            let parser = Delimited { fields, options: &copy.options, readings };
            parser.for_each_record(input, |record| self.take(record, || parser.values(record)))
        } else {
            let parser = Native::open(input, fields, copy.parser, readings)?;
            parser.for_each_record(input, |record| self.take(record, || parser.values(record)))
        }
    }

    #[inline]
    fn take(&mut self, record: &[u8], parse: impl FnOnce() -> Result<Vec<Value>, String>) -> Result<()> {
        self.batch.records += 1;
        if self.batch.records <= self.copy.options.skip {
            return Ok(());
        }
        if self
            .reject_every
            .is_some_and(|every| (self.counts.accepted + self.counts.rejected + 1).is_multiple_of(every))
        {
            return self.reject(record, "Rejected by a fault injected into the sandbox");
        }
        if !self.config.count_only {
            match parse().and_then(|values| self.check_nulls(values)) {
                Ok(values) => self.loader.push(&values)?,
                Err(reason) => return self.reject(record, &reason),
            }
        }
        self.counts.accepted += 1;
        Ok(())
    }

    /// Under the other reading the NULL is passed on, and the table refuses it.
    fn check_nulls(&self, values: Vec<Value>) -> Result<Vec<Value>, String> {
        let missing =
            self.fields.iter().zip(&values).find(|(field, value)| !field.column.nullable && **value == Value::Null);
        match missing.filter(|_| !self.config.readings.null_in_not_null_aborts) {
            Some((field, _)) => Err(format!("NULL value for NOT NULL {}", field.place())),
            None => Ok(values),
        }
    }

    fn reject(&mut self, record: &[u8], reason: &str) -> Result<()> {
        let (Batch { number, source, records, earlier_records }, readings) = (&self.batch, &self.config.readings);
        let record_number = records + if readings.numbering_restarts_each_batch { 0 } else { *earlier_records };
        let reject = Reject { source, batch: number - 1, record_number, record, reason };
        if self.copy.options.abort_on_error {
            return Err(errors::vendor("22V04", 2035, reject.message()));
        }
        self.counts.rejected += 1;
        let tolerated = |limit: u64| limit - u64::from(readings.rejectmax_fails_at_limit);
        // REJECTMAX 0 sets no limit.
        if self.copy.options.reject_max.is_some_and(|limit| limit > 0 && self.counts.rejected > tolerated(limit)) {
            return Err(too_many_rejects(self.counts.rejected));
        }
        self.rejects.add(&reject, self.output)
    }
}

fn too_many_rejects(count: u64) -> Error {
    errors::vendor("22V04", 7293, format!("COPY: [{count}] records have been rejected"))
}
