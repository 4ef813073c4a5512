//! Why a server cannot start, and why a statement fails.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;
use sqlparser::parser::ParserError;

use crate::value::Type;

/// Why a sandbox could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The port could not be opened.
    #[error("cannot listen on 127.0.0.1:{port}")]
    Listen {
        /// The port asked for.
        port: u16,
        /// What the system said.
        source: io::Error,
    },
    /// Another sandbox has the data file open.
    #[error("{} is in use by another sandbox", .0.display())]
    InUse(PathBuf),
    /// The data file could not be opened, or is not one that this server can read.
    #[error("cannot keep sandbox tables in {}", path.display())]
    Data {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The certificate or key is not usable.
    #[error("cannot use the TLS certificate and key")]
    Tls(#[source] Box<dyn std::error::Error + Send + Sync>),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed. Each dialect puts these into its own words and codes.
#[derive(Debug)]
pub(crate) enum Error {
    Syntax(String),
    /// SQL that the real server may well accept, and the sandbox does not know.
    Unsupported(String),
    /// Well-formed SQL that makes no sense, such as an INSERT with too many values.
    Invalid(String),
    UnknownSchema(String),
    UnknownTable(String),
    UnknownColumn(String),
    AmbiguousColumn(String),
    UngroupedColumn(String),
    Duplicate(String),
    SchemaNotEmpty(String),
    Mismatch(Type, Type),
    Malformed(Type, String),
    OutOfRange(Type, String),
    TooLong(Type, usize),
    DivisionByZero,
    NullInColumn(String),
    IdentityAssigned(String),
    DuplicateKey(String),
    DuplicateMergeKey,
    LockTimeout(String),
    Deadlock(String),
    WriteConflict,
    Cancelled,
    /// A scripted fault.
    Injected,
    /// The data of a load cannot be cut into records.
    Unreadable(String),
    /// A failure that only one dialect has, already in its words.
    Vendor {
        sqlstate: &'static str,
        code: u32,
        message: String,
    },
    /// The client broke the wire protocol, which ends the session.
    Protocol(String),
    /// The connection is gone, or is to be dropped without a word.
    Disconnected,
    Storage(String),
}

impl Error {
    pub(crate) fn unsupported(what: impl ToString) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub(crate) fn malformed(ty: Type, text: &[u8]) -> Self {
        Self::Malformed(ty, String::from_utf8_lossy(text).into_owned())
    }

    pub(crate) fn storage(cause: impl ToString) -> Self {
        Self::Storage(cause.to_string())
    }
}

// These two let an `Error` travel through `io::Read` adapters, such as a gzip decoder.
impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for Error {}

impl From<ParserError> for Error {
    fn from(error: ParserError) -> Self {
        Self::Syntax(match error {
            ParserError::TokenizerError(message) | ParserError::ParserError(message) => message,
            other => other.to_string(),
        })
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::OperationInterrupted), _) => Self::Cancelled,
            // SQLite refuses some things that the planner lets through, such as an aggregate in WHERE.
            (_, rusqlite::Error::SqlInputError { msg: reason, .. })
            | (Some(ErrorCode::Unknown), rusqlite::Error::SqliteFailure(_, Some(reason))) => {
                Self::unsupported(format!("this statement: {reason}"))
            }
            (_, error) => Self::storage(error),
        }
    }
}
