//! The bytes of a load, as they arrive in CopyData messages.

use std::io::{self, BufRead, Read};

use crate::error::{Error, Result};
use crate::fault::{Action, Meter};
use crate::interrupt::Interrupt;
use crate::records::read_error;
use crate::vertica::errors;
use crate::vertica::wire::{self, Fields, Input};

/// Reads one batch at a time: the data ends at EndOfBatchRequest or CopyDone.
pub(super) struct Stream<'a> {
    pub(super) input: &'a mut Input,
    interrupt: &'a Interrupt,
    meter: Meter,
    max_message_bytes: usize,
    left_in_message: usize,
    /// The tag of the message that ended the batch.
    end: Option<u8>,
    /// Whether the client, the connection or a fault has ended the whole load.
    pub(super) is_broken: bool,
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        input: &'a mut Input,
        interrupt: &'a Interrupt,
        fault: Option<Action>,
        max_message_bytes: Option<usize>,
    ) -> Self {
        let max_message_bytes = max_message_bytes.unwrap_or(usize::MAX);
        Self {
            input,
            interrupt,
            meter: Meter::new(fault),
            max_message_bytes,
            left_in_message: 0,
            end: None,
            is_broken: false,
        }
    }

    pub(super) fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.fill_buf().map_err(read_error)?.is_empty())
    }

    /// Whether the client has sent CopyDone, with no data since the last batch.
    pub(super) fn is_done(&mut self) -> Result<bool> {
        Ok(self.is_at_end()? && self.end == Some(b'c'))
    }

    /// Drops what is left of the batch, which must end with the message `tag`, and moves on to the next.
    pub(super) fn finish_batch(&mut self, tag: u8) -> Result<()> {
        io::copy(self, &mut io::sink()).map_err(read_error)?;
        match self.end.take() {
            Some(other) if other != tag => Err(wire::unexpected(other)),
            _ => Ok(()),
        }
    }

    /// Leaves the connection at the start of a message, for when a load fails in the middle of one.
    pub(super) fn abandon(self) -> Result<()> {
        let mut rest = Read::take(&mut self.input.0, self.left_in_message as u64);
        io::copy(&mut rest, &mut io::sink()).map(drop).map_err(|_| Error::Disconnected)
    }

    fn wait_for_data(&mut self) -> Result<()> {
        while self.left_in_message == 0 && self.end.is_none() {
            match self.input.header()? {
                (b'd', length) if length > self.max_message_bytes => {
                    return Err(Error::Protocol(format!("a CopyData message of {length} bytes is too long")));
                }
                (b'd', length) => self.left_in_message = length,
                (tag @ (b'c' | b'j'), 0) => self.end = Some(tag),
                (b'H' | b'S', 0) => {}
                (tag, length) => return Err(interruption(tag, &self.input.body(length)?)),
            }
            self.interrupt.check()?;
        }
        self.meter.strike(self.interrupt)?;
        if self.left_in_message > 0 { self.input.wait() } else { Ok(()) }
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.wait_for_data().inspect_err(|_| self.is_broken = true).map_err(io::Error::other)?;
        Ok(self.input.buffered(self.meter.allow(self.left_in_message)))
    }

    fn consume(&mut self, amount: usize) {
        self.input.0.consume(amount);
        self.left_in_message -= amount;
        self.meter.count(amount);
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// What it means that the client sent this message in place of the one that was due.
pub(super) fn interruption(tag: u8, body: &[u8]) -> Error {
    let mut fields = Fields(body);
    let reason = match tag {
        b'f' => fields.string(),
        // CopyError gives a file, a line and a function before its reason.
        b'e' => fields.string().and(fields.u32()).and(fields.string()).and(fields.string()),
        b'X' => Err(Error::Disconnected),
        _ => Err(wire::unexpected(tag)),
    };
    reason
        .map_or_else(|error| error, |reason| errors::vendor("08000", 2745, format!("COPY from stdin failed: {reason}")))
}
