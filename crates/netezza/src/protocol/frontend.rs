//! What the client sends.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::{BufMut, BytesMut};
use md5::Md5;
use sha2::{Digest, Sha256};

/// The command number of the statements that set a session up.
pub const SET_UP_COMMAND: i32 = -1;

const DATA: i32 = 1;
const ERROR: i32 = 2;
const DONE: i32 = 3;

/// A step of the handshake, under IBM's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Handshake<'a> {
    ClientBegin { version: i16 },
    Database(&'a str),
    SslNegotiate { security_level: i32 },
    SslConnect { security_level: i32 },
    User(&'a str),
    AppName(&'a str),
    ClientOs(&'a str),
    ClientHostName(&'a str),
    ClientOsUser(&'a str),
    Protocol,
    RemotePid(u32),
    ClientType(i16),
    Varlena64,
    ClientDone,
}

/// Appends a step of the handshake. No text may hold a NUL.
pub fn handshake(output: &mut BytesMut, step: Handshake<'_>) {
    let cstr = |text: &str| [text.as_bytes(), b"\0"].concat();
    let (opcode, payload): (i16, Vec<u8>) = match step {
        Handshake::ClientBegin { version } => (1, version.to_be_bytes().into()),
        Handshake::Database(name) => (2, cstr(name)),
        Handshake::User(name) => (3, cstr(name)),
        Handshake::RemotePid(id) => (6, id.to_be_bytes().into()),
        Handshake::ClientType(code) => (8, code.to_be_bytes().into()),
        Handshake::Protocol => (9, vec![0, 3, 0, 5]),
        Handshake::SslNegotiate { security_level } => (11, security_level.to_be_bytes().into()),
        Handshake::SslConnect { security_level } => (12, security_level.to_be_bytes().into()),
        Handshake::AppName(name) => (13, cstr(name)),
        Handshake::ClientOs(name) => (14, cstr(name)),
        Handshake::ClientHostName(name) => (15, cstr(name)),
        Handshake::ClientOsUser(name) => (16, cstr(name)),
        Handshake::Varlena64 => (17, vec![0, 1]),
        Handshake::ClientDone => (1000, Vec::new()),
    };
    put_counted(output, &opcode.to_be_bytes(), &payload);
}

/// Appends two parts after a length that counts itself.
fn put_counted(output: &mut BytesMut, first: &[u8], second: &[u8]) {
    output.put_u32((4 + first.len() + second.len()) as u32);
    output.put_slice(first);
    output.put_slice(second);
}

/// Appends a password as it is.
pub fn password(output: &mut BytesMut, password: &str) {
    put_counted(output, password.as_bytes(), b"\0");
}

/// Appends the answer to a request for an MD5 password.
pub fn md5_password(output: &mut BytesMut, salt: [u8; 2], password: &str) {
    hashed_password::<Md5>(output, salt, password);
}

/// Appends the answer to a request for a SHA-256 password.
pub fn sha256_password(output: &mut BytesMut, salt: [u8; 2], password: &str) {
    hashed_password::<Sha256>(output, salt, password);
}

fn hashed_password<D: Digest>(output: &mut BytesMut, salt: [u8; 2], secret: &str) {
    password(output, &STANDARD_NO_PAD.encode(D::new().chain_update(salt).chain_update(secret).finalize()));
}

/// Appends a statement. It has no length, so a NUL in `sql` would end it early.
pub fn query(output: &mut BytesMut, command_number: i32, sql: &str) {
    output.put_u8(b'P');
    output.put_i32(command_number);
    output.put_slice(sql.as_bytes());
    output.put_u8(0);
}

/// Appends the goodbye.
pub fn terminate(output: &mut BytesMut) {
    output.put_slice(b"X\0\0\0\x04");
}

/// Appends the answer to a request for a load's data: the client's version.
pub fn accept_load(output: &mut BytesMut) {
    output.put_i32(1);
}

/// What goes before a block of a load's data.
pub fn load_block_header(bytes: u32) -> [u8; 8] {
    ((DATA as u64) << 32 | u64::from(bytes)).to_be_bytes()
}

/// Appends the mark that a load's data is complete.
pub fn load_done(output: &mut BytesMut) {
    output.put_i32(DONE);
}

/// Appends the mark that a load's source failed, as IBM's C library lays it out. No real server has confirmed it.
pub fn load_error(output: &mut BytesMut, code: i32, message: &str) {
    output.put_i32(ERROR);
    output.put_i32(code);
    for text in [message, "xferTable"] {
        output.put_u32(text.len() as u32);
        output.put_slice(text.as_bytes());
    }
}

/// Appends the answer to an offer of an unload's data.
pub fn accept_unload(output: &mut BytesMut) {
    output.put_i32(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hashed_password_is_unpadded_base64_of_salt_and_password() {
        let mut output = BytesMut::new();
        md5_password(&mut output, [0x12, 0x34], "password");
        assert_eq!(output.split(), b"\0\0\0\x1bkKO6xycJqS3TnipmbdZW9w\0"[..]);
        sha256_password(&mut output, [0x12, 0x34], "password");
        assert_eq!(output, b"\0\0\0\x30/t+0FxaNDnCspuYVRt4Yb7tCFfp3txwbv6N3G3SLbTQ\0"[..]);
    }
}
