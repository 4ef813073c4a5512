//! Stand-in warehouse servers that speak the real wire protocols, for tests and trials.
//!
//! A [`Sandbox`] listens on loopback and keeps its tables in embedded SQLite. It is strict: it keeps the real
//! server's traps, and refuses what it does not know rather than guess. It shares no code with the client that it
//! tests, so that a mistake in one cannot cancel the same mistake in the other.
//!
//! ```
//! use bulkwire_sandbox::{Action, Config, Fault, Sandbox};
//!
//! let sandbox = Sandbox::vertica(Config::default())?;
//! sandbox.inject(Fault::on_statement("COMMIT", 1, Action::CommitThenDrop));
//! let url = format!("vertica://anyone@127.0.0.1:{}/any", sandbox.port());
//! # Ok::<(), bulkwire_sandbox::StartError>(())
//! ```

mod config;
mod db;
mod error;
mod fault;
mod interrupt;
mod netezza;
mod records;
mod sandbox;
mod server;
mod socket;
mod sql;
mod value;
mod vertica;
mod wire;

pub use config::{Config, Login, Node, Tls};
pub use error::StartError;
pub use fault::{Action, Fault};
pub use netezza::{NetezzaReadings, ParserAbort};
pub use sandbox::Sandbox;
pub use vertica::Readings;

/// Locks a mutex even if a connection's thread died holding it, so that one failure does not take the server down.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
