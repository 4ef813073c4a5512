//! The statements that all dialects share.

use sqlparser::ast::{Expr, Query, TableFactor};
use sqlparser::tokenizer::Token;

use super::{Name, Reader, TypeName};
use crate::error::{Error, Result};

pub(crate) enum Statement {
    Query(Box<Query>),
    Change(Box<Change>),
    Definition(Definition),
}

/// A statement that changes rows.
pub(crate) enum Change {
    Insert { table: Name, columns: Option<Vec<String>>, rows: Box<Query> },
    Update { table: TableFactor, assignments: Vec<(String, Expr)>, from: Vec<TableFactor>, filter: Option<Expr> },
    Delete { table: TableFactor, filter: Option<Expr> },
    Merge(Box<Merge>),
}

pub(crate) struct Merge {
    pub(crate) target: TableFactor,
    pub(crate) source: TableFactor,
    pub(crate) on: Expr,
    pub(crate) update: Option<Vec<(String, Expr)>>,
    pub(crate) insert: Option<(Option<Vec<String>>, Vec<Expr>)>,
}

/// A statement that changes the catalog, or empties a table.
pub(crate) enum Definition {
    CreateSchema { name: String, if_missing: bool },
    CreateTable(TableDefinition),
    CreateView { name: Name, query: String, replace: bool },
    DropSchema { name: String, if_present: bool, cascade: bool },
    Drop { kind: ObjectKind, names: Vec<Name>, if_present: bool },
    Rename(Vec<(Name, String)>),
    Truncate(Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    Table,
    View,
}

pub(crate) struct TableDefinition {
    pub(crate) name: Name,
    pub(crate) if_missing: bool,
    pub(crate) temporary: bool,
    pub(crate) preserves_rows: bool,
    pub(crate) shape: TableShape,
    pub(crate) distribution: Vec<String>,
}

pub(crate) enum TableShape {
    Columns(Vec<ColumnDefinition>, Vec<KeyDefinition>),
    Like(Name),
    Query(Box<Query>),
}

pub(crate) struct ColumnDefinition {
    pub(crate) name: String,
    pub(crate) type_name: TypeName,
    pub(crate) nullable: bool,
    pub(crate) default: Option<String>,
}

pub(crate) struct KeyDefinition {
    pub(crate) columns: Vec<String>,
    pub(crate) primary: bool,
    pub(crate) enforced: bool,
}

/// Where in CREATE TABLE a vendor's clause stands.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Column,
    Table,
}

/// Takes one clause about physical storage, if one comes next.
pub(crate) type VendorClause = fn(&mut Reader, Place) -> Result<bool>;

impl Statement {
    /// Reads a whole statement.
    pub(crate) fn read(sql: &mut Reader, vendor_clause: VendorClause) -> Result<Self> {
        let statement = if sql.sees_query() {
            Self::Query(sql.query()?)
        } else if let Some(change) = change(sql)? {
            Self::Change(Box::new(change))
        } else {
            Self::Definition(definition(sql, vendor_clause)?)
        };
        sql.end()?;
        Ok(statement)
    }

    /// The statement's name, as a command tag gives it.
    pub(crate) fn verb(&self) -> &'static str {
        match self {
            Self::Query(_) => "SELECT",
            Self::Change(change) => match **change {
                Change::Insert { .. } => "INSERT",
                Change::Update { .. } => "UPDATE",
                Change::Delete { .. } => "DELETE",
                Change::Merge(_) => "MERGE",
            },
            Self::Definition(definition) => match definition {
                Definition::CreateSchema { .. } => "CREATE SCHEMA",
                Definition::CreateTable(_) => "CREATE TABLE",
                Definition::CreateView { .. } => "CREATE VIEW",
                Definition::DropSchema { .. } => "DROP SCHEMA",
                Definition::Drop { kind: ObjectKind::Table, .. } => "DROP TABLE",
                Definition::Drop { kind: ObjectKind::View, .. } => "DROP VIEW",
                Definition::Rename(_) => "ALTER TABLE",
                Definition::Truncate(_) => "TRUNCATE TABLE",
            },
        }
    }
}

fn change(sql: &mut Reader) -> Result<Option<Change>> {
    Ok(Some(if sql.take("INSERT INTO") {
        Change::Insert { table: sql.name()?, columns: column_list(sql)?, rows: sql.query()? }
    } else if sql.take("UPDATE") {
        let (table, assignments) = (sql.table()?, assignments(sql)?);
        let from = if sql.take("FROM") { sql.list(Reader::table)? } else { Vec::new() };
        Change::Update { table, assignments, from, filter: filter(sql)? }
    } else if sql.take("DELETE FROM") {
        Change::Delete { table: sql.table()?, filter: filter(sql)? }
    } else if sql.take("MERGE INTO") {
        Change::Merge(Box::new(merge(sql)?))
    } else {
        return Ok(None);
    }))
}

pub(crate) fn column_list(sql: &mut Reader) -> Result<Option<Vec<String>>> {
    (*sql.peek() == Token::LParen && !sql.sees_query()).then(|| sql.bracketed(Reader::identifier)).transpose()
}

fn assignments(sql: &mut Reader) -> Result<Vec<(String, Expr)>> {
    sql.expect("SET")?;
    sql.list(|sql| {
        let column = sql.identifier()?;
        sql.expect_token(&Token::Eq)?;
        Ok((column, sql.expr()?))
    })
}

fn filter(sql: &mut Reader) -> Result<Option<Expr>> {
    sql.take("WHERE").then(|| sql.expr()).transpose()
}

fn merge(sql: &mut Reader) -> Result<Merge> {
    let target = sql.table()?;
    sql.expect("USING")?;
    let source = sql.table()?;
    sql.expect("ON")?;
    let mut merge = Merge { target, source, on: sql.expr()?, update: None, insert: None };
    loop {
        if merge.update.is_none() && sql.take("WHEN MATCHED THEN UPDATE") {
            merge.update = Some(assignments(sql)?);
        } else if merge.insert.is_none() && sql.take("WHEN NOT MATCHED THEN INSERT") {
            let columns = column_list(sql)?;
            sql.expect("VALUES")?;
            merge.insert = Some((columns, sql.bracketed(Reader::expr)?));
        } else if merge.update.is_none() && merge.insert.is_none() {
            return Err(sql.unexpected());
        } else {
            return Ok(merge);
        }
    }
}

fn definition(sql: &mut Reader, vendor_clause: VendorClause) -> Result<Definition> {
    const CREATE_TABLE: [&str; 5] = [
        "CREATE TABLE",
        "CREATE TEMP TABLE",
        "CREATE TEMPORARY TABLE",
        "CREATE LOCAL TEMP TABLE",
        "CREATE LOCAL TEMPORARY TABLE",
    ];
    let cascade = |sql: &mut Reader| sql.take_any(&["CASCADE", "RESTRICT"]) == Some("CASCADE");
    Ok(if sql.take("CREATE SCHEMA") {
        Definition::CreateSchema { if_missing: sql.take("IF NOT EXISTS"), name: sql.identifier()? }
    } else if let Some(opening) = sql.take_any(&CREATE_TABLE) {
        Definition::CreateTable(table(sql, opening.contains("TEMP"), vendor_clause)?)
    } else if let Some(opening) = sql.take_any(&["CREATE VIEW", "CREATE OR REPLACE VIEW"]) {
        let name = sql.name()?;
        sql.expect("AS")?;
        Definition::CreateView { name, query: sql.source(Reader::query)?, replace: opening.contains("REPLACE") }
    } else if sql.take("DROP SCHEMA") {
        Definition::DropSchema { if_present: sql.take("IF EXISTS"), name: sql.identifier()?, cascade: cascade(sql) }
    } else if let Some(opening) = sql.take_any(&["DROP TABLE", "DROP VIEW"]) {
        let kind = if opening == "DROP VIEW" { ObjectKind::View } else { ObjectKind::Table };
        let drop = Definition::Drop { kind, if_present: sql.take("IF EXISTS"), names: sql.list(Reader::name)? };
        cascade(sql);
        drop
    } else if sql.take("ALTER TABLE") {
        let old = sql.list(Reader::name)?;
        sql.expect("RENAME TO").map_err(|_| Error::unsupported("any ALTER TABLE but RENAME TO"))?;
        let new = sql.list(Reader::identifier)?;
        if old.len() != new.len() {
            return Err(Error::Invalid("RENAME needs one new name for each table".to_owned()));
        }
        Definition::Rename(old.into_iter().zip(new).collect())
    } else if sql.take("TRUNCATE TABLE") {
        Definition::Truncate(sql.name()?)
    } else {
        return Err(sql.unexpected());
    })
}

fn table(sql: &mut Reader, temporary: bool, vendor_clause: VendorClause) -> Result<TableDefinition> {
    let preserves = |sql: &mut Reader| !sql.take("ON COMMIT DELETE ROWS") && sql.take("ON COMMIT PRESERVE ROWS");
    let (if_missing, name) = (sql.take("IF NOT EXISTS"), sql.name()?);
    let mut preserves_rows = preserves(sql);
    let shape = if sql.take("LIKE") {
        TableShape::Like(sql.name()?)
    } else if sql.take("AS") {
        TableShape::Query(sql.query()?)
    } else {
        let mut keys = Vec::new();
        let columns = sql.bracketed(|sql| match key(sql, None)? {
            Some(key) => {
                keys.push(key);
                Ok(None)
            }
            None => column(sql, &mut keys, vendor_clause).map(Some),
        })?;
        preserves_rows |= preserves(sql);
        TableShape::Columns(columns.into_iter().flatten().collect(), keys)
    };
    while vendor_clause(sql, Place::Table)? {}
    Ok(TableDefinition { name, if_missing, temporary, preserves_rows, shape, distribution: Vec::new() })
}

fn column(sql: &mut Reader, keys: &mut Vec<KeyDefinition>, vendor_clause: VendorClause) -> Result<ColumnDefinition> {
    let mut column =
        ColumnDefinition { name: sql.identifier()?, type_name: sql.type_name()?, nullable: true, default: None };
    loop {
        if let Some(words) = sql.take_any(&["NOT NULL", "NULL"]) {
            column.nullable = words == "NULL";
        } else if sql.take("DEFAULT") {
            column.default = Some(sql.source(Reader::operand)?);
        } else if let Some(key) = key(sql, Some(&column.name))? {
            keys.push(key);
        } else if !vendor_clause(sql, Place::Column)? {
            return Ok(column);
        }
    }
}

fn key(sql: &mut Reader, column: Option<&str>) -> Result<Option<KeyDefinition>> {
    let named = sql.take("CONSTRAINT").then(|| sql.identifier()).transpose()?.is_some();
    let Some(kind) = sql.take_any(&["PRIMARY KEY", "UNIQUE"]) else {
        let other = named || ["CHECK", "FOREIGN KEY", "REFERENCES"].iter().any(|words| sql.sees(words));
        return if other {
            Err(Error::unsupported("any constraint but NOT NULL, PRIMARY KEY and UNIQUE"))
        } else {
            Ok(None)
        };
    };
    let columns = match column {
        Some(column) => vec![column.to_owned()],
        None => sql.bracketed(Reader::identifier)?,
    };
    let enforced = sql.take_any(&["ENABLED", "DISABLED"]) == Some("ENABLED");
    Ok(Some(KeyDefinition { columns, primary: kind == "PRIMARY KEY", enforced }))
}
