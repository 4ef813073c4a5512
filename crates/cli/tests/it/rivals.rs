//! Jobs that write one table at once.

use std::io::Write;

use crate::support::{Db, Outcome, numbered_rows, wait_until};

on_every_database!(rival_replaces_and_upserts_leave_one_whole_result);

fn rival_replaces_and_upserts_leave_one_whole_result(db: &Db) {
    let inputs = ["a", "b"].map(|name| (1..=400).map(|id| format!("{id},{name}\n")).collect::<String>());
    db.create_simple().scratch.write("a.csv", &inputs[0]);
    db.scratch.write("b.csv", &inputs[1]);
    // An empty table is the hard case: there is no row for the two to conflict over.
    for mode in [&["replace"][..], &["replace", "--streams", "2"], &["upsert", "--key", "id"]] {
        db.sql("DELETE FROM bw_t");
        let options = [&["--retries", "5", "--mode"], mode].concat();
        let rivals = ["a.csv", "b.csv"].map(|file| db.scratch.spawn(&db.load_args(file, &options)));
        _ = rivals.map(|rival| Outcome::of(rival).commits([400, 0, 0]));
        assert!(inputs.contains(&db.rows()), "{mode:?}");
    }
    assert_eq!(db.tables(), ["bw_t"]);
}

fn count_sessions(db: &Db, condition: &str) -> String {
    db.sql(&format!("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND {condition}"))
}

/// Starts a load from standard input, and gives it enough rows to begin its COPY.
fn start_copying(db: &Db, options: &[&str]) -> std::process::Child {
    let child = db.scratch.spawn(&db.load_args("-", &[options, &["--buffer-size", "128KB"]].concat()));
    child.stdin.as_ref().unwrap().write_all(numbered_rows(10_000).as_bytes()).unwrap();
    child
}

const COPYING: &str = "state = 'active' AND wait_event = 'ClientRead'";

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_replace_waits_for_rows_that_are_on_their_way() {
    let db = Db::postgres();
    let first = start_copying(db.create_simple(), &["--mode", "replace"]);
    wait_until("the first copies", || count_sessions(&db, COPYING) == "1\n");
    db.scratch.write("in.csv", "1,last\n");
    let second = db.scratch.spawn(&db.load_args("in.csv", &["--mode", "replace"]));
    wait_until("the second waits", || count_sessions(&db, "wait_event_type = 'Lock'") == "1\n");
    Outcome::of(first).commits([10_000, 0, 0]);
    Outcome::of(second).commits([1, 0, 0]);
    assert_eq!(db.rows(), "1,last\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_failed_job_does_not_drop_its_new_table_under_a_rivals_rows() {
    let db = Db::postgres();
    db.scratch.write("t.sql", "CREATE TABLE bw_t (id INT, s VARCHAR(20))");
    let creator = start_copying(&db, &["--create", "--ddl", "t.sql", "--expect-rows", "1"]);
    wait_until("the creator copies", || count_sessions(&db, COPYING) == "1\n");
    let rival = start_copying(&db, &[]);
    wait_until("both copy", || count_sessions(&db, COPYING) == "2\n");

    let creator = std::thread::spawn(|| Outcome::of(creator));
    wait_until("the creator clears up", || count_sessions(&db, "wait_event_type = 'Lock'") == "1\n");
    Outcome::of(rival).commits([10_000, 0, 0]);
    creator.join().unwrap().fails_with("--expect-rows");
    assert_eq!(db.sql("SELECT COUNT(*) FROM bw_t"), "10000\n");
}
