//! Reads one stretch of a file forwards, in few requests and little memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::{ByteCount, Input};

/// The pages of one column of a row group. Clones share what has been fetched.
#[derive(Clone)]
pub(super) struct Window(Arc<Shared>);

struct Shared {
    input: Input,
    range: Range<u64>,
    read_ahead_bytes: usize,
    count: ByteCount,
    /// Where the bytes that were last fetched start, and those bytes.
    held: Mutex<(u64, Bytes)>,
}

impl Window {
    pub(super) fn new(input: Input, range: Range<u64>, read_ahead_bytes: usize, count: ByteCount) -> Window {
        let held = Mutex::new((range.start, Bytes::new()));
        Window(Arc::new(Shared { input, range, read_ahead_bytes, count, held }))
    }

    /// At least `len` bytes from `start` on.
    fn at_least(&self, start: u64, len: usize) -> Result<Bytes> {
        let Shared { input, range, read_ahead_bytes, count, held } = &*self.0;
        let end = start.saturating_add(len as u64);
        if start < range.start || end > range.end {
            return Err(ParquetError::EOF("a page lies outside its column".into()));
        }
        let mut held = held.lock().unwrap_or_else(PoisonError::into_inner);
        let held_end = held.0 + held.1.len() as u64;
        if start < held.0 || end > held_end {
            let end = range.end.min(end + *read_ahead_bytes as u64);
            *held = (start, input.read_range(start..end).map_err(|error| ParquetError::External(error.into()))?);
            count.add(end.saturating_sub(held_end));
        }
        Ok(held.1.slice((start - held.0) as usize..))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.0.range.end
    }
}

impl ChunkReader for Window {
    type T = Onwards;

    fn get_read(&self, start: u64) -> Result<Onwards> {
        Ok(Onwards { ready: self.at_least(start, 1)?, window: self.clone(), at: start })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        Ok(self.at_least(start, len)?.slice(..len))
    }
}

/// A window from some offset on.
pub(super) struct Onwards {
    window: Window,
    at: u64,
    ready: Bytes,
}

impl Read for Onwards {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() && self.at < self.window.len() {
            self.ready = self.window.at_least(self.at, 1).map_err(io::Error::other)?;
        }
        let len = buffer.len().min(self.ready.len());
        self.ready.copy_to_slice(&mut buffer[..len]);
        self.at += len as u64;
        Ok(len)
    }
}
