//! The codecs, without the engine around them.

mod hadoop;
mod json;
#[cfg(feature = "parquet")]
mod parquet;

use std::path::PathBuf;

fn vector(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("BULKWIRE_VECTORS").expect("BULKWIRE_VECTORS is set")).join("hadoop").join(name)
}
