//! The codecs, without the engine around them.

mod hive;
mod json;
#[cfg(feature = "parquet")]
mod parquet;
mod vectors;
