//! The rows on their way: from the threads, past the reject limit, to each stream that asks for more.

use std::ops::Range;

use async_trait::async_trait;
use bulkwire_core::{Batch, Column, Encode, Length, Limits, Type};
use bulkwire_staging::{CompressedStream, Compression, Compressor};

use crate::books::Books;
use crate::control::lock;
use crate::convert::{Converter, Encoded, SpareBuffers, extend_runs};
use crate::database::Feed;
use crate::error::Result;
use crate::pipeline::{Budget, Pipeline};
use crate::source::Chunks;
use crate::{Control, Error, Options};

/// How rows are to be written for a target.
pub(crate) struct Encoding<'a> {
    pub(crate) encoder: &'a dyn Fn() -> Box<dyn Encode>,
    pub(crate) columns: &'a [Column],
    pub(crate) limits: Limits,
    pub(crate) with_ordinals: bool,
    pub(crate) compression: Option<(Compression, u32)>,
}

pub(crate) struct Transfer<'a> {
    pipeline: tokio::sync::Mutex<Pipeline<Encoded>>,
    compression: Option<(Compression, u32)>,
    spare: SpareBuffers,
    books: &'a Books,
    control: &'a Control,
}

impl<'a> Transfer<'a> {
    pub(crate) fn start(
        chunks: Box<dyn Chunks>,
        encoding: Encoding<'_>,
        options: &Options,
        books: &'a Books,
        control: &'a Control,
    ) -> Result<Transfer<'a>> {
        let spare = SpareBuffers::default();
        let pipeline = Pipeline::start(chunks, Budget::new(options, growth(encoding.columns)), || {
            Ok(Converter {
                encoder: (encoding.encoder)(),
                compressor: encoding.compression.map(compressor).transpose()?,
                limits: encoding.limits.clone(),
                with_ordinals: encoding.with_ordinals,
                max_rejects: options.max_rejects.rows(),
                spare: spare.clone(),
                batch: Batch::default(),
                tools: None,
            })
        })?;
        Ok(Transfer { pipeline: pipeline.into(), compression: encoding.compression, spare, books, control })
    }

    /// A stream of its own that starts with `header`, and takes chunks as fast as it can send them.
    pub(crate) fn stream(&self, mut header: Vec<u8>) -> Result<Stream<'_>> {
        let mut compressed = None;
        if let Some(compression) = self.compression {
            let (mut stream, start) = CompressedStream::start(compression.0);
            stream.add(&compressor(compression)?.compress(&mut header).map_err(Error::data)?);
            (header, compressed) = ([start, header].concat(), Some(stream));
        }
        Ok(Stream { transfer: self, header, compressed, current: Vec::new(), sent: Vec::new() })
    }

    async fn next(&self) -> Result<Option<Encoded>> {
        let Some(mut encoded) = self.pipeline.lock().await.next().await? else { return Ok(None) };
        let (sent, rejected) = (encoded.row_count(), encoded.rejects.len() as u64);
        self.control.add_rows(sent + rejected);
        let mut tally = lock(&self.books.tally);
        tally.sent += sent;
        tally.skipped += encoded.skipped;
        tally.adjustments += encoded.adjustments;
        let mut rejects = lock(&self.books.rejects);
        for reject in encoded.rejects.drain(..) {
            tally.rejected_by_us += 1;
            rejects.add(reject)?;
        }
        Ok(Some(encoded))
    }
}

fn compressor((format, level): (Compression, u32)) -> Result<Compressor> {
    Compressor::new(format, level).map_err(Error::data)
}

/// How many times its size a chunk may take up once encoded. Only padding and long decimals can make that large,
/// since a field of one byte then becomes thousands.
fn growth(columns: &[Column]) -> usize {
    let fixed_bytes = |column: &Column| match column.ty {
        Type::Text { length: Length::Bytes(bytes), padded: true, .. }
        | Type::Binary { max_bytes: Some(bytes), padded: true } => bytes as usize,
        Type::Decimal { precision, .. } => usize::from(precision),
        _ => 0,
    };
    (columns.iter().map(fixed_bytes).sum::<usize>() / (8 * columns.len().max(1))).max(2)
}

pub(crate) struct Stream<'a> {
    transfer: &'a Transfer<'a>,
    header: Vec<u8>,
    compressed: Option<CompressedStream>,
    current: Vec<u8>,
    /// The ordinals of the rows sent, for as long as they make few enough runs.
    sent: Vec<Range<u64>>,
}

impl Stream<'_> {
    /// The next bytes, or `None` at the end. Cancel-safe.
    pub(crate) async fn take(&mut self) -> Result<Option<Vec<u8>>> {
        const MAX_RUNS: usize = 1 << 16;
        if !self.header.is_empty() {
            return Ok(Some(std::mem::take(&mut self.header)));
        }
        while let Some(encoded) = self.transfer.next().await? {
            if self.sent.len() < MAX_RUNS {
                encoded.rows.into_iter().for_each(|run| extend_runs(&mut self.sent, run));
            }
            if let (Some(stream), Some(block)) = (&mut self.compressed, &encoded.block) {
                stream.add(block);
            }
            if !encoded.bytes.is_empty() {
                return Ok(Some(encoded.bytes));
            }
        }
        Ok(self.compressed.take().map(CompressedStream::finish).filter(|end| !end.is_empty()))
    }

    pub(crate) fn give_back(&self, buffer: Vec<u8>) {
        self.transfer.spare.give(buffer);
    }

    /// The ordinal of the row that this stream sent as its `number`th, counted from 1.
    pub(crate) fn ordinal_of(&self, number: u64) -> Option<u64> {
        self.sent.iter().cloned().flatten().nth(usize::try_from(number.checked_sub(1)?).ok()?)
    }
}

#[async_trait]
impl Feed for Stream<'_> {
    async fn next(&mut self) -> Result<Option<&[u8]>> {
        self.transfer.spare.give(std::mem::take(&mut self.current));
        let Some(bytes) = self.take().await? else { return Ok(None) };
        self.current = bytes;
        Ok(Some(&self.current))
    }
}
