//! The client against the stand-in server, against scripted servers, and against recorded bytes.

mod codecs;
mod mock;
mod sandbox_copy;
mod sandbox_session;
mod scripted_copy;
mod scripted_session;
mod vectors;

use bulkwire_core::csv::{CsvDecoder, Dialect, Layout};
use bulkwire_core::{Batch, Checker, Column, Cursor, Decode};
use bulkwire_sandbox::Sandbox;
use bulkwire_vertica::{Autocommit, Config, Connection, CopyOptions, CopyPlan, Error, Settings, WireFormat, sql};

/// Reads no variable, so that the environment cannot point a test elsewhere.
fn config(login: &str, port: u16, query: &str) -> Config {
    let url = format!("vertica://{login}@127.0.0.1:{port}/db?{query}");
    Config::from_settings(Settings::parse(&url, &[], |_| None).unwrap()).unwrap()
}

async fn connect(login: &str, port: u16, query: &str) -> Result<Connection, Error> {
    Connection::connect(&config(login, port, query), Autocommit::Off).await
}

/// A stand-in server and a connection to it, with a table `t` of these columns if there are any.
async fn open(config: bulkwire_sandbox::Config, definitions: &str) -> (Sandbox, Connection) {
    let sandbox = Sandbox::vertica(config).unwrap();
    let mut connection = connect("u", sandbox.port(), "").await.unwrap();
    if !definitions.is_empty() {
        connection.execute(&format!("CREATE TABLE t ({definitions})")).await.unwrap();
    }
    (sandbox, connection)
}

/// Each row's values, with commas between.
async fn select(connection: &mut Connection, query: &str) -> Vec<String> {
    let rows = connection.query(query).await.unwrap().collect_text().await.unwrap();
    rows.into_iter().map(|row| row.into_iter().map(Option::unwrap).collect::<Vec<_>>().join(",")).collect()
}

/// Columns `c1`, `c2` and so on.
fn columns(types: &[&str]) -> Vec<Column> {
    types.iter().zip(1..).map(|(ty, n)| Column::new(format!("c{n}"), sql::parse_type(ty).unwrap())).collect()
}

fn native() -> CopyOptions {
    CopyOptions { format: WireFormat::Native, ..CopyOptions::default() }
}

/// A load of table `t`.
fn plan(columns: &[Column], options: &CopyOptions) -> CopyPlan {
    CopyPlan::new(&"t".parse().unwrap(), columns, options).unwrap()
}

/// The whole data of a COPY, from CSV in which every value fits its column.
fn encode(plan: &CopyPlan, columns: &[Column], csv: &str) -> Vec<u8> {
    let mut decoder = CsvDecoder::new(Dialect::default(), Layout::new(columns.len()));
    let (mut checker, mut encoder) = (Checker::new(columns, sql::LIMITS), plan.encoder());
    let (mut cursor, mut batch, mut data) = (Cursor::new(csv.as_bytes(), 1), Batch::default(), plan.header());
    while !cursor.bytes.is_empty() {
        decoder.decode(&mut cursor, &mut batch).unwrap();
        encoder.encode(&checker.check(&mut batch), &mut data);
        assert!(batch.rejects().is_empty(), "{:?}", batch.rejects());
    }
    data
}
