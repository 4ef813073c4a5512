//! COPY in: the statement and its encoder, the running load, and the search for rows that the server refuses.

mod encoder;
mod group;
mod plan;
mod search;
mod statement;
mod stream;

pub use encoder::CopyFormat;
pub use group::Reject;
pub use plan::{BadRows, CopyPlan};
pub use stream::{CopyCounts, CopyIn};
