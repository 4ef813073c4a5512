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

/// A server with `setup` already run, and a connection to it.
fn start_with(config: Config, setup: &str) -> (Sandbox, Client) {
    let sandbox = Sandbox::vertica(config).unwrap();
    let mut client = Client::connect(&sandbox);
    client.rows(setup);
    (sandbox, client)
}

fn start(setup: &str) -> (Sandbox, Client) {
    start_with(Config::default(), setup)
}

/// Waits until the server has received a query that holds `text`.
fn wait_for_statement(sandbox: &Sandbox, text: &str) {
    while !sandbox.statements().iter().any(|sql| sql.contains(text)) {
        std::thread::yield_now();
    }
}
