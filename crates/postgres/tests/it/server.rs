//! The real server, and what most tests do with it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering};

use bulkwire_core::print::{self, Style};
use bulkwire_core::{Batch, Checker, Cursor, Decode, Table, Type, Value};
use bulkwire_postgres::{BadRows, Config, Connection, CopyCounts, CopyPlan, Error, Reject, Settings, sql};

pub(crate) fn config_of(url: &str) -> Config {
    let mut config = Config::from_settings(Settings::parse(url, &[], |_| None).unwrap()).unwrap();
    config.passfile = None;
    config
}

pub(crate) fn config() -> Config {
    config_of(&std::env::var("BULKWIRE_TEST_POSTGRES").expect("run this under scripts/with-postgres"))
}

/// A connection that works in a new schema of its own, and what another needs to join it there.
pub(crate) async fn in_new_schema(setup: &str) -> (Connection, Config) {
    static SCHEMAS: AtomicU32 = AtomicU32::new(0);
    let schema = format!("test_{}_{}", std::process::id(), SCHEMAS.fetch_add(1, Ordering::Relaxed));
    let mut config = config();
    config.current_schema = Some(schema.clone());
    let mut connection = Connection::connect(&config).await.unwrap();
    connection.execute(&format!("CREATE SCHEMA {schema}; {setup}")).await.unwrap();
    (connection, config)
}

pub(crate) async fn connect(setup: &str) -> Connection {
    in_new_schema(setup).await.0
}

pub(crate) async fn describe(connection: &mut Connection, name: &str) -> Table {
    connection.describe_table(&name.parse().unwrap()).await.unwrap().unwrap()
}

/// Each row as our own printers show it, with `|` between values and `NULL` for NULL.
pub(crate) async fn rows(connection: &mut Connection, sql: &str) -> Vec<String> {
    let mut stream = connection.query(sql).await.unwrap();
    let (mut decoder, mut lines) = (stream.decoder(), Vec::new());
    while let Some(chunk) = stream.next_chunk().await.unwrap() {
        let mut cursor = chunk.cursor();
        assert_eq!(cursor.line, lines.len() as u64 + 1);
        lines.extend(decode(&mut decoder, &mut cursor));
        assert_eq!(chunk.first_row + chunk.rows, cursor.line);
    }
    lines
}

pub(crate) fn decode(decoder: &mut dyn Decode, cursor: &mut Cursor<'_>) -> Vec<String> {
    let (mut batch, mut lines) = (Batch::default(), Vec::new());
    while !cursor.bytes.is_empty() {
        decoder.decode(cursor, &mut batch).unwrap();
        let rows = batch.rows();
        let line = |row| rows.columns().map(|column| show(column.value(row))).collect::<Vec<_>>().join("|");
        lines.extend(rows.kept().map(line));
    }
    lines
}

fn show(value: Value<'_>) -> String {
    let mut text = Vec::new();
    print::value(value, &Style::ISO, &mut text);
    if value == Value::Null { "NULL".into() } else { String::from_utf8(text).unwrap() }
}

/// Checks and encodes rows that are written as [`rows`] shows them. Also returns the lines that the check refused.
pub(crate) fn encode(plan: &CopyPlan, table: &Table, first_line: u64, rows: &[impl AsRef<str>]) -> (Vec<u8>, Vec<u64>) {
    let (mut batch, mut data) = (Batch::default(), Vec::new());
    batch.reset(&vec![Type::TEXT; table.columns.len()]);
    for (line, row) in (first_line..).zip(rows) {
        let value = |text| if text == "NULL" { Value::Null } else { Value::Text(str::as_bytes(text)) };
        batch.push_row(line, &row.as_ref().split('|').map(value).collect::<Vec<_>>());
    }
    plan.encoder().encode(&Checker::new(&table.columns, sql::LIMITS).check(&mut batch), &mut data);
    (data, batch.rejects().iter().map(|reject| reject.line).collect())
}

#[derive(Debug, Default)]
pub(crate) struct Loaded {
    pub(crate) counts: CopyCounts,
    pub(crate) refused_by_check: Vec<u64>,
    pub(crate) rejects: Vec<Reject>,
}

/// Loads the table `t` in a transaction, `chunk_rows` at a time, and commits whatever happens.
pub(crate) async fn load(
    connection: &mut Connection,
    bad_rows: BadRows,
    chunk_rows: usize,
    rows: &[impl AsRef<str>],
) -> Result<Loaded, Error> {
    let table = describe(connection, "t").await;
    let (plan, mut loaded) = (CopyPlan::new(&table.name, &table.columns, bad_rows)?, Loaded::default());
    connection.execute("BEGIN").await?;
    let counts = async {
        let mut copy = connection.copy(&plan).await?.on_reject(|reject| {
            loaded.rejects.push(reject);
            ControlFlow::Continue(())
        });
        for (first_line, chunk) in (1..).step_by(chunk_rows).zip(rows.chunks(chunk_rows)) {
            let (data, refused) = encode(&plan, &table, first_line, chunk);
            loaded.refused_by_check.extend(refused);
            copy.send(&data).await?;
        }
        copy.finish().await
    }
    .await;
    let committed = connection.execute("COMMIT").await;
    loaded.counts = counts?;
    committed.map(|_| loaded)
}

pub(crate) fn sqlstate(error: &Error) -> &str {
    error.server_error().map_or("none", |error| error.sqlstate())
}
