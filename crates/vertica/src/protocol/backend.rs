//! What the server sends.

use bulkwire_transport::message::{Frame, HEADER_BYTES, ServerMessage, expect_end, peek_frame, take_cstr, take_value};
use bulkwire_transport::{Host, ProtocolError, sanitize};
use bytes::{Buf, Bytes};

use super::{Field, row_description};

/// Room for eight of the longest values that Vertica stores.
pub(crate) const MAX_ROW_BYTES: usize = 256 << 20;
pub(crate) const MAX_SMALL_BODY_BYTES: usize = 64 << 10;

/// The longest body accepted for a message of this type.
pub fn max_body_bytes(tag: u8) -> usize {
    match tag {
        b'D' => MAX_ROW_BYTES,
        // 9,800 columns, each with three names of 128 bytes.
        b'T' => 8 << 20,
        b'E' | b'N' | b'O' => 1 << 20,
        _ => MAX_SMALL_BODY_BYTES,
    }
}

/// A message from the server. Text is sanitized for printing, except the names of columns and files.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Message {
    /// `R`: a step of the login.
    Authentication(Authentication),
    /// `S`: a setting of the session.
    ParameterStatus {
        /// Its name, in lower case.
        name: String,
        /// Its value.
        value: String,
    },
    /// `K`: what a cancel request must quote.
    BackendKeyData {
        /// The session's number.
        process_id: i32,
        /// Its key.
        secret_key: i32,
    },
    /// `Z`: the server is idle.
    ReadyForQuery,
    /// `T`: a result begins.
    RowDescription(Vec<Field>),
    /// `D`: the body of one row.
    DataRow(Bytes),
    /// `C`: a statement is done, and this is its tag.
    CommandComplete(String),
    /// `I`: there was no statement.
    EmptyQueryResponse,
    /// `E`
    ErrorResponse(ServerMessage),
    /// `N`
    NoticeResponse(ServerMessage),
    /// `F`, naming no input file: a COPY FROM LOCAL STDIN begins.
    VerifyFiles,
    /// `G`: the server awaits COPY data.
    CopyInResponse,
    /// `O`: a piece of a COPY's rejected data or exceptions.
    WriteFile {
        /// The name that the statement gave. It is only a label: nothing opens it.
        name: Bytes,
        /// The piece, which may end anywhere.
        data: Bytes,
    },
    /// `J`: a batch has arrived. It does not mean that the batch was loaded.
    EndOfBatchResponse,
    /// `c`
    CopyDoneResponse,
}

impl Message {
    /// Parses one message. A request for a local file is an error, as is any type that this client never provokes.
    pub fn parse(frame: &Frame) -> Result<Self, ProtocolError> {
        let body = &mut &frame.body[..];
        Ok(match frame.tag {
            b'R' => Self::Authentication(Authentication::parse(body)?),
            b'S' => Self::ParameterStatus {
                name: sanitize(take_cstr(body)?).to_ascii_lowercase(),
                value: sanitize(take_cstr(body)?),
            },
            b'K' => Self::BackendKeyData { process_id: body.try_get_i32()?, secret_key: body.try_get_i32()? },
            b'Z' => Self::ReadyForQuery,
            b'T' => Self::RowDescription(row_description::parse(body)?),
            b'D' => Self::DataRow(frame.body.clone()),
            b'C' => Self::CommandComplete(sanitize(take_cstr(body)?)),
            b'I' => Self::EmptyQueryResponse,
            b'E' => Self::ErrorResponse(ServerMessage::parse(body)?),
            b'N' => Self::NoticeResponse(ServerMessage::parse(body)?),
            b'F' if body.try_get_u16()? == 0 => Self::VerifyFiles,
            b'F' | b'H' => return Err(ProtocolError::new("it asked for a local file, and this client sends none")),
            b'G' => Self::CopyInResponse,
            b'O' => {
                let name = frame.body.slice_ref(take_cstr(body)?);
                let data = take_value(body)?.ok_or_else(|| ProtocolError::new("WriteFile has a negative length"))?;
                expect_end(body)?;
                Self::WriteFile { name, data: frame.body.slice_ref(data) }
            }
            b'J' => Self::EndOfBatchResponse,
            b'c' => Self::CopyDoneResponse,
            tag => return Err(ProtocolError::unexpected(tag)),
        })
    }

    /// The error for meeting this message where it has no place.
    pub(crate) fn unexpected(&self) -> ProtocolError {
        let name = match self {
            Self::VerifyFiles | Self::CopyInResponse => {
                return ProtocolError::new("it asked for COPY data, which only a load can send");
            }
            Self::Authentication(_) => "Authentication",
            Self::ParameterStatus { .. } => "ParameterStatus",
            Self::BackendKeyData { .. } => "BackendKeyData",
            Self::ReadyForQuery => "ReadyForQuery",
            Self::RowDescription(_) => "RowDescription",
            Self::DataRow(_) => "DataRow",
            Self::CommandComplete(_) => "CommandComplete",
            Self::EmptyQueryResponse => "EmptyQueryResponse",
            Self::ErrorResponse(_) => "ErrorResponse",
            Self::NoticeResponse(_) => "NoticeResponse",
            Self::WriteFile { .. } => "WriteFile",
            Self::EndOfBatchResponse => "EndOfBatchResponse",
            Self::CopyDoneResponse => "CopyDoneResponse",
        };
        ProtocolError::new(format!("it sent {name} out of turn"))
    }
}

/// What the server wants next in a login.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Authentication {
    /// Nothing more. An error can still follow.
    Ok,
    /// The password as it is.
    Cleartext,
    /// The password hashed with MD5.
    Md5 {
        /// This session's salt.
        salt: [u8; 4],
    },
    /// The password hashed with SHA-512.
    Sha512 {
        /// This session's salt.
        salt: [u8; 4],
        /// The salt of the stored hash.
        user_salt: [u8; 16],
    },
    /// An OAuth access token. The URLs that come with the request are ignored.
    OAuth,
    /// A one-time code.
    Totp,
    /// A new password, since the old one has expired.
    PasswordExpired,
    /// Nothing: it warns that the password will soon expire.
    GracePeriod,
    /// A method that this client lacks, by its code.
    Other(i32),
}

impl Authentication {
    fn parse(body: &mut &[u8]) -> Result<Self, ProtocolError> {
        Ok(match body.try_get_i32()? {
            0 => Self::Ok,
            3 => Self::Cleartext,
            // A user salt may follow, which MD5 does not use.
            5 | 65541 => Self::Md5 { salt: body.try_get_u32()?.to_be_bytes() },
            65536 | 66048 => {
                let salt = body.try_get_u32()?.to_be_bytes();
                let user_salt = take_value(body)?.and_then(|bytes| bytes.try_into().ok());
                Self::Sha512 { salt, user_salt: user_salt.ok_or_else(|| ProtocolError::new("a salt is not 16 bytes"))? }
            }
            9 => Self::PasswordExpired,
            11 => Self::GracePeriod,
            12 => Self::OAuth,
            14 => Self::Totp,
            code => Self::Other(code),
        })
    }
}

/// The answer to a LoadBalanceRequest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LoadBalance {
    /// The server does not balance.
    Stay,
    /// The node to use, which may be the same one.
    Redirect(Host),
}

impl LoadBalance {
    /// Parses the start of `input` into the answer and its size, or `None` while it is incomplete.
    pub fn parse(input: &[u8]) -> Result<Option<(Self, usize)>, ProtocolError> {
        match input.first() {
            None => Ok(None),
            Some(b'N') => Ok(Some((Self::Stay, 1))),
            Some(b'Y') => {
                let Some((_, mut body)) = peek_frame(input, |_| 1024)? else { return Ok(None) };
                let size = HEADER_BYTES + body.len();
                let port = u16::try_from(body.try_get_i32()?).map_err(|_| ProtocolError::new("a port is too large"))?;
                Ok(Some((Self::Redirect(Host { name: sanitize(take_cstr(&mut body)?), port }), size)))
            }
            Some(&tag) => Err(ProtocolError::unexpected(tag)),
        }
    }
}
