//! Reads a stream on a thread of its own, so that a wait for it can end.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Instant;

use crate::unpack::Bytes;

pub(crate) struct Pump {
    /// The end is an empty block, so that a thread that dies cannot pass for it.
    blocks: Receiver<io::Result<Vec<u8>>>,
    block: io::Cursor<Vec<u8>>,
}

impl Pump {
    pub(crate) fn start(mut stream: Bytes) -> io::Result<Pump> {
        let (sender, blocks) = sync_channel(8);
        let mut buffer = vec![0; 64 * 1024];
        std::thread::Builder::new().spawn(move || {
            loop {
                let block = stream.read(&mut buffer).map(|read| buffer[..read].to_vec());
                let is_last = block.as_ref().map_or_else(|error| error.kind() != ErrorKind::Interrupted, Vec::is_empty);
                if sender.send(block).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Pump { blocks, block: io::Cursor::default() })
    }

    /// `None` if nothing has come by the deadline.
    pub(crate) fn read_until(&mut self, deadline: Instant, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            match self.blocks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(block) => self.block = io::Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err(ErrorKind::BrokenPipe.into()),
            }
        }
        self.block.read(buffer).map(Some)
    }
}
