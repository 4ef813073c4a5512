//! What object stores and HDFS share: asynchronous clients behind blocking calls.

mod download;
mod leftover;
mod task;

pub(super) use download::Download;
pub(super) use leftover::{Leftover, remove_all_leftovers};
#[cfg(feature = "hdfs")]
pub(super) use task::runtime;
pub(super) use task::{Task, wait};
