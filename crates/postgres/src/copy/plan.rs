//! A COPY statement, and the encoder that matches it.

use bulkwire_core::{Column, Encode, Leniency, TableName, Type};

use super::CopyFormat;
use crate::{Error, RowDecoder, ServerError, sql};

/// What becomes of a row that the server refuses for a bad value or a broken constraint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BadRows {
    /// It fails the whole COPY.
    Fail,
    /// It is found, reported to [`CopyIn::on_reject`](crate::CopyIn::on_reject) and left out. This needs a transaction.
    ///
    /// Rows then go in several COPY statements, each under a savepoint. So a statement trigger fires more than once,
    /// and a row may be rejected if its foreign key points to a later row of the same load. Deferred constraints are
    /// still checked only by COMMIT.
    Reject,
}

/// How rows get into one table. It needs no connection, and serves any number of them.
///
/// ```
/// use bulkwire_core::{Column, Type};
/// use bulkwire_postgres::{BadRows, CopyPlan};
///
/// let plan = CopyPlan::new(&"Orders".parse()?, &[Column::new("id", Type::BIGINT)], BadRows::Fail)?;
/// assert_eq!(plan.statement(), r#"COPY "orders" ("id") FROM STDIN (FORMAT binary)"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct CopyPlan {
    statement: String,
    format: CopyFormat,
    pub(super) bad_rows: BadRows,
    pub(crate) table: TableName,
    pub(crate) columns: Vec<Column>,
    pub(crate) leniency: Leniency,
}

impl CopyPlan {
    /// The columns must be as [`describe_table`](crate::Connection::describe_table) gives them, since binary data
    /// carries no types.
    pub fn new(table: &TableName, columns: &[Column], bad_rows: BadRows) -> Result<Self, Error> {
        if columns.is_empty() {
            return Err(Error::Usage("a COPY needs at least one column".into()));
        }
        let format = CopyFormat::for_columns(columns);
        let names = columns.iter().map(|column| column.name.as_str());
        names.clone().try_for_each(sql::check_identifier)?;
        let (name, list) = (sql::quote_table(table)?, sql::quote_identifiers(names));
        let statement = format!("COPY {name} ({list}) FROM STDIN (FORMAT {})", format.keyword());
        let (table, columns) = (TableName { database: None, ..table.folded(sql::fold) }, columns.to_vec());
        Ok(Self { statement, format, bad_rows, table, columns, leniency: Leniency::default() })
    }

    /// Lets the server round or cut the values of [`Type::Other`] columns, such as the elements of a `timestamp(0)[]`.
    /// Otherwise a row that it would alter is a bad row.
    pub fn with_leniency(self, leniency: Leniency) -> Self {
        Self { leniency, ..self }
    }

    /// The statement.
    pub fn statement(&self) -> &str {
        &self.statement
    }

    /// Binary, unless a column is a [`Type::Other`].
    pub fn format(&self) -> CopyFormat {
        self.format
    }

    /// An encoder for rows that were checked against the plan's columns and [`sql::LIMITS`]. Take one for each thread.
    pub fn encoder(&self) -> Box<dyn Encode> {
        self.format.encoder(self.bad_rows == BadRows::Reject)
    }

    /// Reads [`Reject::data`](crate::Reject::data). The values of a text COPY come as text.
    pub fn reject_decoder(&self) -> RowDecoder {
        let as_sent = |column: &Column| match self.format {
            CopyFormat::Binary => column.clone(),
            CopyFormat::Text => Column::new(&column.name, Type::TEXT),
        };
        RowDecoder::new(&self.columns.iter().map(as_sent).collect::<Vec<_>>())
    }

    /// The row that an error names, counted from 1 among those of its COPY statement.
    pub fn row_named(&self, error: &ServerError) -> Option<usize> {
        // The word before the number is in the server's language.
        self.position(error)?
            .split(|character: char| !character.is_ascii_digit())
            .find(|run| !run.is_empty())?
            .parse()
            .ok()
    }

    /// The index of the column that an error names.
    pub fn column_named(&self, error: &ServerError) -> Option<usize> {
        let after_line =
            self.position(error).map(|text| text.trim_start_matches("line ").trim_start_matches(char::is_numeric));
        let in_context = after_line.and_then(|text| text.strip_prefix(", column "));
        self.columns.iter().position(|Column { name, .. }| {
            let rest = in_context.and_then(|text| text.strip_prefix(name.as_str()));
            matches!(rest, Some(rest) if rest.is_empty() || rest.starts_with(": "))
                || error.fields().field(b'c') == Some(name)
        })
    }

    /// What follows the table's name in a context such as `COPY orders, line 3, column id: "x"`.
    fn position<'a>(&self, error: &'a ServerError) -> Option<&'a str> {
        Some(error.context()?.split_once(&format!("COPY {}, ", self.table.table.text))?.1)
    }
}
