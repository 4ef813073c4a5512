use bulkwire_sandbox::{Config, NetezzaReadings, Sandbox};

use super::{Client, start, start_under, start_with};
use crate::support::wait_for_statement;

const SETUP: &str = "CREATE TABLE t (a INT); CREATE TABLE u (a INT); CREATE TABLE w (a INT)";

/// Two sessions, each in a transaction.
fn rivals(setup: &str) -> (Sandbox, Client, Client) {
    let (sandbox, first) = start(&format!("{SETUP}; {setup}; BEGIN"));
    let mut second = Client::connect(&sandbox);
    second.run("BEGIN");
    (sandbox, first, second)
}

#[test]
fn after_an_error_statements_are_ignored_and_commit_rolls_back_without_a_word() {
    let (_sandbox, mut client) = start(&format!("{SETUP}; BEGIN; INSERT INTO t VALUES (1)"));
    client.refuses("SELECT 1 / 0", "Divide by 0");
    assert_eq!(client.run("INSERT INTO t VALUES (2); SELECT 1; COMMIT"), "*ABORT STATE*,*ABORT STATE*,COMMIT");
    assert_eq!(client.rows("SELECT count(*) FROM t"), ["0"]);
    assert!(client.query("COMMIT").text(b'N').contains("no transaction in progress"));
}

#[test]
fn the_snapshot_dates_from_begin() {
    let (_sandbox, mut first, mut second) = rivals("INSERT INTO t VALUES (1)");
    second.run("TRUNCATE t; INSERT INTO t VALUES (2); COMMIT");
    assert_eq!(first.rows("SELECT * FROM t"), ["1"]);
    first.run("COMMIT");
    assert_eq!(first.rows("SELECT * FROM t"), ["2"]);
}

#[test]
fn definitions_and_truncate_roll_back() {
    let (_sandbox, mut client) = start(&format!("{SETUP}; INSERT INTO t VALUES (1)"));
    client.run("BEGIN; TRUNCATE TABLE t; DROP TABLE u; CREATE TABLE x (a INT); ALTER TABLE w RENAME TO y; ROLLBACK");
    assert_eq!(client.rows("SELECT tablename, (SELECT a FROM t) FROM _v_table ORDER BY 1"), ["T|1", "U|1", "W|1"]);
}

#[test]
fn some_statements_cannot_run_in_a_transaction() {
    let (_sandbox, mut client) =
        start_under(NetezzaReadings { truncate_in_transaction: false, ..NetezzaReadings::default() }, SETUP);
    for sql in ["GROOM TABLE t", "GENERATE STATISTICS ON t", "TRUNCATE t", "BEGIN"] {
        client.refuses(&format!("BEGIN; {sql}"), "in a transaction block");
        client.run(&format!("ROLLBACK; {sql}"));
    }
}

#[test]
fn truncate_shuts_out_readers_and_writers_until_it_ends() {
    let config = Config { lock_timeout: std::time::Duration::ZERO, ..Config::default() };
    let (sandbox, mut first) = start_with(config, &format!("{SETUP}; BEGIN; TRUNCATE t"));
    let mut second = Client::connect(&sandbox);
    second.refuses("SELECT * FROM t", "waiting for a lock");
    second.refuses("INSERT INTO t VALUES (1)", "waiting for a lock");
    first.run("COMMIT");
    assert_eq!(second.rows("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn a_cancel_ends_a_wait() {
    let (sandbox, mut first, mut second) = rivals("");
    first.run("TRUNCATE t");
    second.ask("SELECT 'waiting' FROM t");
    wait_for_statement(&sandbox, "waiting");
    second.cancel(&sandbox);
    assert_eq!(second.until(b"Z").error(), "ERROR:  Query was cancelled.\n\0");
}

#[test]
fn of_two_rival_replacements_only_one_commits() {
    for (setup, rows_before) in [("", 0), ("INSERT INTO t VALUES (0)", 1)] {
        let (_sandbox, mut first, mut second) = rivals(setup);
        assert_eq!(first.run("DELETE FROM t; INSERT INTO t VALUES (1)"), format!("DELETE {rows_before},INSERT 0 1"));
        second.run("DELETE FROM t; INSERT INTO t VALUES (2)");
        first.run("COMMIT");
        second.refuses("COMMIT", "Could not serialize");
        assert_eq!(second.rows("SELECT * FROM t"), ["1"]);
    }
}

#[test]
fn a_write_fails_at_once_if_its_rival_has_committed() {
    let (_sandbox, mut first, mut second) = rivals("INSERT INTO t VALUES (0)");
    first.run("UPDATE t SET a = a + 1; COMMIT");
    second.refuses("UPDATE t SET a = a + 1", "Could not serialize");
}

#[test]
fn a_cycle_through_three_tables_is_found() {
    let (sandbox, mut first, mut second) = rivals("");
    let mut third = Client::connect(&sandbox);
    third.run("BEGIN; INSERT INTO t SELECT count(*) FROM w");
    first.run("INSERT INTO u SELECT count(*) FROM t; COMMIT");
    second.run("INSERT INTO w SELECT count(*) FROM u; COMMIT");
    third.refuses("COMMIT", "Could not serialize");
}

#[test]
fn transactions_that_have_a_serial_order_all_commit() {
    let (_sandbox, mut first, mut second) = rivals("INSERT INTO t VALUES (0)");
    first.run("INSERT INTO t VALUES (1)");
    second.run("DELETE FROM t; INSERT INTO t VALUES (2)");
    first.run("COMMIT");
    second.run("COMMIT");
    assert_eq!(first.rows("SELECT * FROM t ORDER BY 1"), ["1", "2"]);
}

#[test]
fn lone_statements_that_conflict_are_run_again() {
    let (sandbox, mut client) = start(&format!("{SETUP}; INSERT INTO t VALUES (0)"));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| Client::connect(&sandbox).run(&"UPDATE t SET a = a + 1;".repeat(25)));
        }
    });
    assert_eq!(client.rows("SELECT * FROM t"), ["100"]);
}
