//! The bytes of messages, without any one protocol's framing. Numbers are big-endian.

use std::io::{BufRead, BufReader, Read, Write};

use crate::error::{Error, Result};
use crate::socket::Socket;

/// Large enough that a load makes few system calls, and small enough to stay in the processor's cache.
const READ_BUFFER_BYTES: usize = 256 * 1024;
const WRITE_BUFFER_BYTES: usize = 64 * 1024;
/// For messages that are read whole, which the data of a load is not.
pub(crate) const MAX_MESSAGE_BYTES: usize = 128 << 20;

pub(crate) struct Input(pub(crate) BufReader<Socket>);

impl Input {
    pub(crate) fn new(socket: Socket) -> Self {
        Self(BufReader::with_capacity(READ_BUFFER_BYTES, socket))
    }

    /// Waits until at least one byte has arrived.
    pub(crate) fn wait(&mut self) -> Result<()> {
        if self.0.fill_buf().is_ok_and(|bytes| !bytes.is_empty()) { Ok(()) } else { Err(Error::Disconnected) }
    }

    pub(crate) fn buffered(&self, max_bytes: usize) -> &[u8] {
        let buffer = self.0.buffer();
        &buffer[..buffer.len().min(max_bytes)]
    }

    pub(crate) fn body(&mut self, length: usize) -> Result<Vec<u8>> {
        read_body(&mut self.0, length)
    }
}

/// Reads one of the opening messages, which have no tag. It takes no byte more, since TLS may come next.
pub(crate) fn read_untagged(socket: &mut Socket) -> Result<Vec<u8>> {
    let length = read_length(socket)?;
    read_body(socket, length)
}

pub(crate) fn read_array<const N: usize>(source: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).map_err(|_| Error::Disconnected)?;
    Ok(bytes)
}

/// Reads a length that counts itself, and gives what is left of it.
pub(crate) fn read_length(source: &mut impl Read) -> Result<usize> {
    match i32::from_be_bytes(read_array(source)?) {
        length @ 4.. => Ok(length as usize - 4),
        length => Err(Error::Protocol(format!("invalid message length {length}"))),
    }
}

fn read_body(source: &mut impl Read, length: usize) -> Result<Vec<u8>> {
    if length > MAX_MESSAGE_BYTES {
        return Err(Error::Protocol(format!("a message of {length} bytes is too long")));
    }
    let mut body = Vec::new();
    let read = source.take(length as u64).read_to_end(&mut body);
    if read.is_ok_and(|read| read == length) { Ok(body) } else { Err(Error::Disconnected) }
}

pub(crate) fn unexpected(tag: u8) -> Error {
    Error::Protocol(format!("unexpected message type '{}'", tag.escape_ascii()))
}

/// Takes a message's body apart.
pub(crate) struct Fields<'a>(pub(crate) &'a [u8]);

impl<'a> Fields<'a> {
    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| Error::Protocol("a message is too short".to_owned()))
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes(read_array(&mut self.bytes(2)?)?))
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_be_bytes(read_array(&mut self.bytes(4)?)?))
    }

    pub(crate) fn string(&mut self) -> Result<&'a str> {
        let length = memchr::memchr(0, self.0).unwrap_or(self.0.len());
        str::from_utf8(&self.bytes(length + 1)?[..length]).map_err(|_| Error::Protocol("text is not UTF-8".to_owned()))
    }

    pub(crate) fn end(&self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::Protocol("a message is too long".to_owned())) }
    }
}

/// Puts a message's body together.
#[derive(Default)]
pub(crate) struct Body(pub(crate) Vec<u8>);

impl Body {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub(crate) fn i16(self, number: i16) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    pub(crate) fn i32(self, number: i32) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    /// Bytes with their length before them.
    pub(crate) fn counted(self, bytes: &[u8]) -> Self {
        self.i32(bytes.len() as i32).bytes(bytes)
    }

    /// A NUL inside would end the string early, and messages can quote any data.
    pub(crate) fn string(self, text: &str) -> Self {
        self.bytes(text.replace('\0', " ").as_bytes()).bytes(&[0])
    }
}

/// Holds messages back until flushed, or until many are waiting.
pub(crate) struct Output {
    pub(crate) socket: Socket,
    pending: Vec<u8>,
}

impl Output {
    pub(crate) fn new(socket: Socket) -> Self {
        Self { socket, pending: Vec::new() }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= WRITE_BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Sends one of the unframed replies to an opening message.
    pub(crate) fn send_byte(&mut self, byte: u8) -> Result<()> {
        self.pending.push(byte);
        self.flush()
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let written = self.socket.write_all(&self.pending).and_then(|()| self.socket.flush());
        self.pending.clear();
        written.map_err(|_| Error::Disconnected)
    }
}
