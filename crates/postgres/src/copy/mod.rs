//! COPY in: the statement and its encoder, the running load, and the search for rows that the server refuses.

mod encoder;
mod group;
mod plan;
mod screen;
mod search;
mod statement;
mod stream;

pub use encoder::CopyFormat;
pub use group::{Reason, Reject};
pub use plan::{BadRows, CopyPlan};
pub(crate) use screen::Screen;
pub use stream::{CopyCounts, CopyIn};
