//! Netezza's SQL as text: quoting, folding, type names, limits and parallel reads. Nothing here needs a connection.

mod types;

use std::num::NonZeroUsize;

use bulkwire_core::TableName;
pub use bulkwire_core::sql::{quote_identifier, quote_identifiers};
pub(crate) use types::{ABSTIME, INTERVAL, MAX_PRECISION, fits_a_row, varchar};
pub use types::{LIMITS, nearest_type, parse_type, share_a_row, type_name, type_of};

/// The most columns in a table.
pub(crate) const MAX_COLUMNS: usize = 1600;

/// What a server turns names into that are not in quotes. It is chosen when the system is set up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Case {
    /// Capitals.
    #[default]
    Upper,
    /// Small letters.
    Lower,
}

impl Case {
    /// The name that a bare one means.
    ///
    /// ```
    /// assert_eq!(bulkwire_netezza::sql::Case::Upper.fold("größe_1"), "GRÖßE_1");
    /// ```
    pub fn fold(self, name: &str) -> String {
        fn single(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
            letters.next().filter(|_| letters.len() == 0)
        }
        let fold = |letter: char| match self {
            Self::Upper => single(letter.to_uppercase()).unwrap_or(letter),
            Self::Lower => single(letter.to_lowercase()).unwrap_or(letter),
        };
        name.chars().map(fold).collect()
    }
}

/// A string literal. Only the quote is special in one, and a backslash is not.
///
/// NUL cannot be written. It is left as it is, and a [`Connection`](crate::Connection) refuses the statement.
///
/// ```
/// assert_eq!(bulkwire_netezza::sql::quote_literal(r"it's C:\"), r"'it''s C:\'");
/// ```
pub fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// What goes before the name of a catalog view that covers `table`, since each database has its own.
pub fn catalog_of(table: &TableName) -> String {
    table.database.as_ref().map(|database| quote_identifier(&database.text) + "..").unwrap_or_default()
}

/// One condition for each of `count` streams, which together read every row of a table once. They need no count of the
/// data slices, and cannot miss one. A view or a subquery has no DATASLICEID.
///
/// Sessions share no snapshot, so check the streams' total against a count, and use them on tables at rest.
///
/// ```
/// let conditions = bulkwire_netezza::sql::data_slice_conditions(2.try_into()?);
/// assert_eq!(conditions, ["(DATASLICEID % 2) = 0", "(DATASLICEID % 2) = 1"]);
/// # Ok::<(), std::num::TryFromIntError>(())
/// ```
pub fn data_slice_conditions(count: NonZeroUsize) -> Vec<String> {
    (0..count.get()).map(|stream| format!("(DATASLICEID % {count}) = {stream}")).collect()
}
