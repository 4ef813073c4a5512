//! COPY: its options, the statement and encoder that they give, and the running load.

mod attributes;
mod native;
mod native_decoder;
mod options;
mod plan;
mod rejects;
mod stream;

pub use attributes::Attributes;
pub use native_decoder::NativeDecoder;
pub use options::{CopyMethod, CopyOptions, PlanError, WireCompression, WireDialect, WireFormat};
pub use plan::CopyPlan;
pub(crate) use rejects::parse_rejection;
pub use rejects::{Reject, RejectReader};
pub use stream::{CopyCounts, CopyIn};
