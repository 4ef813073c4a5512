//! Errors in Netezza's words, which come with no code.

use super::types;
use crate::error::Error;
use crate::value::Type;
use crate::wire::Body;

pub(super) fn vendor(message: impl Into<String>) -> Error {
    Error::Vendor { sqlstate: "", code: 0, message: message.into() }
}

pub(super) fn ends_session(error: &Error) -> bool {
    matches!(error, Error::Protocol(_) | Error::Disconnected)
}

pub(super) fn response(error: &Error) -> Body {
    Body::new().string(&format!("ERROR:  {}\n", describe(error)))
}

pub(super) fn describe(error: &Error) -> String {
    use Error::*;
    match error {
        Syntax(place) => format!("syntax error {place}"),
        Unsupported(what) => format!("The sandbox does not support {what}"),
        Invalid(reason) => format!("Invalid statement: {reason}"),
        UnknownSchema(name) => format!("Schema '{name}' does not exist"),
        UnknownTable(name) => format!("relation does not exist {name}"),
        UnknownColumn(name) => format!("Attribute '{name}' not found"),
        AmbiguousColumn(name) => format!("Column reference \"{name}\" is ambiguous"),
        UngroupedColumn(name) => format!("Attribute {name} must be GROUPed or used in an aggregate function"),
        Duplicate(name) => format!("object \"{name}\" already exists."),
        SchemaNotEmpty(name) => format!("Schema '{name}' is not empty"),
        Mismatch(from, to) => format!("Cannot use type {} as {}", types::name(*from), types::name(*to)),
        Malformed(Type::Int { .. }, text) => format!("pg_atoi: error in \"{text}\": can't parse \"{text}\""),
        Malformed(Type::Numeric { .. }, text) => format!("Bad numeric input format '{text}'"),
        Malformed(Type::Text { .. }, text) => format!("Unable to convert '{text}' to Latin-9"),
        OutOfRange(Type::Int { .. }, text) => {
            format!("pg_atoi: error reading \"{text}\": Numerical result out of range")
        }
        OutOfRange(Type::Numeric { precision, scale }, _) => {
            format!("Numeric overflow.  Value does not fit in a numeric({precision},{scale})")
        }
        Malformed(ty, text) | OutOfRange(ty, text) => {
            format!("Bad {} external representation '{text}'", types::name(*ty).to_lowercase())
        }
        TooLong(ty, length) => format!("value of length {length} too large for column of type {}", types::name(*ty)),
        DivisionByZero => "Divide by 0".to_owned(),
        NullInColumn(name) | IdentityAssigned(name) => format!("Column {name} : Field cannot contain null values"),
        DuplicateKey(_) | DuplicateMergeKey => {
            "Update canceled: attempt to update a target row with values from multiple join rows".to_owned()
        }
        LockTimeout(table) => format!("Timed out waiting for a lock on {table}"),
        Deadlock(table) => format!("Deadlock detected while locking {table}"),
        WriteConflict => "Could not serialize - transaction aborted".to_owned(),
        Cancelled => "Query was cancelled.".to_owned(),
        Injected => "A fault was injected into the sandbox".to_owned(),
        Unreadable(reason) => format!("External Table : {reason}"),
        Vendor { message, .. } => message.clone(),
        Protocol(reason) => format!("Protocol violation: {reason}"),
        Disconnected => "Connection lost".to_owned(),
        Storage(reason) => format!("The sandbox's storage failed: {reason}"),
    }
}
