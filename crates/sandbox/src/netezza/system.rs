//! The catalog views, with the columns that loaders and drivers read.

use super::dialect::{Netezza, SLICES};
use super::types::{self, INTEGER};
use crate::db::{Catalog, Relation, SystemTable};
use crate::sql::Name;
use crate::value::{Layout, Type, Value};

pub(super) const DATABASE_OID: i64 = 200_000;
pub(super) const NAME: Type = Type::Text { length: 128, layout: Layout::Varying, national: true };
const LONG_TEXT: Type = Type::Text { length: 4000, layout: Layout::Varying, national: true };

pub(super) fn table(name: &Name, catalog: &Catalog, netezza: &Netezza) -> Option<SystemTable> {
    let (fold, default_schema) = (netezza.rules.names.fold, netezza.rules.default_schema);
    let all: Vec<_> = catalog.relations.iter().collect();
    let tables: Vec<_> = catalog.relations.iter().filter(|relation| relation.query.is_none()).collect();
    let mut table = match name.table.to_lowercase().as_str() {
        "_v_objects" => relations(&all, "objname"),
        "_v_table" => relations(&tables, "tablename"),
        "_v_relation_column" => columns(&all),
        "_v_relation_keydata" => keys(&tables),
        "_v_table_dist_map" => distributions(&tables),
        "_v_schema" => SystemTable::build(&catalog.schemas, &[("schema", NAME, &|name| Value::text(name))]),
        "_v_dslice" => {
            SystemTable::build(&Vec::from_iter(1..=SLICES), &[("ds_id", INTEGER, &|&id| Value::Int(id.into()))])
        }
        "_v_odbc_feature" => SystemTable::build(
            &[(); 0],
            &[("feature", NAME, &|()| Value::Null), ("spec_level", NAME, &|()| Value::Null)],
        ),
        "_v_database" => SystemTable::build(
            &[&netezza.identity.database],
            &[
                ("objid", INTEGER, &|_| Value::Int(DATABASE_OID)),
                ("database", NAME, &|name| Value::text(*name)),
                ("defschema", NAME, &|_| Value::text(default_schema)),
                ("encoding", INTEGER, &|_| Value::Int(0)),
            ],
        ),
        _ => return None,
    };
    table.columns.iter_mut().for_each(|column| column.name = fold(&column.name));
    let is_home = |schema: &String| schema == default_schema || *schema == fold("definition_schema");
    (name.table == fold(&name.table) && name.schema.as_ref().is_none_or(is_home)).then_some(table)
}

fn relations(relations: &[&Relation], name_column: &str) -> SystemTable {
    let kind = |relation: &Relation| match relation {
        Relation { query: Some(_), .. } => "VIEW",
        Relation { owner: Some(_), .. } => "TEMP TABLE",
        _ => "TABLE",
    };
    SystemTable::build(
        relations,
        &[
            ("objid", INTEGER, &|table| Value::Int(DATABASE_OID + table.id.cast_signed())),
            (name_column, NAME, &|table| Value::text(&table.name)),
            ("schema", NAME, &|table| Value::text(&table.schema)),
            ("objtype", NAME, &|table| Value::text(kind(table))),
            // It is an estimate, and the sandbox keeps no statistics.
            ("reltuples", Type::BIGINT, &|_| Value::Int(0)),
        ],
    )
}

fn columns(relations: &[&Relation]) -> SystemTable {
    let items =
        relations.iter().flat_map(|table| table.columns.iter().zip(1..).map(move |(column, n)| (table, column, n)));
    SystemTable::build(
        &items.collect::<Vec<_>>(),
        &[
            ("name", NAME, &|(table, ..)| Value::text(&table.name)),
            ("schema", NAME, &|(table, ..)| Value::text(&table.schema)),
            ("attname", NAME, &|(_, column, _)| Value::text(&column.name)),
            ("attnum", INTEGER, &|(.., position)| Value::Int(*position)),
            ("format_type", NAME, &|(_, column, _)| Value::text(types::name(column.ty))),
            ("attnotnull", Type::Bool, &|(_, column, _)| Value::truth(!column.nullable)),
            ("coldefault", LONG_TEXT, &|(_, column, _)| column.default.as_ref().map_or(Value::Null, Value::text)),
        ],
    )
}

fn keys(tables: &[&Relation]) -> SystemTable {
    let keys =
        tables.iter().flat_map(|table| table.keys.iter().zip(1..).map(move |(key, number)| (table, key, number)));
    let items = keys.flat_map(|(table, key, number)| {
        key.columns.iter().zip(1..).map(move |(&index, position)| (table, key, number, index, position))
    });
    SystemTable::build(
        &items.collect::<Vec<_>>(),
        &[
            ("relation", NAME, &|(table, ..)| Value::text(&table.name)),
            ("schema", NAME, &|(table, ..)| Value::text(&table.schema)),
            ("constraintname", NAME, &|(table, _, number, ..)| Value::text(format!("KEY_{}_{number}", table.id))),
            ("contype", Type::varchar(1), &|(_, key, ..)| Value::text(if key.primary { "p" } else { "u" })),
            ("attname", NAME, &|(table, .., index, _)| Value::text(&table.columns[*index].name)),
            ("conseq", INTEGER, &|(.., position)| Value::Int(*position)),
        ],
    )
}

fn distributions(tables: &[&Relation]) -> SystemTable {
    let items =
        tables.iter().flat_map(|table| table.distribution.iter().zip(1..).map(move |(&index, n)| (table, index, n)));
    SystemTable::build(
        &items.collect::<Vec<_>>(),
        &[
            ("tablename", NAME, &|(table, ..)| Value::text(&table.name)),
            ("schema", NAME, &|(table, ..)| Value::text(&table.schema)),
            ("attname", NAME, &|(table, index, _)| Value::text(&table.columns[*index].name)),
            ("distseqno", INTEGER, &|(.., position)| Value::Int(*position)),
        ],
    )
}
