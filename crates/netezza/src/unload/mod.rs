//! Unloading through a transient external table: the statement, the running unload, its chunks and their decoder.

mod chunker;
mod decoder;
mod plan;
mod stream;

pub use chunker::UnloadChunker;
pub use decoder::UnloadDecoder;
pub use plan::UnloadPlan;
pub use stream::Unload;
