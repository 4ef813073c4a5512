//! Vertica's messages, as pure functions over bytes. [`Connection`](crate::Connection) is built on these, and most
//! programs need nothing here.
//!
//! No input makes a parser panic, or allocate more than a small multiple of its own size.

mod backend;
pub mod frontend;
pub mod oid;
mod row_description;

pub use backend::{Authentication, LoadBalance, Message, max_body_bytes};
pub(crate) use backend::{MAX_ROW_BYTES, MAX_SMALL_BODY_BYTES};
pub use row_description::{Field, Format};

/// A protocol version: the major number in the high 16 bits, the minor in the low.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// What Startup always opens with, and what a server too old to negotiate speaks.
    pub const BASE: Self = Self::minor(5);
    /// The newest that is documented, and the one that this client requests.
    pub const REQUESTED: Self = Self::minor(16);

    /// Version 3.`minor`.
    pub const fn minor(minor: u16) -> Self {
        Self(3 << 16 | minor as u32)
    }
}
