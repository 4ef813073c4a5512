//! Loads that put their rows on disk before they send them.

use std::io::Write;
use std::process::Child;

use bulkwire_sandbox::{Action, Fault};

use crate::load::exceptions;
use crate::support::{Db, Kind, Outcome, numbered_rows, wait_until};

const STAGED: [&str; 4] = ["--stage-dir", "work", "--buffer-size", "16KB"];

on_every_database!(staged_rows_load_in_every_mode_and_are_removed, a_bad_row_stops_the_job_while_it_stages);

fn staged<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&STAGED[..], options].concat()
}

/// Each stand-in, and the word by which its loads are known.
fn warehouses() -> [(Db, &'static str); 2] {
    let all = [(Db::sandbox(Kind::Vertica), "COPY"), (Db::sandbox(Kind::Netezza), "EXTERNAL")];
    all.iter().for_each(|(db, _)| _ = db.create_simple());
    all
}

/// A job that has begun to stage rows, and waits for more.
fn start_staging(db: &Db) -> Child {
    let before = std::fs::read_dir(db.scratch.path("work")).map_or(Vec::new(), |_| db.scratch.list("work"));
    let mut job = db.scratch.spawn(&db.load_args("-", &staged(&["--pre-sql", "DELETE FROM bw_t"])));
    job.stdin.as_mut().unwrap().write_all(numbered_rows(4000).as_bytes()).unwrap();
    let has_rows = |name: &String| !before.contains(name) && db.scratch.path(format!("work/{name}/rows.txt")).exists();
    wait_until("rows are staged", || db.scratch.path("work").exists() && db.scratch.list("work").iter().any(has_rows));
    job
}

fn staged_rows_load_in_every_mode_and_are_removed(db: &Db) {
    db.create_simple();
    let rows = numbered_rows(500);
    for options in [
        &[][..],
        &["--mode", "replace", "--compression", "gzip", "--level", "1"],
        &["--mode", "truncate", "--compression", "gzip", "--streams", "3"],
        &["--mode", "upsert", "--key", "id", "--max-rejects", "1"],
    ] {
        db.load(&rows, &staged(options)).commits([500, 0, 0]);
        assert!(db.rows() == rows && db.scratch.list("work").is_empty(), "{options:?}");
    }
}

fn a_bad_row_stops_the_job_while_it_stages(db: &Db) {
    db.create_simple().load(numbered_rows(500) + "x,bad\n", &STAGED).fails_with("in.csv, line 501");
    assert!(db.rows().is_empty() && db.scratch.list("work").is_empty());
}

#[test]
fn nothing_is_sent_until_the_source_ends() {
    for (db, load) in warehouses() {
        let job = start_staging(&db);
        let is_work = |sql: &String| [load, "DELETE", "BEGIN"].iter().any(|word| sql.contains(word));
        assert_eq!(db.server().statements().into_iter().find(is_work), None);
        Outcome::of(job).commits([4000, 0, 0]);
    }
}

#[test]
fn a_retry_needs_no_source_and_still_traces_every_reject() {
    let options =
        staged(&["--compression", "gzip", "--max-rejects", "3", "--rejects", "r.csv", "--exceptions", "e.jsonl"]);
    for (db, load) in warehouses() {
        db.server().inject(Fault::on_statement(load, 1, Action::DropLoad { after_bytes: 1 }));
        db.server().inject(Fault::on_statement(load, 2, Action::RejectEvery(200)));
        let input = format!("id,s\nx,bad\n\n{}", numbered_rows(500));
        let outcome = db.scratch.run_with_input(&db.load_args("-", &options), input).commits([498, 3, 1]);
        assert_eq!(outcome.summary()["attempts"], 2);
        assert_eq!(db.scratch.read("r.csv"), "id,s\nx,bad\n200,row 200\n400,row 400\n");
        let lines: Vec<_> = exceptions(&db, "e.jsonl").iter().map(|found| found["line"].as_u64().unwrap()).collect();
        assert_eq!(lines, [2, 203, 403]);
        assert_eq!(db.scratch.list("work"), [""; 0]);
    }
}

#[test]
fn vertica_is_sent_the_compressed_file_in_either_format() {
    let [(db, load), _] = warehouses();
    for format in ["text", "native"] {
        let options = staged(&["--compression", "gzip", "--wire-format", format, "--mode", "replace"]);
        db.load(numbered_rows(500), &options).commits([500, 0, 0]);
        assert!(db.server().statements().iter().rfind(|sql| sql.starts_with(load)).unwrap().contains("STDIN GZIP"));
        db.server().inject(Fault::on_statement(load, 1, Action::RejectEvery(300)));
        db.load(numbered_rows(500), &options).fails_with("in.csv, line 300: the server rejected it");
    }
}

#[test]
fn rows_that_are_wanted_or_have_no_other_copy_are_kept_and_can_be_loaded() {
    let rows = "1,é|\\\n2,\"\"\n3,\n";
    for (db, load) in warehouses() {
        let kept = db.load(rows, &staged(&["--keep-staged", "--compression", "gzip"])).commits([3, 0, 0]);
        db.server().inject(Fault::on_statement(load, 1, Action::Refuse));
        let failed = db.scratch.run_with_input(&db.load_args("-", &STAGED), rows).fails_with("the rows are kept in");
        for outcome in [kept, failed] {
            let summary = outcome.summary();
            db.run(&db.load_args(summary["staged"].as_str().unwrap(), &["--mode", "replace"])).commits([3, 0, 0]);
            assert_eq!(db.rows(), rows);
        }
    }
}

#[test]
fn the_next_job_removes_what_a_killed_one_left_and_nothing_else() {
    let [(db, _), _] = warehouses();
    db.scratch.write("work/bulkwire-notes/.index", "theirs");
    let (living, mut killed) = (start_staging(&db), start_staging(&db));
    killed.kill().unwrap();
    killed.wait().unwrap();
    db.load("1,a\n", &STAGED).commits([1, 0, 0]);
    Outcome::of(living).commits([4000, 0, 0]);
    assert_eq!(db.scratch.list("work"), ["bulkwire-notes"]);
}
