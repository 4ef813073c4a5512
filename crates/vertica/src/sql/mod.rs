//! Vertica's SQL as text: quoting, type names, limits, commits and parallel reads. Nothing here needs a connection.

mod commits;
mod snapshot;
mod types;

use std::fmt::Write;

pub use bulkwire_core::sql::{quote_identifier, quote_identifiers};
pub use commits::commits_itself;
pub use snapshot::{at_epoch, hash_buckets};
pub use types::{LIMITS, nearest_type, parse_type, type_name, type_of};
pub(crate) use types::{MAX_BYTES, MAX_LONG_BYTES, MAX_PRECISION};

/// A string literal that reads the same whether or not `standard_conforming_strings` is on.
///
/// NUL cannot be written. It is left as it is, and a [`Connection`](crate::Connection) refuses the statement.
///
/// ```
/// use bulkwire_vertica::sql::quote_literal;
///
/// assert_eq!(quote_literal("it's"), "'it''s'");
/// assert_eq!(quote_literal("C:\\\t'"), r"E'C:\\\011'''");
/// ```
pub fn quote_literal(text: &str) -> String {
    let needs_escapes = text.contains(|character: char| character == '\\' || character.is_ascii_control());
    let mut literal = String::from(if needs_escapes { "E'" } else { "'" });
    for character in text.chars() {
        match character {
            '\'' | '\\' => literal.extend([character; 2]),
            '\x01'..='\x1f' | '\x7f' => {
                write!(literal, "\\{:03o}", u32::from(character)).expect("a string takes any text");
            }
            _ => literal.push(character),
        }
    }
    literal + "'"
}
