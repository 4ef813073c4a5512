//! The two ends of a row's path. Each format is written once, against the batch.

use bytes::Bytes;

use crate::{Batch, Rows};

/// Whole records that are yet to be decoded.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    /// The records' bytes.
    pub bytes: &'a [u8],
    /// The number of the first: its line in a file, or its row in a result. Counted from 1.
    pub line: u64,
}

impl<'a> Cursor<'a> {
    /// Records whose first has the number `line`.
    pub fn new(bytes: &'a [u8], line: u64) -> Cursor<'a> {
        Cursor { bytes, line }
    }
}

/// Whole rows of a result, as a server sent them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowChunk {
    /// The rows: about [`TARGET_BYTES`](Self::TARGET_BYTES) of them, or more if one row is.
    pub bytes: Bytes,
    /// The number of the first in its result, counted from 1.
    pub first_row: u64,
    /// How many there are.
    pub rows: u64,
}

impl RowChunk {
    /// Enough to be worth handing to another thread.
    pub const TARGET_BYTES: usize = 256 << 10;

    /// What a decoder reads.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.bytes, self.first_row)
    }
}

/// Reads a source's bytes into batches.
pub trait Decode: Send {
    /// Replaces the batch's content with the next records, at least one and about [`Batch::TARGET_BYTES`] of them,
    /// and moves the cursor past them. A bad record that can be stepped over becomes a reject of the batch.
    fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError>;
}

/// Input after which no further record can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct DecodeError {
    /// The number of the record at fault.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
}

/// Writes checked rows as a target's bytes. It cannot fail, because the check has already refused what does not fit.
pub trait Encode: Send {
    /// Appends each row that was kept.
    fn encode(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>);
}
