mod client;
mod failures;
mod load;
mod opening;
mod queries;
mod transactions;
mod unload;
mod vectors;

use bulkwire_sandbox::{Config, NetezzaReadings, Sandbox};
use client::Client;

/// A server with `setup` already run, and a connection to it.
fn start_with(config: Config, setup: &str) -> (Sandbox, Client) {
    let sandbox = Sandbox::netezza(config).unwrap();
    let mut client = Client::connect(&sandbox);
    client.run(setup);
    (sandbox, client)
}

fn start(setup: &str) -> (Sandbox, Client) {
    start_with(Config::default(), setup)
}

fn start_under(netezza_readings: NetezzaReadings, setup: &str) -> (Sandbox, Client) {
    start_with(Config { netezza_readings, ..Config::default() }, setup)
}

/// The rows of the last statement.
pub(crate) fn run(statements: &[&str]) -> Vec<String> {
    let (query, setup) = statements.split_last().unwrap();
    start(&setup.join(";")).1.rows(query)
}

/// A load of the whole of table `t`.
fn insert(options: &str) -> String {
    format!("INSERT INTO t SELECT * FROM EXTERNAL 'data' USING (REMOTESOURCE 'jdbc' {options})")
}
