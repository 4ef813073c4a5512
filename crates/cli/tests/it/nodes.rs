//! Where the streams go in a Vertica cluster.

use bulkwire_sandbox::Config;
use bulkwire_sandbox::Node::{self, Down, Ephemeral, Execute, Permanent, Standby};

use crate::support::{Db, Kind, Outcome, numbered_rows};

/// Loads a cluster, and gives the connections that came to each node but the first, where every session starts.
fn load(nodes: &[Node], options: &[&str]) -> (Outcome, Vec<u32>) {
    let db = Db::sandbox_with(Kind::Vertica, Config { nodes: nodes.to_vec(), ..Config::default() });
    let input = numbered_rows(100);
    let outcome = db.create_simple().load(&input, &[options, &["--buffer-size", "1KB"]].concat()).commits([100, 0, 0]);
    assert_eq!(db.rows(), input);
    (outcome, db.server().connections_by_node()[1..].to_vec())
}

#[test]
fn streams_spread_over_the_nodes_that_are_up() {
    assert_eq!(load(&[Permanent, Down, Permanent, Standby, Execute], &["--streams", "6"]).1, [0, 2, 0, 2]);
}

#[test]
fn non_data_nodes_are_the_ephemeral_and_execute_ones() {
    let nodes = [Permanent, Permanent, Ephemeral, Standby, Execute];
    assert_eq!(load(&nodes, &["--non-data-nodes", "--streams", "4"]).1, [0, 2, 0, 2]);
    assert_eq!(load(&nodes, &["--non-data-nodes"]).1, [0, 1, 0, 0]);
}

#[test]
fn without_any_non_data_node_the_job_says_so_and_uses_the_others() {
    let (outcome, connections) = load(&[Permanent, Permanent, Standby], &["--non-data-nodes", "--streams", "2"]);
    outcome.says("no ephemeral or execute node");
    assert_eq!(connections, [1, 0]);
}
