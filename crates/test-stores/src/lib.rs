//! For tests that run under `scripts/with-stores`: a fresh folder in each store, and a proxy that misbehaves.
//!
//! ```no_run
//! use bulkwire_test_stores::{Fault, TestStore};
//!
//! let mut store = TestStore::s3();
//! let proxy = store.behind(|request| if request.method == "PUT" { Fault::Status(503) } else { Fault::None });
//! let mut command = std::process::Command::new("bulkwire");
//! command.env_clear().envs(store.variables.clone()).args(["upload", "files", "--to", &store.url]).status()?;
//! assert!(proxy.requests().len() > 1);
//! # Ok::<(), std::io::Error>(())
//! ```

mod proxy;
mod store;

pub use proxy::{Fault, Proxy, Request};
pub use store::TestStore;
