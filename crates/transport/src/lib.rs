//! What the Vertica, Netezza and PostgreSQL clients share: everything between a database URL and a message.
//!
//! - [`Settings`] is a parsed URL, completed from environment variables.
//! - [`Wire`] is a connection, plain or TLS, that reads while it writes.
//! - [`message`] holds the framing and the messages that Vertica and PostgreSQL have in common, as pure functions.
//! - [`CancelHandle`] stops a running statement from another task.
//!
//! ```
//! use bulkwire_transport::{Product, Settings};
//!
//! let url = "vertica://etl:secret@node1,node2:5444/sales?label=nightly";
//! let mut settings = Settings::parse(url, &[("user", "VSQL_USER")], |name| std::env::var(name).ok())?;
//! assert_eq!(settings.product, Product::Vertica);
//! assert_eq!(settings.to_string(), "vertica://etl@node1:5433,node2:5444/sales");
//!
//! // A database's client takes the parameters that it knows, and refuses the rest.
//! assert_eq!(settings.parameters.take("label").as_deref(), Some("nightly"));
//! settings.parameters.refuse_rest()?;
//! # Ok::<(), bulkwire_transport::SettingsError>(())
//! ```

mod cancel;
mod dial;
mod error;
pub mod message;
mod parameters;
mod settings;
mod text;
mod tls;
mod url;
mod wire;

pub use cancel::CancelHandle;
pub use error::{Error, ProtocolError, SettingsError};
pub use parameters::Parameters;
pub use secrecy::{ExposeSecret, SecretString};
pub use settings::{Host, Settings};
pub use text::sanitize;
pub use tls::{SslMode, TlsSettings};
pub use url::Product;
pub use wire::{Progress, Wire};
