//! How connecting and statements fail.

use std::{fmt, io};

use bulkwire_transport::ProtocolError;
use bulkwire_transport::message::ServerMessage;

/// Why a call failed, which also tells what state the connection is in.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No session was opened.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The server refused the statement and undid it. The connection can be used again.
    #[error(transparent)]
    Refused(#[from] ServerError),
    /// The connection is gone, and the server rolls back what was not committed. A COMMIT's outcome is unknown.
    #[error("the connection was lost: {0}")]
    Lost(io::Error),
    /// The server broke the protocol, so the connection was closed. The consequences are those of [`Error::Lost`].
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    /// The call cannot be carried out as it was made. The connection can be used again.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// What the server said, if it refused a login or a statement, or ended the session.
    pub fn server_error(&self) -> Option<&ServerError> {
        match self {
            Self::Refused(error) | Self::Connect(ConnectError::Refused(error)) => Some(error),
            Self::Lost(cause) => cause.get_ref()?.downcast_ref(),
            _ => None,
        }
    }

    /// Whether the server asked for a password and there was none to give: worth a prompt and a second try.
    pub fn is_password_missing(&self) -> bool {
        matches!(self, Self::Connect(ConnectError::PasswordMissing))
    }
}

impl From<bulkwire_transport::Error> for Error {
    fn from(error: bulkwire_transport::Error) -> Self {
        match error {
            bulkwire_transport::Error::Lost(cause) => Self::Lost(cause),
            bulkwire_transport::Error::Protocol(fault) => Self::Protocol(fault),
            other => Self::Connect(other.into()),
        }
    }
}

/// Why no session was opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The server could not be reached or verified, or broke off.
    #[error(transparent)]
    Transport(#[from] bulkwire_transport::Error),
    /// The server turned the login down.
    #[error("the server refused the login: {0}")]
    Refused(ServerError),
    /// The server wants a password.
    #[error("the server asks for a password, and none was given in the URL or by VSQL_PASSWORD")]
    PasswordMissing,
    /// The server wants the named setting: an OAuth token or a one-time code.
    #[error("the server asks for {0}, and none was given")]
    CredentialMissing(&'static str),
    /// The password must be changed first.
    #[error("the password has expired; change it with vsql")]
    PasswordExpired,
    /// The server wants a method, given by its code, that this client lacks.
    #[error("the server asks for {}, which is not supported", method_name(*.0))]
    UnsupportedMethod(i32),
    /// The named setting holds a character that the protocol cannot carry.
    #[error("the connection setting {0} holds a NUL character")]
    Nul(&'static str),
}

impl From<ProtocolError> for ConnectError {
    fn from(fault: ProtocolError) -> Self {
        Self::Transport(fault.into())
    }
}

fn method_name(code: i32) -> String {
    if matches!(code, 7 | 8) { "Kerberos".into() } else { format!("authentication method {code}") }
}

/// An error that the server reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerError(pub(crate) ServerMessage);

impl ServerError {
    /// All of its fields, safe to print.
    pub fn fields(&self) -> &ServerMessage {
        &self.0
    }

    /// The five-character SQLSTATE.
    pub fn sqlstate(&self) -> &str {
        self.0.sqlstate()
    }

    /// Vertica's own number for the error.
    pub fn code(&self) -> Option<u32> {
        self.0.field(b'V')?.parse().ok()
    }

    /// Whether the whole transaction was undone. Unlike PostgreSQL, Vertica usually undoes only the statement.
    pub fn rolled_back_transaction(&self) -> bool {
        self.0.severity() != "ERROR"
    }

    /// Whether the statement was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.sqlstate() == "57014"
    }

    /// When a COPY under ABORT ON ERROR, as every NATIVE one is, fails on a row: its number, counted from 1 over the
    /// rows of that COPY, and the reason.
    pub fn rejected_record(&self) -> Option<(u64, &str)> {
        crate::copy::parse_rejection(self.0.message())
    }

    pub(crate) fn ends_session(&self) -> bool {
        matches!(self.0.severity(), "FATAL" | "PANIC")
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for ServerError {}
