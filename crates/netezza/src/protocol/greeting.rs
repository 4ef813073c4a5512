//! What the server sends between the handshake and the first statement.

use bulkwire_transport::ProtocolError;
use bytes::{Buf, BytesMut};

use super::backend::{HEADER_BYTES, Message, Parser};

/// What the server wants as proof of who logs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authentication {
    /// Nothing more.
    Ok,
    /// The password as it is.
    Cleartext,
    /// The password hashed by MD5 with this salt.
    Md5([u8; 2]),
    /// The password hashed by SHA-256 with this salt.
    Sha256([u8; 2]),
    /// A method, by its code, that this client lacks.
    Other(i32),
}

/// A message of the login.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Greeting {
    /// `R`.
    Authentication(Authentication),
    /// `K`: what a cancel request must quote.
    #[expect(missing_docs, reason = "the names say it all")]
    BackendKeyData { process_id: i32, secret_key: i32 },
    /// `N`, safe to print.
    Notice(String),
    /// `E`. The reason follows, with or without a header, until the server hangs up.
    Refusal,
    /// `Z`.
    ReadyForQuery,
}

impl Greeting {
    /// Consumes the message that `input` starts with, or gives `None` while it is incomplete.
    pub fn take(input: &mut BytesMut) -> Result<Option<Self>, ProtocolError> {
        let (greeting, size) = match input[..] {
            [] => return Ok(None),
            [b'E', ..] => (Self::Refusal, 1),
            [b'R', a, b, c, d, ref rest @ ..] => match (i32::from_be_bytes([a, b, c, d]), rest.first_chunk()) {
                (0, _) => (Self::Authentication(Authentication::Ok), 5),
                (3, _) => (Self::Authentication(Authentication::Cleartext), 5),
                (5, Some(salt)) => (Self::Authentication(Authentication::Md5(*salt)), 7),
                (6, Some(salt)) => (Self::Authentication(Authentication::Sha256(*salt)), 7),
                (5 | 6, None) => return Ok(None),
                (code, _) => (Self::Authentication(Authentication::Other(code)), 5),
            },
            [b'R', ..] => return Ok(None),
            [b'K', ..] => {
                let Some(mut body) = input.get(HEADER_BYTES..HEADER_BYTES + 8) else { return Ok(None) };
                (Self::BackendKeyData { process_id: body.get_i32(), secret_key: body.get_i32() }, HEADER_BYTES + 8)
            }
            [b'N' | b'Z', ..] => {
                return Ok(Parser::default().take(input)?.map(|message| match message {
                    Message::Notice(text) => Self::Notice(text),
                    _ => Self::ReadyForQuery,
                }));
            }
            [tag, ..] => return Err(ProtocolError::unexpected(tag)),
        };
        input.advance(size);
        Ok(Some(greeting))
    }
}
