//! A Vertica client for bulk work, over Vertica's own wire protocol: COPY in, and exact streaming reads out.
//!
//! ```no_run
//! use bulkwire_core::{Batch, Checker, Type, Value};
//! use bulkwire_vertica::{Autocommit, Config, Connection, CopyOptions, CopyPlan, sql};
//!
//! # async fn load() -> Result<(), Box<dyn std::error::Error>> {
//! # let (mut batch, mut data) = (Batch::default(), Vec::new());
//! # batch.reset([&Type::BIGINT, &Type::TEXT]);
//! # batch.push_row(1, &[Value::Integer(7), Value::Text(b"seven")]);
//! let mut connection = Connection::connect(&Config::from_url("vertica://etl@db/sales")?, Autocommit::Off).await?;
//! let table = connection.describe_table(&"public.orders".parse()?).await?.ok_or("no such table")?;
//! let plan = CopyPlan::new(&table.name, &table.columns, &CopyOptions::default())?;
//! plan.encoder().encode(&Checker::new(&table.columns, sql::LIMITS).check(&mut batch), &mut data);
//!
//! let mut copy = connection.copy(&plan, |reject| eprintln!("{reject:?}")).await?;
//! copy.send(&data).await?;
//! let counts = copy.finish().await?;
//! let is_whole = batch.rejects().is_empty() && counts.accepted == batch.kept();
//! connection.execute(if is_whole { "COMMIT" } else { "ROLLBACK" }).await?;
//! # Ok(()) }
//! ```
//!
//! To read, [`Connection::query`] hands out raw rows, which a [`RowDecoder`] turns into batches on any thread.
//!
//! The client never opens a file that a server names. It has been tested against a stand-in server and recorded
//! messages, not against a real Vertica.

mod catalog;
mod config;
mod connection;
mod copy;
mod decode;
mod error;
mod login;
mod numeric;
pub mod protocol;
mod query;
mod session;
pub mod sql;

pub use bulkwire_core::RowChunk;
pub use bulkwire_transport::{CancelHandle, Settings, SettingsError};
pub use catalog::Node;
pub use config::{Autocommit, Config, VARIABLES};
pub use connection::Connection;
pub use copy::{
    Attributes, CopyCounts, CopyIn, CopyMethod, CopyOptions, CopyPlan, NativeDecoder, PlanError, Reject, RejectReader,
    WireCompression, WireDialect, WireFormat,
};
pub use decode::RowDecoder;
pub use error::{ConnectError, Error, ServerError};
pub use query::RowStream;
