//! Message framing: a tag byte, a big-endian length that counts itself, and the body.

use crate::error::Result;
pub(super) use crate::wire::{Body, Fields, Input, Output, read_untagged, unexpected};
use crate::wire::{read_array, read_length};

impl Input {
    /// The next message's tag, and the length of its body.
    pub(super) fn header(&mut self) -> Result<(u8, usize)> {
        let [tag] = read_array(&mut self.0)?;
        Ok((tag, read_length(&mut self.0)?))
    }

    pub(super) fn message(&mut self) -> Result<(u8, Vec<u8>)> {
        let (tag, length) = self.header()?;
        Ok((tag, self.body(length)?))
    }
}

impl Output {
    pub(super) fn send(&mut self, tag: u8, Body(body): Body) -> Result<()> {
        self.write(&[tag])?;
        self.write(&(body.len() as u32 + 4).to_be_bytes())?;
        self.write(&body)
    }

    pub(super) fn send_now(&mut self, tag: u8, body: Body) -> Result<()> {
        self.send(tag, body)?;
        self.flush()
    }

    pub(super) fn send_status(&mut self, name: &str, value: &str) -> Result<()> {
        self.send(b'S', Body::new().string(name).string(value))
    }
}
