//! Loading through a transient external table: the statement and its encoder, the running load, and its rejects.

mod nzlog;
mod plan;
mod rejects;
mod stream;

pub use plan::{LoadOptions, LoadPlan};
pub use rejects::{Reject, RejectReader};
pub use stream::Load;
