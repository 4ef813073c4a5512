mod client;
mod copy;
mod data_file;
mod faults;
mod opening;
mod queries;
mod transactions;
mod values;
mod vectors;

use bulkwire_sandbox::{Config, Sandbox};
use client::Client;

use crate::support::wait_for_statement;

/// A server with `setup` already run, and a connection to it.
fn start_with(config: Config, setup: &str) -> (Sandbox, Client) {
    let sandbox = Sandbox::vertica(config).unwrap();
    let mut client = Client::connect(&sandbox);
    client.rows(setup);
    (sandbox, client)
}

/// The rows of the last statement.
pub(crate) fn run(statements: &[&str]) -> Vec<String> {
    let (_sandbox, mut client) = start("");
    statements.iter().fold(Vec::new(), |_, sql| client.rows(sql))
}

fn start(setup: &str) -> (Sandbox, Client) {
    start_with(Config::default(), setup)
}
