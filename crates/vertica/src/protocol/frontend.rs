//! What the client sends. Each function appends one message. Strings must not hold NUL.

use bulkwire_transport::message::put_frame;
use bytes::{BufMut, BytesMut};
use md5::Md5;
use sha2::{Digest, Sha512};

use super::Version;

/// LoadBalanceRequest.
pub fn load_balance_request(output: &mut BytesMut) {
    output.put_u32(8);
    output.put_u32(0x04d3_0000);
}

/// Startup, requesting [`Version::REQUESTED`].
pub fn startup(output: &mut BytesMut, parameters: &[(&str, &str)]) {
    let mut body = Vec::new();
    body.put_u32(Version::BASE.0);
    // Unlike every other value, this one is four raw bytes.
    body.put_slice(b"protocol_version\0");
    body.put_u32(Version::REQUESTED.0);
    body.put_u8(0);
    for text in parameters.iter().flat_map(|&(name, value)| [name, value]) {
        body.put_slice(text.as_bytes());
        body.put_u8(0);
    }
    body.put_u8(0);
    output.put_u32(body.len() as u32 + 4);
    output.put_slice(&body);
}

/// Password, which also carries hashes, tokens and one-time codes.
pub fn password(output: &mut BytesMut, text: &str) {
    put_frame(output, b'p', &[text.as_bytes(), b"\0"]);
}

/// The Password message that answers an MD5 request.
pub fn md5_password(output: &mut BytesMut, user: &str, secret: &str, salt: &[u8]) {
    password(output, &format!("md5{}", hash_twice::<Md5>(secret, user.as_bytes(), salt)));
}

/// The Password message that answers a SHA-512 request.
pub fn sha512_password(output: &mut BytesMut, user_salt: &[u8], secret: &str, salt: &[u8]) {
    password(output, &format!("sha512{}", hash_twice::<Sha512>(secret, user_salt, salt)));
}

fn hash_twice<D: Digest>(secret: &str, stored_salt: &[u8], session_salt: &[u8]) -> String {
    let stored = hex::encode(D::new().chain_update(secret).chain_update(stored_salt).finalize());
    hex::encode(D::new().chain_update(stored).chain_update(session_salt).finalize())
}

/// Query.
pub fn query(output: &mut BytesMut, sql: &str) {
    put_frame(output, b'Q', &[sql.as_bytes(), b"\0"]);
}

/// VerifiedFiles with no files. The count grew from two bytes to four in 3.15, and the wrong width ends the session.
pub fn no_verified_files(output: &mut BytesMut, version: Version) {
    let count: &[u8] = if version >= Version::minor(15) { &[0; 4] } else { &[0; 2] };
    put_frame(output, b'F', &[count]);
}

/// EndOfBatchRequest.
pub fn end_of_batch_request(output: &mut BytesMut) {
    put_frame(output, b'j', &[]);
}

/// CopyDone.
pub fn copy_done(output: &mut BytesMut) {
    put_frame(output, b'c', &[]);
}

/// CopyError, which aborts a COPY FROM LOCAL. The client's file, line and function are left empty.
pub fn copy_error(output: &mut BytesMut, reason: &str) {
    put_frame(output, b'e', &[b"\0", &[0; 4], b"\0", reason.as_bytes(), b"\0"]);
}

/// CopyFail, which aborts a COPY FROM STDIN.
pub fn copy_fail(output: &mut BytesMut, reason: &str) {
    put_frame(output, b'f', &[reason.as_bytes(), b"\0"]);
}

/// Terminate.
pub fn terminate(output: &mut BytesMut) {
    put_frame(output, b'X', &[]);
}
