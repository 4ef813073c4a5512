//! Schemas, tables and views. The data file holds these as JSON, so a change of shape needs a new format version.

use serde::{Deserialize, Serialize};

use super::dialect::Rules;
use crate::error::{Error, Result};
use crate::sql::{Name, Names};
use crate::value::Type;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub(crate) schemas: Vec<String>,
    pub(crate) relations: Vec<Relation>,
}

/// A table or a view.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Relation {
    pub(crate) id: u64,
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) keys: Vec<Key>,
    /// The columns by which rows are spread over data slices.
    #[serde(default)]
    pub(crate) distribution: Vec<usize>,
    /// The query of a view.
    pub(crate) query: Option<String>,
    /// The only session that sees a temporary table.
    pub(crate) owner: Option<u32>,
    pub(crate) empties_at_commit: bool,
    /// Rows that were loaded and counted, but not kept.
    pub(crate) counted_rows: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) nullable: bool,
    pub(crate) default: Option<String>,
    pub(crate) identity: Option<Identity>,
    /// Set on a result column that comes straight from a table.
    #[serde(skip)]
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) start: i64,
    pub(crate) step: i64,
}

#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) id: u64,
    pub(crate) schema: String,
    pub(crate) table: String,
    pub(crate) index: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) columns: Vec<usize>,
    pub(crate) primary: bool,
    pub(crate) enforced: bool,
}

/// One step of a transaction, to be replayed on the shared catalog at COMMIT.
#[derive(Clone)]
pub(super) enum Edit {
    CreateSchema(String),
    DropSchema(String),
    Create(Relation),
    Drop(u64),
    Rename(u64, String),
    Truncate(u64),
    Count(u64, i64),
}

impl Column {
    pub(crate) fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, nullable: true, default: None, identity: None, origin: None }
    }
}

impl Relation {
    pub(crate) fn position(&self, column: &str, names: Names) -> Result<usize> {
        let found = self.columns.iter().position(|candidate| names.same(&candidate.name, column));
        found.ok_or_else(|| Error::UnknownColumn(column.to_owned()))
    }

    /// `c0, c1, ...`: SQLite never sees a user's names.
    pub(super) fn stored_columns(&self) -> String {
        (0..self.columns.len()).map(|index| format!("c{index}")).collect::<Vec<_>>().join(", ")
    }
}

impl Catalog {
    /// The schema's name as it was created.
    pub(super) fn schema(&self, name: Option<&str>, rules: &Rules) -> Result<&String> {
        let name = name.filter(|_| !rules.ignores_schemas).unwrap_or(rules.default_schema);
        let found = self.schemas.iter().find(|schema| rules.names.same(schema, name));
        found.ok_or_else(|| Error::UnknownSchema(name.to_owned()))
    }

    pub(super) fn find(&self, name: &Name, rules: &Rules) -> Result<&Relation> {
        let schema = self.schema(name.schema.as_deref(), rules)?;
        let is_named =
            |relation: &&Relation| relation.schema == *schema && rules.names.same(&relation.name, &name.table);
        // A temporary table hides a lasting one.
        let found = self.relations.iter().filter(is_named).max_by_key(|relation| relation.owner);
        found.ok_or_else(|| Error::UnknownTable(name.to_string()))
    }

    pub(super) fn get(&self, id: u64) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.id == id)
    }

    fn get_mut(&mut self, id: u64) -> Result<&mut Relation> {
        self.relations.iter_mut().find(|relation| relation.id == id).ok_or(Error::WriteConflict)
    }

    pub(super) fn apply(&mut self, edit: &Edit, rules: &Rules) -> Result<()> {
        match edit {
            Edit::CreateSchema(name) if self.schema(Some(name), rules).is_ok() => {
                return Err(Error::Duplicate(name.clone()));
            }
            Edit::CreateSchema(name) => self.schemas.push(name.clone()),
            Edit::DropSchema(name) if self.relations.iter().any(|relation| relation.schema == *name) => {
                return Err(Error::SchemaNotEmpty(name.clone()));
            }
            Edit::DropSchema(name) => self.schemas.retain(|schema| schema != name),
            Edit::Create(relation) => {
                self.schema(Some(&relation.schema), rules)?;
                self.check_free(relation, &relation.name, rules.names)?;
                self.relations.push(relation.clone());
            }
            Edit::Drop(id) => self.relations.retain(|relation| relation.id != *id),
            Edit::Rename(id, name) => {
                self.check_free(self.get(*id).ok_or(Error::WriteConflict)?, name, rules.names)?;
                self.get_mut(*id)?.name.clone_from(name);
            }
            Edit::Truncate(id) => self.get_mut(*id)?.counted_rows = 0,
            Edit::Count(id, rows) => self.get_mut(*id)?.counted_rows += rows,
        }
        Ok(())
    }

    fn check_free(&self, relation: &Relation, name: &str, names: Names) -> Result<()> {
        let clashes = |other: &Relation| {
            other.schema == relation.schema && other.owner == relation.owner && names.same(&other.name, name)
        };
        if self.relations.iter().any(clashes) { Err(Error::Duplicate(name.to_owned())) } else { Ok(()) }
    }
}
