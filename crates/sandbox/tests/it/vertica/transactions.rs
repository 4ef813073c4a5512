use std::time::Duration;

use bulkwire_sandbox::Config;

use super::{Client, start, start_with, wait_for_statement};

const TABLE: &str = "CREATE TABLE t (a INT)";
const ALL: &str = "SELECT a FROM t ORDER BY a";

fn impatient() -> Config {
    Config { lock_timeout: Duration::ZERO, ..Config::default() }
}

#[test]
fn four_open_loads_are_unseen_by_a_fifth_connection() {
    let (sandbox, mut observer) = start(TABLE);
    let mut loaders: Vec<_> = (0..4).map(|_| Client::connect(&sandbox)).collect();
    for (loader, row) in loaders.iter_mut().zip(["1", "2", "3", "4"]) {
        loader.ask("COPY t FROM STDIN NO COMMIT");
        loader.until(b'G');
        loader.send(b'd', row.as_bytes());
    }
    for (loader, row) in loaders.iter_mut().zip(["1", "2", "3", "4"]) {
        loader.send(b'c', b"");
        assert_eq!(loader.reply().first(b'Z'), b"T");
        assert_eq!(loader.rows(ALL), [row]);
    }
    assert_eq!(observer.rows("SELECT COUNT(*) FROM t"), ["0"]);
    loaders[3].rows("COMMIT");
    loaders[1].rows("ROLLBACK");
    loaders[0].rows("COMMIT");
    drop(loaders);
    // This waits for the lock of the load that was cut off.
    observer.rows("LOCK TABLE t IN EXCLUSIVE MODE");
    assert_eq!(observer.rows(ALL), ["1", "4"]);
}

#[test]
fn copy_ddl_and_truncate_commit_the_open_transaction() {
    let (_sandbox, mut client) = start("CREATE TABLE t (a INT); CREATE TABLE other (a INT)");
    for (sql, survivors) in [
        ("COPY other FROM STDIN NO COMMIT", "0"),
        ("DELETE FROM other", "0"),
        ("COPY other FROM STDIN", "1"),
        ("CREATE TABLE third (a INT)", "1"),
        ("DROP TABLE third", "1"),
        ("TRUNCATE TABLE other", "1"),
        ("TRUNCATE TABLE missing", "1"),
    ] {
        client.rows("TRUNCATE TABLE t; BEGIN; INSERT INTO t VALUES (1)");
        client.copy(sql, &["1"]);
        assert_eq!(client.rows("ROLLBACK; SELECT COUNT(*) FROM t"), [survivors], "{sql}");
    }
}

#[test]
fn no_commit_needs_autocommit_off() {
    let (sandbox, mut observer) = start(TABLE);
    Client::connect_with(&sandbox, "autocommit=on").copy("COPY t FROM STDIN NO COMMIT", &["1"]);
    assert_eq!(observer.rows(ALL), ["1"]);
}

#[test]
fn an_error_undoes_only_its_statement() {
    let (_sandbox, mut client) = start("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
    assert_eq!(client.sqlstate("INSERT INTO t VALUES (2), (1 / 0); INSERT INTO t VALUES (3)"), "22012");
    assert_eq!(client.copy("COPY t FROM STDIN ABORT ON ERROR", &["4\nx"]).first(b'Z'), b"T");
    assert_eq!(client.rows("COMMIT; SELECT * FROM t"), ["1"]);
}

#[test]
fn delete_then_load_replaces_at_one_moment() {
    let (sandbox, mut client) = start("CREATE TABLE t (a INT); INSERT INTO t VALUES (1); COMMIT; DELETE FROM t");
    let mut observer = Client::connect(&sandbox);
    client.copy("COPY t FROM STDIN NO COMMIT", &["2"]);
    assert_eq!((client.rows(ALL), observer.rows(ALL)), (vec!["2".to_owned()], vec!["1".to_owned()]));
    client.rows("COMMIT");
    assert_eq!(observer.rows(ALL), ["2"]);
}

#[test]
fn locks_keep_out_the_writers_that_they_should() {
    let (sandbox, mut holder) = start_with(impatient(), TABLE);
    let mut rival = Client::connect(&sandbox);
    for (held, wanted, sqlstate) in [
        ("INSERT INTO t VALUES (1)", "COPY t FROM STDIN", ""),
        ("INSERT INTO t VALUES (1)", "DELETE FROM t", "55V03"),
        ("INSERT INTO t VALUES (1)", "TRUNCATE TABLE t", "55V03"),
        ("INSERT INTO t VALUES (1)", "DROP TABLE t", "55V03"),
        ("UPDATE t SET a = 2 WHERE a = 9", "COPY t FROM STDIN", "55V03"),
        ("DELETE FROM t", "SELECT * FROM t", ""),
        ("SELECT * FROM t", "DELETE FROM t", ""),
    ] {
        holder.rows(held);
        assert_eq!(rival.copy(wanted, &["1"]).error(b'C'), sqlstate, "{held}, then {wanted}");
        holder.rows("ROLLBACK");
        rival.rows("ROLLBACK");
    }
}

#[test]
fn a_waiting_update_sees_what_its_rival_committed() {
    let (sandbox, mut first) =
        start("CREATE TABLE t (a INT); INSERT INTO t VALUES (1); COMMIT; UPDATE t SET a = a + 1");
    let mut second = Client::connect(&sandbox);
    second.ask("UPDATE t SET a = a * 10; COMMIT");
    wait_for_statement(&sandbox, "a * 10");
    first.rows("COMMIT");
    assert_eq!(second.reply().rows(), ["1"]);
    assert_eq!(first.rows(ALL), ["20"]);
}

#[test]
fn a_deadlock_rolls_back_one_of_the_two() {
    let (sandbox, first) = start(TABLE);
    let mut both = [first, Client::connect(&sandbox)];
    both.iter_mut().for_each(|client| drop(client.rows("INSERT INTO t VALUES (1)")));
    both.iter_mut().for_each(|client| client.ask("DELETE FROM t"));
    let mut outcomes = both.each_mut().map(Client::reply).map(|reply| reply.error(b'S') + &reply.error(b'C'));
    outcomes.sort();
    assert_eq!(outcomes, ["", "ROLLBACK40V01"]);
}

#[test]
fn only_an_enabled_key_is_checked_and_by_one_load_at_a_time() {
    let setup = "CREATE TABLE loose (a INT PRIMARY KEY); CREATE TABLE t (a INT PRIMARY KEY ENABLED)";
    let (sandbox, mut first) = start_with(impatient(), setup);
    let mut second = Client::connect(&sandbox);
    assert_eq!(first.copy("COPY loose FROM STDIN", &["1\n1"]).error(b'C'), "");
    first.copy("COPY t FROM STDIN NO COMMIT", &["1"]);
    assert_eq!(second.copy("COPY t FROM STDIN NO COMMIT", &["2"]).error(b'C'), "55V03");
    second.ask("COPY t FROM STDIN");
    second.until(b'G');
    second.send(b'd', b"1\n");
    first.rows("COMMIT");
    second.send(b'c', b"");
    assert_eq!(second.reply().error(b'C'), "23505");
}

#[test]
fn an_epoch_keeps_what_was_committed_by_then() {
    let (_sandbox, mut client) = start("CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2); COMMIT");
    let current: i64 = client.rows("SELECT GET_CURRENT_EPOCH()")[0].parse().unwrap();
    let then = format!("AT EPOCH {} {ALL}", current - 1);
    assert_eq!(client.sqlstate(&format!("AT EPOCH {current} {ALL}")), "22023");
    client.rows("UPDATE t SET a = 3 WHERE a = 1; COMMIT; INSERT INTO t VALUES (4)");
    assert_eq!(client.rows(&then), ["1", "2"]);
    assert_eq!(client.rows(&format!("AT EPOCH LATEST {ALL}")), ["2", "3"]);
    assert_eq!(client.rows(ALL), ["2", "3", "4"]);
    client.rows("TRUNCATE TABLE t");
    assert!(client.rows(&then).is_empty());
}

#[test]
fn a_temporary_table_is_private_and_empties_at_commit() {
    let (sandbox, mut client) = start("CREATE LOCAL TEMP TABLE t (a INT)");
    client.copy("COPY t FROM STDIN", &["1"]);
    assert_eq!(Client::connect(&sandbox).sqlstate(ALL), "42V01");
    assert_eq!(client.rows("SELECT COUNT(*) FROM t; COMMIT; SELECT COUNT(*) FROM t"), ["1", "0"]);
}

#[test]
fn cancel_fails_the_statement_and_spares_the_transaction() {
    let (sandbox, mut holder) = start("CREATE TABLE locked (a INT); CREATE TABLE t (a INT); CREATE TABLE many (a INT)");
    holder.copy("COPY many FROM STDIN", &["1\n".repeat(1000)]);
    holder.rows("DELETE FROM locked");
    let mut client = Client::connect(&sandbox);
    client.rows("INSERT INTO t VALUES (1)");
    for slow in [
        "SELECT SLEEP(600)",
        "INSERT INTO locked VALUES (1)",
        "INSERT INTO t SELECT COUNT(*) FROM many a, many b, many c, many d",
        "SELECT a.a FROM many a, many b, many c, many d",
    ] {
        client.ask(slow);
        wait_for_statement(&sandbox, slow);
        client.cancel(&sandbox);
        assert_eq!(client.reply().error(b'C'), "57014", "{slow}");
    }
    client.cancel(&sandbox);
    assert_eq!(client.rows("COMMIT; SELECT * FROM t"), ["1"]);
    client.key[7] ^= 1;
    client.cancel(&sandbox);
    assert_eq!(sandbox.cancels(), 5);
}
