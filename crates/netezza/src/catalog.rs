//! Asking the server about tables and queries.

use bulkwire_core::{Column, Identifier, Table, TableName};

use crate::sql::{catalog_of, quote_literal};
use crate::{Connection, Error};

/// A table or view, as the catalog has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relation {
    /// Its columns and key, under its exact name. That has a schema, and has a database only if it is in another.
    pub table: Table,
    /// What it is.
    pub kind: RelationKind,
}

/// Whether a relation stores rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelationKind {
    /// A table, whose rows have a DATASLICEID.
    Table,
    /// A view, a synonym, or a table of the system's or in an external file.
    View,
}

impl RelationKind {
    /// Functions, sequences and users may share a table's name.
    fn of(object_type: &str) -> Option<Self> {
        match object_type.trim().to_ascii_uppercase().as_str() {
            "TABLE" | "TEMP TABLE" | "SECURE TABLE" => Some(Self::Table),
            other => ["TABLE", "VIEW", "SYNONYM"].iter().any(|kind| other.ends_with(kind)).then_some(Self::View),
        }
    }
}

type TextRow = Vec<Option<String>>;

fn text(row: &TextRow, column: usize) -> Option<&str> {
    row.get(column)?.as_deref()
}

impl Connection {
    /// Describes a table or view, or gives `None` if it, its schema or its database does not exist. Bare names fold as
    /// the server folds them. Finding nothing is no error, so it leaves an open transaction as it is.
    pub async fn describe_table(&mut self, name: &TableName) -> Result<Option<Relation>, Error> {
        let Some(name) = self.resolve(name).await? else { return Ok(None) };
        let catalog = catalog_of(&name);
        let schema = quote_literal(name.schema.as_ref().map_or("", |schema| &schema.text));
        let is_table = format!("{} AND schema = {schema}", quote_literal(&name.table.text));

        // Only the catalog can confirm the name: a server may be set to ignore the schema in a statement.
        let objects = self.rows(&format!("SELECT objtype FROM {catalog}_v_objects WHERE objname = {is_table}")).await?;
        let Some(kind) = objects.iter().find_map(|row| RelationKind::of(text(row, 0)?)) else { return Ok(None) };

        let mut columns = self.describe(&format!("SELECT * FROM {} LIMIT 0", name.quoted())).await?;
        let attributes = format!("SELECT attname, attnotnull, coldefault FROM {catalog}_v_relation_column");
        for row in self.rows(&format!("{attributes} WHERE name = {is_table} ORDER BY attnum")).await? {
            if let Some(column) = columns.iter_mut().find(|column| Some(&*column.name) == text(&row, 0)) {
                column.nullable = !matches!(text(&row, 1), Some("true" | "t" | "1"));
                column.has_default = text(&row, 2).is_some_and(|default| !default.is_empty());
            }
        }
        let keys = format!("SELECT contype, attname FROM {catalog}_v_relation_keydata");
        let keys = self.rows(&format!("{keys} WHERE relation = {is_table} ORDER BY constraintname, conseq")).await?;
        let in_primary_key = keys.iter().filter(|row| text(row, 0).is_some_and(|kind| kind.trim() == "p"));
        let primary_key = in_primary_key.filter_map(|row| text(row, 1).map(String::from)).collect();
        Ok(Some(Relation { table: Table { name, columns, primary_key }, kind }))
    }

    /// The exact name that `name` means in this session, whether or not such a table exists. It has a schema, and has a
    /// database only if that is not the current one. `None` if there is no such database.
    pub async fn resolve(&mut self, name: &TableName) -> Result<Option<TableName>, Error> {
        let case = self.case();
        let mut name = name.folded(|name| case.fold(name));
        if let Some(database) = name.database.take() {
            let databases = self.rows("SELECT database, defschema FROM _v_database").await?;
            let Some(row) = databases.iter().find(|row| text(row, 0) == Some(&database.text)) else { return Ok(None) };
            name.schema = name.schema.or(text(row, 1).map(Identifier::exact));
            let current = self.value("SELECT current_catalog").await?;
            name.database = Some(database).filter(|database| Some(&database.text) != current.as_ref());
        }
        if name.schema.is_none() {
            name.schema = self.value("SELECT current_schema").await?.map(Identifier::exact);
        }
        Ok(Some(name))
    }

    /// The columns of a SELECT, which must not end in a semicolon, without reading its rows.
    pub async fn describe_query(&mut self, query: &str) -> Result<Vec<Column>, Error> {
        // The line break ends a comment that the query may finish with.
        self.describe(&format!("SELECT * FROM ({query}\n) AS described LIMIT 0")).await
    }

    async fn describe(&mut self, query_without_rows: &str) -> Result<Vec<Column>, Error> {
        let mut result = self.query(query_without_rows).await?;
        while result.next_chunk().await?.is_some() {}
        Ok(result.columns().to_vec())
    }

    async fn rows(&mut self, query: &str) -> Result<Vec<TextRow>, Error> {
        self.query(query).await?.collect_text().await
    }

    async fn value(&mut self, query: &str) -> Result<Option<String>, Error> {
        Ok(self.rows(query).await?.first().and_then(|row| text(row, 0)).map(String::from))
    }
}
