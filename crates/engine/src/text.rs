//! The syntax of users' delimited text, as it is written.

use bulkwire_core::{Column, Quoting, TextDialect, TextEncoder};

use crate::error::Result;
use crate::{Error, TextFormat};

/// How values are written so that a reader with the same settings gets them back.
pub(crate) fn text_dialect(delimiter: u8, quote: Option<u8>, escape: Option<u8>, null: String) -> TextDialect {
    let quoting = match (quote, escape) {
        (None, Some(escape)) => Quoting::Escaped { escape, line_breaks_as_letters: false },
        (quote, escape) => Quoting::Csv { quote: quote.unwrap_or(b'"'), escape },
    };
    TextDialect { delimiter, null: null.into_bytes(), quoting, ..TextDialect::csv() }
}

/// Refuses a syntax in which one byte would have two meanings.
pub(crate) fn check_syntax(format: &TextFormat) -> Result<()> {
    let bytes: Vec<_> = [format.delimiter, format.quote, format.escape].into_iter().flatten().collect();
    if bytes.iter().any(|byte| !byte.is_ascii() || b"\r\n".contains(byte)) {
        return Err(Error::usage("the delimiter, quote and escape must be ASCII characters other than CR and LF"));
    }
    if (1..bytes.len()).any(|at| bytes[..at].contains(&bytes[at])) {
        return Err(Error::usage("the delimiter, quote and escape must all differ")
            .with_hint("quotes are doubled when there is no --escape"));
    }
    let is_syntax = |byte: u8| [format.delimiter, format.quote, Some(b'\r'), Some(b'\n')].contains(&Some(byte));
    if format.null.iter().flat_map(|null| null.bytes()).any(is_syntax) {
        return Err(Error::usage("the NULL marker cannot hold the delimiter, the quote or a line break"));
    }
    Ok(())
}

pub(crate) fn header(dialect: &TextDialect, columns: &[Column]) -> Vec<u8> {
    let mut header = Vec::new();
    TextEncoder::new(dialect.clone())
        .encode_fields(columns.iter().map(|column| Some(column.name.as_bytes())), &mut header);
    header
}
