//! A PostgreSQL client for bulk work: binary COPY in, and exact streaming reads out. It needs version 12 or later.
//!
//! ```no_run
//! use bulkwire_core::{Batch, Checker, Type, Value};
//! use bulkwire_postgres::{BadRows, Config, Connection, CopyPlan, sql};
//!
//! # async fn load() -> Result<(), Box<dyn std::error::Error>> {
//! # let (mut batch, mut data) = (Batch::default(), Vec::new());
//! # batch.reset([&Type::BIGINT, &Type::TEXT]);
//! # batch.push_row(1, &[Value::Integer(7), Value::Text(b"seven")]);
//! let mut connection = Connection::connect(&Config::from_url("postgres://etl@db/sales")?).await?;
//! let table = connection.describe_table(&"public.orders".parse()?).await?.ok_or("no such table")?;
//! let plan = CopyPlan::new(&table.name, &table.columns, BadRows::Fail)?;
//! plan.encoder().encode(&Checker::new(&table.columns, sql::LIMITS).check(&mut batch), &mut data);
//!
//! connection.execute("BEGIN").await?;
//! let mut copy = connection.copy(&plan).await?;
//! copy.send(&data).await?;
//! let is_whole = copy.finish().await?.accepted == batch.kept() && batch.rejects().is_empty();
//! connection.execute(if is_whole { "COMMIT" } else { "ROLLBACK" }).await?;
//! # Ok(()) }
//! ```
//!
//! With [`BadRows::Reject`], rows that the server refuses are found and left out one by one.
//!
//! To read, [`Connection::query`] hands out chunks of raw rows, which a [`RowDecoder`] turns into batches on any
//! thread. Several connections share a table through [`Connection::export_snapshot`] and [`Connection::ctid_ranges`].

mod catalog;
mod config;
mod connection;
mod copy;
mod decode;
mod error;
mod form;
mod login;
mod numeric;
mod passfile;
pub mod protocol;
mod query;
mod session;
mod snapshot;
pub mod sql;

pub use bulkwire_core::RowChunk;
pub use bulkwire_transport::{CancelHandle, Settings, SettingsError};
pub use config::{Config, VARIABLES};
pub use connection::Connection;
pub use copy::{BadRows, CopyCounts, CopyFormat, CopyIn, CopyPlan, Reason, Reject};
pub use decode::RowDecoder;
pub use error::{ConnectError, Error, ServerError};
pub use query::RowStream;
pub use snapshot::Snapshot;
