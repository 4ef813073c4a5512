//! Everything that is Vertica's own: its wire protocol, type names, text forms, COPY, catalog, errors and commit rules.

mod binary;
mod connection;
mod copy;
mod dialect;
mod errors;
mod login;
mod prepared;
mod readings;
mod results;
mod statements;
mod system;
mod text;
mod types;
mod wire;

pub(crate) use connection::serve;
pub(crate) use dialect::RULES;
pub use readings::Readings;
