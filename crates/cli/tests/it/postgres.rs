//! What is particular to PostgreSQL.

use crate::load::exceptions;
use crate::support::{Db, Kind};

#[test]
#[ignore = "needs a PostgreSQL server"]
fn rows_that_fail_a_constraint_are_rejected_one_by_one() {
    let (db, input) = (Db::postgres(), "1,a\n-1,b\n-2,c\n2,\"d\"e\n3,f\n");
    db.create("id INT CHECK (id > 0), s TEXT CHECK (s IS NOT NULL), other INT DEFAULT 1 CHECK (other > 0)");
    let input = format!("id,s\n{input}");
    db.load("id,s\n1,a\n\n-1,b\n", &[]).fails_with("in.csv, line 4: the server rejected it");
    for more in [&[][..], &["--buffer-size", "1"], &["--streams", "2"]] {
        let options = ["--max-rejects", "5", "--rejects", "r.csv", "--exceptions", "e.jsonl", "--mode", "replace"];
        db.load(&input, &[&options[..], more].concat()).commits([2, 3, 0]);
        assert_eq!([db.rows(), db.scratch.read("r.csv")], ["1,a,1\n3,f,1\n", "id,s\n-1,b\n-2,c\n2,\"d\"e\n"]);
        assert!(exceptions(&db, "e.jsonl")[1]["reason"].as_str().unwrap().contains("violates check constraint"));
    }
    db.scratch
        .run_with_input(&db.load_args("-", &["--max-rejects", "1", "--rejects", "r.csv"]), "s,id\n\"a,b\",-5\n")
        .commits([0, 1, 0]);
    assert_eq!(db.scratch.read("r.csv"), "s,id\n\"a,b\",-5\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn enums_arrays_and_json_travel_as_text() {
    let db = Db::postgres();
    db.sql("CREATE TYPE mood AS ENUM ('ok', 'sad')");
    let rows = "1,ok,\"{1,NULL}\",\"{\"\"a\"\": \"\"x\\ny\"\"}\",1.50,P1M2D\n2,,,,NaN,\n";
    db.create("id INT, m mood, list INT[], doc JSONB, n NUMERIC, span INTERVAL");
    db.load(format!("{rows}3,glad,,,,\n"), &["--max-rejects", "1", "--streams", "2"]).commits([2, 1, 0]);
    db.run(&["copy", "--from", &db.url, "--table", "bw_t", "--to", &db.url, "--to-table", "bw_u", "--create"])
        .succeeds();
    assert_eq!([db.rows(), db.sql("SELECT * FROM bw_u ORDER BY 1")], [rows, rows]);

    let vertica = Db::sandbox(Kind::Vertica);
    let copy = ["copy", "--from", &db.url, "--table", "bw_t", "--columns", "id,doc", "--to", &vertica.url, "--create"];
    db.run(&copy).fails_with("column \"doc\" is");
    db.run(&[&copy[..], &["--type", "doc=VARCHAR(50)"]].concat()).succeeds();
    assert_eq!(vertica.rows(), "1,\"{\"\"a\"\": \"\"x\\ny\"\"}\"\n2,\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn hooks_may_hold_procedure_bodies_and_settings() {
    let db = Db::postgres();
    db.sql("CREATE SCHEMA other; CREATE TABLE other.bw_t (id INT)");
    let post = "DO $$ BEGIN UPDATE bw_t SET id = id + 1; END $$; \
                CREATE FUNCTION f() RETURNS INT BEGIN ATOMIC SELECT CASE WHEN true THEN 10 END; END; \
                UPDATE bw_t SET id = id * f()\\; UPDATE bw_t SET id = -id";
    db.load("1\n", &["--pre-sql", "SET search_path = other", "--post-sql", post, "--streams", "2"]).commits([1, 0, 0]);
    assert_eq!(db.sql("SELECT id FROM other.bw_t"), "-20\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn months_in_a_day_interval_are_unloaded() {
    let db = Db::postgres();
    assert_eq!(db.sql("SELECT INTERVAL '1 mon 2 days' DAY TO SECOND"), "P1M2D\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_name_that_the_server_would_cut_is_refused() {
    let db = Db::postgres();
    db.load(format!("{}\n1\n", "n".repeat(64)), &["--create"]).fails_with("shortened").says("--map");
    assert_eq!(db.tables(), [""; 0]);
}
