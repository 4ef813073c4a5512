//! Asking the server about tables, queries, nodes and epochs.

use std::net::IpAddr;

use bulkwire_core::sql::split_statements;
use bulkwire_core::{Column, Table, TableName};
use bulkwire_transport::ProtocolError;

use crate::protocol::Field;
use crate::sql::quote_literal;
use crate::{Connection, Error};

const NO_SUCH_TABLE: &str = "42V01";
const NO_SUCH_SCHEMA: &str = "3F000";

/// A node that is up.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Its export address, or else its own, for [`Config::node`](crate::Config::node). Often private to the cluster.
    pub address: Option<IpAddr>,
    /// False for an EPHEMERAL or EXECUTE node, which only computes.
    pub stores_data: bool,
}

impl Connection {
    /// Describes a table or view, or gives `None` if it or its schema does not exist.
    pub async fn describe_table(&mut self, name: &TableName) -> Result<Option<Table>, Error> {
        let fields = match self.fields_of(&name.quoted()).await {
            Err(Error::Refused(error))
                if [NO_SUCH_TABLE, NO_SUCH_SCHEMA].contains(&error.sqlstate()) && !error.rolled_back_transaction() =>
            {
                return Ok(None);
            }
            other => other?,
        };
        let filter = catalog_filter(name, &fields);
        let with_default = self
            .names(&format!("SELECT column_name FROM v_catalog.columns WHERE {filter} AND column_default <> ''"))
            .await?;
        let primary_key = self
            .names(&format!(
                "SELECT column_name FROM v_catalog.primary_keys WHERE {filter} AND constraint_type = 'p' \
                 ORDER BY ordinal_position"
            ))
            .await?;
        let mut columns: Vec<_> = fields.iter().map(Field::column).collect();
        for column in &mut columns {
            column.has_default |= with_default.contains(&column.name);
        }
        Ok(Some(Table { name: name.clone(), columns, primary_key }))
    }

    /// The columns of a SELECT, without reading its rows.
    pub async fn describe_query(&mut self, query: &str) -> Result<Vec<Column>, Error> {
        let statements = split_statements(query).map_err(|fault| Error::Usage(fault.to_string()))?;
        let [query] = statements.as_slice() else { return Err(Error::Usage("a query must be one statement".into())) };
        Ok(self.fields_of(&format!("({}) AS described", query.sql)).await?.iter().map(Field::column).collect())
    }

    /// The nodes that are up, without the spares.
    pub async fn up_nodes(&mut self) -> Result<Vec<Node>, Error> {
        // Columns differ between releases, so each is looked for by name.
        let result = self.query("SELECT * FROM v_catalog.nodes").await?;
        let names: Vec<_> = result.columns().iter().map(|column| column.name.to_ascii_lowercase()).collect();
        let node = |row: Vec<Option<String>>| {
            let value = |name: &str| row[names.iter().position(|found| found == name)?].as_deref();
            let address = |name| value(name)?.parse().ok();
            (value("node_state")? == "UP" && value("node_type") != Some("STANDBY")).then_some(Node {
                name: value("node_name")?.to_owned(),
                address: address("export_address").or_else(|| address("node_address")),
                stores_data: !matches!(value("node_type"), Some("EPHEMERAL" | "EXECUTE")),
            })
        };
        Ok(result.collect_text().await?.into_iter().filter_map(node).collect())
    }

    /// The newest closed epoch, which holds everything committed so far. See [`EpochRead`](crate::sql::EpochRead).
    pub async fn latest_epoch(&mut self) -> Result<u64, Error> {
        let current = self.execute("SELECT GET_CURRENT_EPOCH()").await?;
        let latest = current.and_then(|epoch| epoch.checked_sub(1));
        latest.ok_or_else(|| self.session.fail(ProtocolError::new("it gave no current epoch")))
    }

    async fn fields_of(&mut self, source: &str) -> Result<Vec<Field>, Error> {
        let result = self.query(&format!("SELECT * FROM {source} WHERE 1=0")).await?;
        let fields = result.fields().to_vec();
        result.collect_text().await?;
        Ok(fields)
    }

    async fn names(&mut self, query: &str) -> Result<Vec<String>, Error> {
        Ok(self.query(query).await?.collect_text().await?.into_iter().flatten().flatten().collect())
    }
}

/// Picks a table's rows of the catalog. Without a schema in the name, the search path decides, and the fields tell how.
fn catalog_filter(name: &TableName, fields: &[Field]) -> String {
    let origin = fields.first().and_then(|field| field.origin.as_ref());
    let found_in = origin.filter(|(_, table)| table.eq_ignore_ascii_case(&name.table.text)).map(|(schema, _)| schema);
    let schema = name.schema.as_ref().map(|schema| &schema.text).or(found_in);
    format!(
        "LOWER(table_schema) = LOWER({}) AND LOWER(table_name) = LOWER({})",
        schema.map_or_else(|| "CURRENT_SCHEMA()".into(), |schema| quote_literal(schema)),
        quote_literal(&name.table.text)
    )
}
