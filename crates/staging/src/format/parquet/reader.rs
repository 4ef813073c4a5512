//! A file's footer, and its row groups in order.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use bulkwire_core::Column;
use parquet::basic::Repetition;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};

use super::Decoder;
use super::group::{self, Chunk, Spare};
use super::guard::guarded;
use super::meaning::{Habits, Meaning};
use crate::error::at;
use crate::{ByteCount, Error, Input};

const MAX_FOOTER_BYTES: u64 = 64 << 20;
/// So many row groups are decoded at once, if they are stored in no more than so many bytes together.
const MAX_GROUPS_AT_ONCE: usize = 4;
const MAX_BYTES_AT_ONCE: usize = 64 << 20;
/// How far each may get ahead of its turn.
const QUEUED_CHUNKS: usize = 48;

/// An open file.
#[derive(Clone, Debug)]
pub struct Reader {
    input: Input,
    metadata: Arc<ParquetMetaData>,
}

impl Reader {
    /// Reads the footer. A stream is first copied to a temporary file, since the footer comes last.
    pub fn open(input: &Input) -> Result<Reader, Error> {
        const TAIL_BYTES: u64 = 8;
        let input = input.spooled()?;
        let damaged = |reason: &str| damaged(&input, ParquetError::General(reason.into()));
        let end =
            input.bytes().and_then(|bytes| bytes.checked_sub(TAIL_BYTES)).ok_or_else(|| damaged("it is too short"))?;
        let tail = FooterTail::try_from(&input.read_range(end..end + TAIL_BYTES)?[..]);
        let tail = tail.map_err(|_| damaged("it does not end as Parquet does, so it may be cut off"))?;
        let footer_bytes = tail.metadata_length() as u64;
        if tail.is_encrypted_footer() {
            return Err(damaged("it is encrypted"));
        } else if footer_bytes > end.min(MAX_FOOTER_BYTES) {
            return Err(damaged("its footer is over 64 MiB, or larger than the file"));
        }
        let footer = input.read_range(end - footer_bytes..end)?;
        let metadata = guarded(|| ParquetMetaDataReader::decode_metadata(&footer));
        let metadata = metadata.map_err(|error| self::damaged(&input, error))?;
        let rows = metadata.row_groups().iter().try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()));
        if rows != Some(metadata.file_metadata().num_rows()) {
            return Err(damaged("its row groups do not add up to its rows"));
        } else if !metadata.file_metadata().schema().is_group() {
            return Err(damaged("it has no columns"));
        }
        Ok(Reader { input, metadata: Arc::new(metadata) })
    }

    /// How many rows it has.
    pub fn row_count(&self) -> u64 {
        u64::try_from(self.metadata.file_metadata().num_rows()).unwrap_or(0)
    }

    /// The names of its columns, nested ones too.
    pub fn names(&self) -> Vec<String> {
        self.metadata.file_metadata().schema().get_fields().iter().map(|node| node.name().into()).collect()
    }

    /// One of its columns. Fails, naming it, if it is nested or of a type that is not read.
    pub fn column(&self, index: usize) -> Result<Column, Error> {
        let Meaning { name, ty, .. } = self.meaning(index)?;
        let info = self.metadata.file_metadata().schema().get_fields()[index].get_basic_info();
        let nullable = !info.has_repetition() || info.repetition() != Repetition::REQUIRED;
        Ok(Column { nullable, ..Column::new(name, ty) })
    }

    fn meaning(&self, index: usize) -> Result<Meaning, Error> {
        let file = self.metadata.file_metadata();
        let node = &file.schema().get_fields()[index];
        Meaning::of(node, Habits::of(file)).map_err(|reason| {
            at(self.input.name())(std::io::Error::other(format!("column {:?}: {reason}", node.name())))
        })
    }

    /// Starts to read these columns, in this order. The others are never fetched.
    pub fn rows(&self, columns: &[usize], threads: NonZeroUsize, count: ByteCount) -> Result<RowReader, Error> {
        let schema = self.metadata.file_metadata().schema_descr();
        let meanings = columns.iter().map(|index| self.meaning(*index)).collect::<Result<_, _>>()?;
        let roots: Vec<_> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
        let leaves = columns.iter().map(|index| roots.partition_point(|root| root < index)).collect();
        let threads = threads.get().min(MAX_GROUPS_AT_ONCE);
        Ok(RowReader {
            file: self.clone(),
            meanings,
            leaves,
            threads,
            count,
            spare: Spare::default(),
            next_group: 0,
            started: VecDeque::new(),
            row: 1,
        })
    }
}

/// Hands out a file's rows in chunks, while threads decode the row groups ahead. Dropping it ends them.
pub struct RowReader {
    file: Reader,
    meanings: Arc<[Meaning]>,
    leaves: Arc<[usize]>,
    threads: usize,
    count: ByteCount,
    spare: Spare,
    next_group: usize,
    started: VecDeque<Started>,
    row: u64,
}

struct Started {
    stored_bytes: usize,
    /// `None` marks the end, so that a thread that dies cannot pass for a short group.
    chunks: Receiver<Result<Option<Chunk>, ParquetError>>,
}

impl RowReader {
    /// A decoder of the chunks, for one thread.
    pub fn decoder(&self) -> Decoder {
        Decoder::new(self.meanings.clone())
    }

    /// The number of the next row, counted from 1.
    pub fn row(&self) -> u64 {
        self.row
    }

    /// Replaces `chunk` with the next rows, and returns the number of the first. `None` at the end.
    pub fn next_chunk(&mut self, chunk: &mut Vec<u8>) -> Result<Option<u64>, Error> {
        chunk.clear();
        loop {
            self.start_groups()?;
            let Some(first) = self.started.front() else { return self.file.input.check_unchanged().map(|()| None) };
            let received = first
                .chunks
                .recv()
                .unwrap_or_else(|_| Err(ParquetError::General("a thread ended unexpectedly".into())));
            match received.map_err(|error| damaged(&self.file.input, error))? {
                Some((frames, rows)) => {
                    self.spare.give(std::mem::replace(chunk, frames));
                    self.row += rows;
                    return Ok(Some(self.row - rows));
                }
                None => drop(self.started.pop_front()),
            }
        }
    }

    fn start_groups(&mut self) -> Result<(), Error> {
        while self.next_group < self.file.metadata.num_row_groups() && self.started.len() < self.threads {
            let index = self.next_group;
            let stored_bytes = group::stored_bytes(self.file.metadata.row_group(index), &self.leaves);
            let started_bytes: usize = self.started.iter().map(|started| started.stored_bytes).sum();
            if !self.started.is_empty() && started_bytes + stored_bytes > MAX_BYTES_AT_ONCE {
                break;
            }
            let (sender, chunks) = mpsc::sync_channel(QUEUED_CHUNKS);
            let (file, leaves, count, spare) =
                (self.file.clone(), self.leaves.clone(), self.count.clone(), self.spare.clone());
            let read = move || {
                let send = |chunk| sender.send(Ok(Some(chunk))).is_ok();
                let end =
                    guarded(|| group::read(&file.input, file.metadata.row_group(index), &leaves, &count, &spare, send));
                // No one listens once the job has failed.
                let _ = sender.send(end.map(|()| None));
            };
            std::thread::Builder::new()
                .name("bulkwire-parquet".into())
                .spawn(read)
                .map_err(at(self.file.input.name()))?;
            self.started.push_back(Started { stored_bytes, chunks });
            self.next_group += 1;
        }
        Ok(())
    }
}

/// A failure to fetch bytes keeps its own kind, which says whether to try again.
fn damaged(input: &Input, error: ParquetError) -> Error {
    let reason = match error {
        ParquetError::External(cause) => match cause.downcast::<Error>() {
            Ok(ours) => return *ours,
            Err(cause) => cause.to_string(),
        },
        ParquetError::General(reason) | ParquetError::EOF(reason) | ParquetError::NYI(reason) => reason,
        other => other.to_string(),
    };
    Error::NotParquet { name: input.name().into(), reason }
}
