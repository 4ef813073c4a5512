//! Reads a file as a run of ranges, several at a time.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};

use super::Task;

/// A reader that wants only the header should not pay for much more.
const FIRST_PIECE_BYTES: u64 = 1 << 20;
const PIECE_BYTES: u64 = 8 << 20;
const PIECES_AHEAD: usize = 4;

/// Each range is a request of its own, so a reader may pause for hours with no connection to keep alive.
pub(crate) struct Download<F> {
    fetch: F,
    unasked: Range<u64>,
    asked: VecDeque<(u64, Task<Bytes>)>,
    pieces_taken: usize,
    piece: Bytes,
    has_failed: bool,
}

impl<F: Fn(Range<u64>) -> Task<Bytes>> Download<F> {
    pub(crate) fn new(range: Range<u64>, fetch: F) -> Download<F> {
        let (asked, piece) = Default::default();
        Download { fetch, unasked: range, asked, pieces_taken: 0, piece, has_failed: false }
    }

    /// All of it, for a caller that is known to want all.
    pub(crate) fn whole(mut self) -> io::Result<Bytes> {
        let length = (self.unasked.end - self.unasked.start) as usize;
        self.pieces_taken = PIECES_AHEAD;
        self.piece = self.next_piece()?;
        if self.piece.len() == length {
            return Ok(self.piece);
        }
        let mut bytes = Vec::with_capacity(length);
        self.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// Empty at the end.
    fn next_piece(&mut self) -> io::Result<Bytes> {
        if self.has_failed {
            return Err(io::Error::other("an earlier read failed"));
        }
        while self.asked.len() < PIECES_AHEAD.min(self.pieces_taken + 1) && !self.unasked.is_empty() {
            let most = if self.pieces_taken == 0 { FIRST_PIECE_BYTES } else { PIECE_BYTES };
            let range = self.unasked.start..self.unasked.end.min(self.unasked.start + most);
            self.unasked.start = range.end;
            self.asked.push_back((range.end - range.start, (self.fetch)(range)));
        }
        let Some((length, task)) = self.asked.pop_front() else { return Ok(Bytes::new()) };
        self.pieces_taken += 1;
        let piece = task.wait().and_then(|piece| match piece.len() as u64 {
            sent if sent == length => Ok(piece),
            sent => Err(io::Error::other(format!("the store sent {sent} bytes where {length} were asked for"))),
        });
        self.has_failed = piece.is_err();
        piece
    }
}

impl<F: Fn(Range<u64>) -> Task<Bytes>> Read for Download<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.is_empty() {
            self.piece = self.next_piece()?;
        }
        (&mut self.piece).reader().read(buffer)
    }
}
