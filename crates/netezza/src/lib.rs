//! A Netezza client for bulk work, over Netezza's own wire protocol: loads and unloads through transient external
//! tables that stream over the connection, and exact reads of ordinary results.
//!
//! ```no_run
//! use bulkwire_core::{Batch, Checker, Encode, Type, Value};
//! use bulkwire_netezza::{Config, Connection, LoadOptions, LoadPlan, sql};
//!
//! # async fn load() -> Result<(), Box<dyn std::error::Error>> {
//! # let (mut batch, mut data) = (Batch::default(), Vec::new());
//! # batch.reset([&Type::BIGINT, &Type::TEXT]);
//! # batch.push_row(1, &[Value::Integer(7), Value::Text(b"seven")]);
//! let mut connection = Connection::connect(&Config::from_url("netezza://etl@nz1/SALES")?).await?;
//! let table = connection.describe_table(&"orders".parse()?).await?.ok_or("no such table")?.table;
//! let plan = LoadPlan::new(&table.name, &table.columns, &LoadOptions::default(), connection.site())?;
//! plan.encoder().encode(&Checker::new(&table.columns, sql::LIMITS).check(&mut batch), &mut data);
//!
//! let mut load = connection.load(&plan).await?;
//! load.send(&data).await?;
//! let loaded = load.finish().await?;
//! let is_whole = batch.rejects().is_empty() && loaded == batch.kept();
//! connection.execute(if is_whole { "COMMIT" } else { "ROLLBACK" }).await?;
//! # Ok(()) }
//! ```
//!
//! To read, [`Connection::unload`] and [`Connection::query`] hand out chunks of raw rows, which an [`UnloadDecoder`]
//! or a [`RowDecoder`] turns into batches on any thread.
//!
//! The client never opens a file that a server names. It has been tested against a stand-in server, recorded logs and
//! unloads, and the bytes that IBM's clients send, not against a real Netezza.

mod catalog;
mod config;
mod connection;
mod decode;
mod error;
mod external;
mod load;
mod login;
mod logs;
mod padding;
pub mod protocol;
mod query;
mod session;
pub mod sql;
mod transaction;
mod unload;

pub use bulkwire_core::RowChunk;
pub use bulkwire_transport::{CancelHandle, Settings, SettingsError};
pub use catalog::{Relation, RelationKind};
pub use config::{ClientType, Config, Site, VARIABLES};
pub use connection::Connection;
pub use decode::RowDecoder;
pub use error::{ConnectError, Error, ServerError};
pub use external::{DELIMITER, ESCAPE, NULL, PlanError};
pub use load::{Load, LoadOptions, LoadPlan, Reject, RejectReader};
pub use logs::Logs;
pub use query::RowStream;
pub use unload::{Unload, UnloadChunker, UnloadDecoder, UnloadPlan};
