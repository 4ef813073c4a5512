//! Delimited text, read 64 bytes at a time.
//!
//! [`Dialect::cut`] finds where a chunk of whole records ends, so that chunks can go to different threads, and a
//! [`CsvDecoder`] turns a chunk into batches. Both stand on one exact lexer, so they cannot disagree.

mod classify;
mod cut;
mod decoder;
mod index;
mod lexer;
mod records;

pub use classify::Cpu;
pub use cut::Cut;
pub use decoder::{CsvDecoder, Field, Layout, OnlyDelimiters};
pub use records::{Record, Records};

/// The syntax of delimited text. The three bytes are distinct, and none is CR or LF.
///
/// A quote opens a field only as its first byte; elsewhere in an unquoted field it is data, as in `6" bolt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// Goes between fields.
    pub delimiter: u8,
    /// Goes around fields, and is doubled inside them.
    pub quote: Option<u8>,
    /// Makes the next byte literal, in or out of quotes.
    pub escape: Option<u8>,
    /// Whether CR and CRLF end a record as LF does. If not, CR is data.
    pub cr_ends_records: bool,
    /// The instructions to scan with. The result is the same with each.
    pub cpu: Cpu,
}

/// RFC 4180, with any line ends.
impl Default for Dialect {
    fn default() -> Dialect {
        Dialect { delimiter: b',', quote: Some(b'"'), escape: None, cr_ends_records: true, cpu: Cpu::Best }
    }
}
