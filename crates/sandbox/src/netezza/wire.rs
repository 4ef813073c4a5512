//! Message framing: a tag byte, the number of the query being answered, the length of the body alone, and the body.

use std::io::{BufRead, Read};

use crate::error::{Error, Result};
use crate::wire::{Body, Input, MAX_MESSAGE_BYTES, Output, read_array, unexpected};

/// Both directions of a session.
pub(super) struct Link {
    pub(super) input: Input,
    pub(super) output: Output,
    command_number: i32,
}

impl Link {
    pub(super) fn new(output: Output) -> Self {
        Self { input: Input::new(output.socket.clone()), output, command_number: 0 }
    }

    /// Waits for the next query, which has no length before it.
    pub(super) fn query(&mut self) -> Result<Vec<u8>> {
        // An error between queries belongs to the session.
        self.command_number = 0;
        match read_array(&mut self.input.0)? {
            [b'P' | b'Q'] => self.command_number = self.i32()?,
            [b'X'] => return Err(Error::Disconnected),
            [tag] => return Err(unexpected(tag)),
        }
        let mut sql = Vec::new();
        let read = self.input.0.by_ref().take(MAX_MESSAGE_BYTES as u64).read_until(0, &mut sql);
        if read.is_ok() && sql.pop() == Some(0) { Ok(sql) } else { Err(Error::Disconnected) }
    }

    pub(super) fn i32(&mut self) -> Result<i32> {
        read_array(&mut self.input.0).map(i32::from_be_bytes)
    }

    pub(super) fn send(&mut self, tag: u8, body: Body) -> Result<()> {
        self.send_as(tag, body.0.len(), body)
    }

    /// Sends a message whose length does not cover all that follows.
    pub(super) fn send_as(&mut self, tag: u8, length: usize, body: Body) -> Result<()> {
        self.send_bare(Body::new().bytes(&[tag]).i32(self.command_number).i32(length as i32))?;
        self.send_bare(body)
    }

    pub(super) fn send_bare(&mut self, body: Body) -> Result<()> {
        self.output.write(&body.0)
    }

    pub(super) fn notice(&mut self, text: &str) -> Result<()> {
        self.send(b'N', Body::new().string(&format!("NOTICE:  {text}\n")))
    }

    pub(super) fn ready(&mut self) -> Result<()> {
        self.send(b'Z', Body::new())?;
        self.output.flush()
    }
}
