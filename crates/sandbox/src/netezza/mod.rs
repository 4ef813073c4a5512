//! Everything that is Netezza's own: its wire protocol, types, text forms, external tables, catalog and commit rules.

mod connection;
mod dialect;
mod errors;
mod external;
mod grammar;
mod login;
mod readings;
mod record;
mod results;
mod statements;
mod system;
mod text;
mod types;
mod wire;

pub(crate) use connection::serve;
pub(crate) use dialect::rules;
pub use readings::{NetezzaReadings, ParserAbort};
