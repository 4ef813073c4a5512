//! The bytes of a load, as they arrive in blocks.

use std::io::{self, BufRead, Read};

use super::{DATA, DONE, ERROR};
use crate::error::{Error, Result};
use crate::fault::Meter;
use crate::interrupt::Interrupt;
use crate::netezza::errors;
use crate::netezza::wire::Link;

/// How far the client's frames have been read.
pub(super) struct Blocks {
    max_bytes: usize,
    abort_ends_session: bool,
    left_in_block: usize,
    pub(super) has_ended: bool,
}

impl Blocks {
    pub(super) fn new(max_bytes: u32, abort_ends_session: bool) -> Self {
        Self { max_bytes: max_bytes as usize, abort_ends_session, left_in_block: 0, has_ended: false }
    }

    /// Drops the rest of the data.
    pub(super) fn drain(&mut self, link: &mut Link) -> Result<()> {
        while !self.has_ended {
            let mut rest = Read::take(&mut link.input.0, self.left_in_block as u64);
            io::copy(&mut rest, &mut io::sink()).map_err(|_| Error::Disconnected)?;
            self.next_frame(link).or_else(|error| if errors::ends_session(&error) { Err(error) } else { Ok(()) })?;
        }
        Ok(())
    }

    fn next_frame(&mut self, link: &mut Link) -> Result<()> {
        self.left_in_block = 0;
        match link.i32()? {
            DATA => self.left_in_block = self.length(link)?,
            DONE => self.has_ended = true,
            // The layout is that of IBM's C client: a code, a message, and the name of what failed.
            ERROR => {
                self.has_ended = true;
                let _code = link.i32()?;
                let mut text = || self.length(link).and_then(|length| link.input.body(length));
                let (message, _object) = (text()?, text()?);
                let reason = format!("the client aborted the load: {}", String::from_utf8_lossy(&message));
                return Err(if self.abort_ends_session { Error::Protocol(reason) } else { Error::Unreadable(reason) });
            }
            status => return Err(Error::Protocol(format!("a load has no status {status}"))),
        }
        Ok(())
    }

    fn length(&self, link: &mut Link) -> Result<usize> {
        let length = link.i32()?;
        let allowed = usize::try_from(length).ok().filter(|&length| length <= self.max_bytes || self.has_ended);
        allowed
            .ok_or_else(|| Error::Protocol(format!("a block of {length} bytes is not within 0 to {}", self.max_bytes)))
    }
}

pub(super) struct Stream<'a> {
    pub(super) link: &'a mut Link,
    pub(super) blocks: &'a mut Blocks,
    pub(super) meter: Meter,
    pub(super) interrupt: &'a Interrupt,
}

impl Stream<'_> {
    fn wait_for_data(&mut self) -> Result<()> {
        while self.blocks.left_in_block == 0 && !self.blocks.has_ended {
            self.blocks.next_frame(self.link)?;
            self.interrupt.check()?;
        }
        self.meter.strike(self.interrupt)?;
        if self.blocks.left_in_block > 0 { self.link.input.wait() } else { Ok(()) }
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.wait_for_data().map_err(io::Error::other)?;
        Ok(self.link.input.buffered(self.meter.allow(self.blocks.left_in_block)))
    }

    fn consume(&mut self, amount: usize) {
        self.link.input.0.consume(amount);
        self.blocks.left_in_block -= amount;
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
