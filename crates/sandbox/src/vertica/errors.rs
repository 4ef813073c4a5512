//! Errors in Vertica's words. The SQLSTATEs are those of its drivers; of the numeric codes only 2035 and 3169 have
//! been seen from a real server.

use super::types;
use super::wire::Body;
use crate::error::Error;
use crate::value::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Severity {
    /// Undoes the statement, and the transaction lives on.
    Error,
    /// Undoes the transaction.
    Rollback,
    /// Ends the session.
    Fatal,
}

impl Severity {
    pub(super) fn of(error: &Error) -> Self {
        match error {
            Error::Protocol(_) | Error::Disconnected => Self::Fatal,
            Error::Deadlock(_) | Error::WriteConflict | Error::Storage(_) => Self::Rollback,
            _ => Self::Error,
        }
    }
}

pub(super) fn vendor(sqlstate: &'static str, code: u32, message: impl Into<String>) -> Error {
    Error::Vendor { sqlstate, code, message: message.into() }
}

pub(super) fn response(error: &Error, severity: Severity) -> Body {
    let (sqlstate, code, message) = describe(error);
    report(["ERROR", "ROLLBACK", "FATAL"][severity as usize], sqlstate, code, &message)
}

/// The body of an error or a notice.
pub(super) fn report(severity: &str, sqlstate: &str, code: u32, message: &str) -> Body {
    let fields = [(b'S', severity), (b'C', sqlstate), (b'M', message), (b'V', &code.to_string())];
    fields.into_iter().fold(Body::new(), |body, (field, text)| body.bytes(&[field]).string(text)).bytes(&[0])
}

pub(super) fn describe(error: &Error) -> (&'static str, u32, String) {
    use Error::*;
    match error {
        Syntax(place) => ("42601", 4856, format!("Syntax error {place}")),
        Unsupported(what) => ("0A000", 4160, format!("The sandbox does not support {what}")),
        Invalid(reason) => ("42000", 4160, format!("Invalid statement: {reason}")),
        UnknownSchema(name) => ("3F000", 4650, format!("Schema \"{name}\" does not exist")),
        UnknownTable(name) => ("42V01", 4566, format!("Relation \"{name}\" does not exist")),
        UnknownColumn(name) => ("42703", 2624, format!("Column \"{name}\" does not exist")),
        AmbiguousColumn(name) => ("42702", 2671, format!("Column reference \"{name}\" is ambiguous")),
        UngroupedColumn(name) => (
            "42803",
            2640,
            format!("Column \"{name}\" must appear in the GROUP BY clause or be used in an aggregate function"),
        ),
        Duplicate(name) => ("42710", 4213, format!("Object \"{name}\" already exists")),
        SchemaNotEmpty(name) => ("2BV01", 3128, format!("DROP of schema \"{name}\" failed due to dependencies")),
        Mismatch(from, to) => {
            ("42804", 2631, format!("Cannot use type {} as {}", types::name(*from), types::name(*to)))
        }
        Malformed(ty, text) => {
            let sqlstate = if ty.is_number() || matches!(ty, Type::Bool | Type::Uuid | Type::Binary { .. }) {
                "22V02"
            } else {
                "22007"
            };
            (sqlstate, 3681, format!("Invalid input syntax for {}: \"{text}\"", types::family(*ty)))
        }
        OutOfRange(ty, text) => {
            let sqlstate = if ty.is_number() { "22003" } else { "22008" };
            (sqlstate, 5409, format!("Value \"{text}\" is out of range for type {}", types::name(*ty)))
        }
        TooLong(ty, bytes) => {
            ("22001", 4800, format!("String of {bytes} octets is too long for type {}", types::title(*ty)))
        }
        DivisionByZero => ("22012", 3117, "Division by zero".to_owned()),
        NullInColumn(name) => ("22004", 2501, format!("Cannot set a NOT NULL column ({name}) to a NULL value")),
        IdentityAssigned(name) => {
            ("42601", 2444, format!("Cannot insert into or update IDENTITY/AUTO_INCREMENT column \"{name}\""))
        }
        DuplicateKey(table) => ("23505", 6745, format!("Duplicate key values violate a constraint of {table}")),
        DuplicateMergeKey => ("23505", 3147, "Duplicate MERGE key detected in join".to_owned()),
        LockTimeout(table) => ("55V03", 5156, format!("Unavailable: Locking failure: Timed out locking Table:{table}")),
        Deadlock(table) => ("40V01", 3010, format!("Deadlock: Locking failure: Deadlock locking Table:{table}")),
        WriteConflict => ("40001", 4813, "Serialization failure: another transaction changed the same data".to_owned()),
        Cancelled => ("57014", 3322, "Execution canceled by operator".to_owned()),
        Injected => ("53000", 3587, "Insufficient resources: a fault was injected into the sandbox".to_owned()),
        Unreadable(reason) => ("22V04", 6253, format!("COPY: Cannot read the input: {reason}")),
        Vendor { sqlstate, code, message } => (sqlstate, *code, message.clone()),
        Protocol(reason) => ("08V01", 3613, format!("Protocol violation: {reason}")),
        Disconnected => ("08006", 4539, "Connection lost".to_owned()),
        Storage(reason) => ("58030", 3594, format!("The sandbox's storage failed: {reason}")),
    }
}
