//! Netezza's messages, as pure functions over bytes.
//!
//! The protocol descends from PostgreSQL's version 2, and shares only the cancel request with today's. IBM does not
//! publish it: the layouts are those that IBM's own clients read and write.

mod backend;
mod description;
pub mod frontend;
mod greeting;

pub use backend::{CommandTag, LogKind, Message, Parser, Row, RowFormat, peek_row};
pub(crate) use description::{ABSTIME_OID, OID_OID};
pub use description::{Field, RecordField, RecordLayout};
pub use greeting::{Authentication, Greeting};
