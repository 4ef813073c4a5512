//! The system tables, with the columns that loaders and drivers read.

use super::results::FIRST_TABLE_OID;
use super::types;
use crate::config::Node;
use crate::db::{Catalog, Relation, SystemTable};
use crate::lock;
use crate::server::{Client, Server};
use crate::sql::Name;
use crate::value::{Type, Value};

const TEXT: Type = Type::varchar(128);
const LONG_TEXT: Type = Type::varchar(65_000);

/// The first release that spoke the protocol.
pub(super) fn version(protocol_minor: u16) -> &'static str {
    match protocol_minor {
        ..=6 => "v7.1.1-0",
        7 => "v8.0.0-0",
        8..=9 => "v9.0.0-0",
        10..=11 => "v11.1.1-0",
        12..=14 => "v12.0.4-0",
        15 => "v23.3.0-0",
        16.. => "v24.1.0-0",
    }
}

pub(super) fn node_name(index: usize) -> String {
    format!("v_sandbox_node{:04}", index + 1)
}

pub(super) fn session_id(client: &Client) -> String {
    format!("{}-1:{:#x}", node_name(client.node), client.id)
}

pub(super) fn table(name: &Name, catalog: &Catalog, server: &Server, client: &Client) -> Option<SystemTable> {
    let (views, tables): (Vec<_>, Vec<_>) = catalog.relations.iter().partition(|relation| relation.query.is_some());
    let (schema, table) = match name.table.to_lowercase().as_str() {
        "tables" => ("v_catalog", relations(&tables)),
        "views" => ("v_catalog", relations(&views)),
        "columns" => ("v_catalog", columns(&tables)),
        "view_columns" => ("v_catalog", columns(&views)),
        "primary_keys" => ("v_catalog", primary_keys(&tables)),
        "schemata" => {
            ("v_catalog", SystemTable::build(&catalog.schemas, &[("schema_name", TEXT, &|name| Value::text(name))]))
        }
        "nodes" => ("v_catalog", nodes(&server.config.nodes)),
        "dual" => ("v_catalog", SystemTable::build(&[""], &[("dummy", TEXT, &|_| Value::text("X"))])),
        "current_session" => ("v_monitor", sessions(std::slice::from_ref(client))),
        "sessions" | "user_sessions" => ("v_monitor", open_sessions(server)),
        "dc_session_starts" => ("v_internal", open_sessions(server)),
        _ => return None,
    };
    name.schema.as_ref().is_none_or(|given| given.eq_ignore_ascii_case(schema)).then_some(table)
}

fn relations(relations: &[&Relation]) -> SystemTable {
    SystemTable::build(
        relations,
        &[
            ("table_schema", TEXT, &|table| Value::text(&table.schema)),
            ("table_id", Type::BIGINT, &|table| Value::Int(FIRST_TABLE_OID + table.id.cast_signed())),
            ("table_name", TEXT, &|table| Value::text(&table.name)),
            ("is_temp_table", Type::Bool, &|table| Value::truth(table.owner.is_some())),
        ],
    )
}

fn columns(relations: &[&Relation]) -> SystemTable {
    let items = relations
        .iter()
        .flat_map(|table| table.columns.iter().zip(1..).map(move |(column, position)| (table, column, position)));
    let digits = |ty, pick: fn(u32, u32) -> u32| match ty {
        Type::Numeric { precision, scale } => Value::Int(pick(precision, scale).into()),
        _ => Value::Null,
    };
    SystemTable::build(
        &items.collect::<Vec<_>>(),
        &[
            ("table_schema", TEXT, &|(table, ..)| Value::text(&table.schema)),
            ("table_name", TEXT, &|(table, ..)| Value::text(&table.name)),
            ("column_name", TEXT, &|(_, column, _)| Value::text(&column.name)),
            ("data_type", TEXT, &|(_, column, _)| Value::text(types::name(column.ty))),
            ("data_type_id", Type::BIGINT, &|(_, column, _)| Value::Int(types::oid(column.ty).into())),
            ("data_type_length", Type::BIGINT, &|(_, column, _)| Value::Int(types::max_bytes(column.ty) as i64)),
            ("numeric_precision", Type::BIGINT, &|(_, column, _)| digits(column.ty, |precision, _| precision)),
            ("numeric_scale", Type::BIGINT, &|(_, column, _)| digits(column.ty, |_, scale| scale)),
            ("ordinal_position", Type::BIGINT, &|(.., position)| Value::Int(*position)),
            ("is_nullable", Type::Bool, &|(_, column, _)| Value::truth(column.nullable)),
            ("column_default", LONG_TEXT, &|(_, column, _)| Value::text(column.default.clone().unwrap_or_default())),
            ("is_identity", Type::Bool, &|(_, column, _)| Value::truth(column.identity.is_some())),
        ],
    )
}

fn primary_keys(tables: &[&Relation]) -> SystemTable {
    let keys = tables.iter().filter_map(|table| Some((table, table.keys.iter().find(|key| key.primary)?)));
    let items = keys.flat_map(|(table, key)| {
        key.columns.iter().zip(1..).map(move |(&index, position)| (table, key, index, position))
    });
    SystemTable::build(
        &items.collect::<Vec<_>>(),
        &[
            ("constraint_name", TEXT, &|_| Value::text("C_PRIMARY")),
            ("column_name", TEXT, &|(table, _, index, _)| Value::text(&table.columns[*index].name)),
            ("ordinal_position", Type::BIGINT, &|(.., position)| Value::Int(*position)),
            ("table_name", TEXT, &|(table, ..)| Value::text(&table.name)),
            ("constraint_type", TEXT, &|_| Value::text("p")),
            ("is_enabled", Type::Bool, &|(_, key, ..)| Value::truth(key.enforced)),
            ("table_schema", TEXT, &|(table, ..)| Value::text(&table.schema)),
        ],
    )
}

fn nodes(nodes: &[Node]) -> SystemTable {
    let kind = |node| match node {
        Node::Permanent | Node::Down => "PERMANENT",
        Node::Ephemeral => "EPHEMERAL",
        Node::Execute => "EXECUTE",
        Node::Standby => "STANDBY",
    };
    let address = |&(index, _): &(usize, Node)| Value::text(Node::address(index).to_string());
    SystemTable::build(
        &nodes.iter().copied().enumerate().collect::<Vec<_>>(),
        &[
            ("node_name", TEXT, &|&(index, _)| Value::text(node_name(index))),
            ("node_state", TEXT, &|&(_, node)| Value::text(if node == Node::Down { "DOWN" } else { "UP" })),
            ("node_address", TEXT, &address),
            ("export_address", TEXT, &address),
            ("node_type", TEXT, &|&(_, node)| Value::text(kind(node))),
            ("is_ephemeral", Type::Bool, &|&(_, node)| Value::truth(node == Node::Ephemeral)),
        ],
    )
}

fn open_sessions(server: &Server) -> SystemTable {
    let clients = lock(&server.clients);
    sessions(&clients.values().filter(|client| client.properties.get().is_some()).cloned().collect::<Vec<_>>())
}

fn sessions(clients: &[Client]) -> SystemTable {
    let property = |name| move |client: &Client| Value::text(client.property(name));
    SystemTable::build(
        clients,
        &[
            ("node_name", TEXT, &|client| Value::text(node_name(client.node))),
            ("user_name", TEXT, &property("user")),
            ("session_id", TEXT, &|client| Value::text(session_id(client))),
            ("client_label", LONG_TEXT, &property("client_label")),
            ("client_type", LONG_TEXT, &property("client_type")),
            ("client_version", LONG_TEXT, &property("client_version")),
            ("client_os", LONG_TEXT, &property("client_os")),
            ("client_os_user_name", LONG_TEXT, &property("client_os_user_name")),
            ("client_os_hostname", LONG_TEXT, &property("client_os_hostname")),
        ],
    )
}
