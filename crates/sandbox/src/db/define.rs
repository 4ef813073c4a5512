//! CREATE, DROP, RENAME and TRUNCATE. All are transactional here; a dialect in which they are not commits around them.

use super::catalog::{Column, Edit, Key, Relation};
use super::locks::Lock;
use super::plan::Planner;
use super::session::Session;
use crate::error::{Error, Result};
use crate::lock;
use crate::sql::{ColumnDefinition, Definition, KeyDefinition, Name, ObjectKind, Reader, TableDefinition, TableShape};

pub(crate) const MAX_COLUMNS: usize = 1600;

impl Session {
    pub(crate) fn define(&mut self, definition: &Definition) -> Result<()> {
        let rules = self.store.rules;
        match definition {
            Definition::CreateSchema { name, if_missing: true }
                if self.view.catalog.schema(Some(name), rules).is_ok() =>
            {
                Ok(())
            }
            Definition::CreateSchema { name, .. } => self.edit(Edit::CreateSchema(name.clone())),
            Definition::CreateTable(table) if table.if_missing && self.find(&table.name).is_ok() => Ok(()),
            Definition::CreateTable(table) => self.create_table(table),
            Definition::CreateView { name, query, replace } => {
                let columns = self.describe(&*Reader::of(query, rules.names)?.query()?)?;
                if *replace && self.find(name).is_ok() {
                    self.drop_relation(name, ObjectKind::View)?;
                }
                self.create(name, Relation { columns, query: Some(query.clone()), ..Relation::default() }).map(drop)
            }
            Definition::DropSchema { name, if_present, cascade } => match self.view.catalog.schema(Some(name), rules) {
                Err(_) if *if_present => Ok(()),
                schema => self.drop_schema(schema?.clone(), *cascade),
            },
            Definition::Drop { kind, names, if_present } => {
                names.iter().try_for_each(|name| match self.drop_relation(name, *kind) {
                    Err(Error::UnknownTable(_) | Error::UnknownSchema(_)) if *if_present => Ok(()),
                    other => other,
                })
            }
            Definition::Rename(pairs) => pairs.iter().try_for_each(|(old, new)| {
                let table = self.lock(old, Lock::Exclusive)?;
                self.edit(Edit::Rename(table.id, new.clone()))
            }),
            Definition::Truncate(name) => {
                let table = self.lock(name, Lock::Exclusive)?;
                self.transaction.written.remove(&table.id);
                self.transaction.start_writing(&self.sqlite, &table)?;
                self.edit(Edit::Truncate(table.id))
            }
        }
    }

    /// Creates a table with nothing but columns. A temporary one keeps its rows until the session ends.
    pub(crate) fn create_plain_table(&mut self, name: &Name, columns: Vec<Column>, temporary: bool) -> Result<()> {
        self.create(name, Relation { columns, owner: temporary.then_some(self.id), ..Relation::default() }).map(drop)
    }

    fn create_table(&mut self, definition: &TableDefinition) -> Result<()> {
        let mut table = Relation {
            owner: definition.temporary.then_some(self.id),
            empties_at_commit: definition.temporary && !definition.preserves_rows,
            ..Relation::default()
        };
        match &definition.shape {
            TableShape::Columns(columns, keys) => self.add_columns(&mut table, columns, keys)?,
            TableShape::Like(model) => {
                let model = self.find(model)?;
                table.columns =
                    model.columns.iter().map(|column| Column { identity: None, ..column.clone() }).collect();
                table.keys.clone_from(&model.keys);
            }
            TableShape::Query(query) => {
                table.columns =
                    self.describe(query)?.into_iter().map(|column| Column::new(column.name, column.ty)).collect();
            }
        }
        let positions = definition.distribution.iter().map(|name| table.position(name, self.store.rules.names));
        table.distribution = positions.collect::<Result<_>>()?;
        let table = self.create(&definition.name, table)?;
        if let TableShape::Query(query) = &definition.shape {
            self.insert(&table, None, query)?;
        }
        Ok(())
    }

    fn add_columns(&self, table: &mut Relation, columns: &[ColumnDefinition], keys: &[KeyDefinition]) -> Result<()> {
        for definition in columns {
            let mut column = self.dialect.column(&definition.name, &definition.type_name)?;
            column.nullable &= definition.nullable;
            column.default.clone_from(&definition.default);
            // A default that cannot be planned is refused now, rather than at the first INSERT.
            Planner::new(self).default_of(&column)?;
            table.columns.push(column);
        }
        for key in keys {
            let columns = key.columns.iter().map(|name| table.position(name, self.store.rules.names));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            columns.iter().for_each(|&index| table.columns[index].nullable &= !key.primary);
            table.keys.push(Key { columns, primary: key.primary, enforced: key.enforced });
        }
        if table.keys.iter().filter(|key| key.primary).count() > 1 {
            return Err(Error::Invalid("a table can have only one primary key".to_owned()));
        }
        Ok(())
    }

    fn create(&mut self, name: &Name, mut relation: Relation) -> Result<Relation> {
        let rules = self.store.rules;
        self.dialect.check_database(name)?;
        if !(1..=MAX_COLUMNS).contains(&relation.columns.len()) {
            return Err(Error::Invalid(format!("a table must have from 1 to {MAX_COLUMNS} columns")));
        }
        for (index, column) in relation.columns.iter().enumerate() {
            if relation.position(&column.name, rules.names)? != index {
                return Err(Error::Invalid(format!("column \"{}\" is named twice", column.name)));
            }
        }
        relation.schema.clone_from(self.view.catalog.schema(name.schema.as_deref(), rules)?);
        relation.name.clone_from(&name.table);
        relation.id = {
            let mut counters = lock(&self.store.counters);
            counters.relations += 1;
            counters.relations
        };
        self.edit(Edit::Create(relation.clone()))?;
        if relation.query.is_none() {
            self.transaction.start_writing(&self.sqlite, &relation)?;
        }
        Ok(relation)
    }

    fn drop_relation(&mut self, name: &Name, kind: ObjectKind) -> Result<()> {
        let id = match (kind, self.find(name)?) {
            (ObjectKind::View, view) if view.query.is_some() => view.id,
            (ObjectKind::View, _) => return Err(Error::Invalid(format!("\"{name}\" is a table, not a view"))),
            (ObjectKind::Table, _) => self.lock(name, Lock::Exclusive)?.id,
        };
        self.edit(Edit::Drop(id))
    }

    fn drop_schema(&mut self, schema: String, cascade: bool) -> Result<()> {
        let members = self.view.catalog.relations.iter().filter(|relation| cascade && relation.schema == schema);
        for member in members.cloned().collect::<Vec<_>>() {
            let kind = if member.query.is_some() { ObjectKind::View } else { ObjectKind::Table };
            self.drop_relation(&Name { database: None, schema: Some(member.schema), table: member.name }, kind)?;
        }
        self.edit(Edit::DropSchema(schema))
    }
}
