//! An unload's statement, and the decoder that matches it.

use bulkwire_core::{Column, Type};

use crate::external::{self, FILE_NAME};
use crate::{PlanError, Site, UnloadDecoder, sql};

/// Everything about one unload that can be settled without a connection.
///
/// ```
/// use bulkwire_core::{Column, Type};
/// use bulkwire_netezza::{Site, UnloadPlan};
///
/// let plan = UnloadPlan::new("SELECT id FROM orders", &[Column::new("ID", Type::BIGINT)], Site::default())?;
/// assert!(plan.statement().starts_with("CREATE EXTERNAL TABLE '/bulkwire/stream' USING (REMOTESOURCE 'jdbc' "));
/// assert!(plan.statement().ends_with(" INCLUDEZEROSECONDS true) AS SELECT id FROM orders"));
/// # Ok::<(), bulkwire_netezza::PlanError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnloadPlan {
    statement: String,
    columns: Vec<Column>,
}

impl UnloadPlan {
    /// Plans an unload of one SELECT, whose `columns` must be as [`describe_query`](crate::Connection::describe_query)
    /// gives them: the text does not say which fields are NULL, nor in which encoding they are.
    ///
    /// Intervals, binary strings, geometry and JSON are refused. [`query`](crate::Connection::query) reads the first two.
    pub fn new(query: &str, columns: &[Column], site: Site) -> Result<Self, PlanError> {
        PlanError::check_count(columns)?;
        let is_refused =
            |column: &&Column| matches!(column.ty, Type::Interval { .. } | Type::Binary { .. } | Type::Other(_));
        if let Some(column) = columns.iter().find(is_refused) {
            return Err(PlanError::of_type(column));
        }
        let options = external::options(site);
        let statement =
            format!("CREATE EXTERNAL TABLE '{FILE_NAME}' USING ({options} INCLUDEZEROSECONDS true) AS {query}");
        Ok(Self { statement, columns: columns.to_vec() })
    }

    /// The statement, exactly as it is sent.
    pub fn statement(&self) -> &str {
        &self.statement
    }

    /// Whether every value is sure to arrive as it is stored. Floats are not: IBM's manual gives them 6 and 15 digits,
    /// too few to tell all of them apart. Nor is it known how a time's zone is written (IBM's Python client leaves out
    /// one of zero), or the catalog's ABSTIME, NAME and TEXT. [`query`](crate::Connection::query) reads them all as they
    /// are stored.
    pub fn is_exact(&self) -> bool {
        let is_in_doubt =
            |ty: &Type| matches!(*ty, Type::Float32 | Type::Float64 | Type::TimeTz { .. } | sql::ABSTIME | Type::TEXT);
        !self.columns.iter().any(|column| is_in_doubt(&column.ty))
    }

    /// A decoder for the chunks. Take one for each thread.
    pub fn decoder(&self) -> UnloadDecoder {
        UnloadDecoder::new(&self.columns)
    }
}
