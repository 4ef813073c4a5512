//! The database that stands behind every wire protocol.
//!
//! SQLite has one writer, and parallel loads need several. So a [`Session`] keeps its writes in SQLite's temporary
//! database, which is private and spills to disk, and moves them into the shared file at COMMIT. Each stored row
//! carries the epochs of the commits that added and removed it, which gives snapshots.

mod catalog;
mod change;
mod define;
mod dialect;
mod history;
mod locks;
mod plan;
mod routines;
mod session;
mod store;
mod transaction;

pub(crate) use catalog::{Catalog, Column, Identity, Relation};
pub(crate) use change::Loader;
pub(crate) use define::MAX_COLUMNS;
pub(crate) use dialect::{Context, Dialect, Function, Rules, SystemTable};
pub(crate) use locks::Lock;
pub(crate) use session::{Session, Sink};
pub(crate) use store::Store;
