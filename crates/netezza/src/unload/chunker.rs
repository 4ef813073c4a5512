//! Cutting an unload's blocks, which end anywhere, into chunks of whole rows.

use bulkwire_transport::ProtocolError;
use bytes::BytesMut;

use crate::RowChunk;
use crate::external::{DIALECT, MAX_ROW_TEXT_BYTES, escapes_next};

/// Gathers an unload's data into numbered chunks of whole rows, in bounded memory. It does no I/O.
#[derive(Debug, Default)]
pub struct UnloadChunker {
    pending: BytesMut,
    rows: u64,
}

impl UnloadChunker {
    /// Takes the next data, and returns a chunk once there is enough for one.
    pub fn push(&mut self, data: &[u8]) -> Result<Option<RowChunk>, ProtocolError> {
        self.pending.extend_from_slice(data);
        let chunk = if self.pending.len() >= RowChunk::TARGET_BYTES { self.cut() } else { None };
        if self.pending.len() > MAX_ROW_TEXT_BYTES {
            return Err(ProtocolError::new("it unloads a row longer than any that a table holds"));
        }
        Ok(chunk)
    }

    /// Returns the last chunk. Fails if the data ends in the middle of a row.
    pub fn finish(&mut self) -> Result<Option<RowChunk>, ProtocolError> {
        let chunk = self.cut();
        if self.pending.is_empty() { Ok(chunk) } else { Err(ProtocolError::new("its unload ends inside a row")) }
    }

    /// How many rows the chunks so far hold.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    fn cut(&mut self) -> Option<RowChunk> {
        let cut = Some(DIALECT.cut(&self.pending)).filter(|cut| cut.bytes > 0)?;
        let bytes = self.pending.split_to(cut.bytes).freeze();
        let in_values = memchr::memmem::find_iter(&bytes, b"\\\n").filter(|at| escapes_next(&bytes[..=*at])).count();
        let (first_row, rows) = (self.rows + 1, cut.lines - in_values as u64);
        self.rows += rows;
        Some(RowChunk { bytes, first_row, rows })
    }
}
