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
fn a_script_that_never_commits_fails_however_it_began() {
    let db = Db::postgres();
    db.run(&["sql", &db.url, "BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE bw_t ()"])
        .fails_with("inside a transaction");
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

#[test]
#[ignore = "needs a PostgreSQL server"]
fn one_stream_needs_no_create_privilege_and_grants_survive() {
    let db = Db::postgres();
    let role = db.create_simple().new_role("USAGE");
    db.sql(&format!("GRANT SELECT, INSERT, DELETE ON bw_t TO {}", role.name));
    db.scratch.write("in.csv", "1,a\n");
    let load_as_role = |options: &[&str]| {
        db.run(&[&["load", "in.csv", "--to", &role.url, "--table", "bw_t", "--json"], options].concat())
    };
    load_as_role(&[]).commits([1, 0, 0]);
    load_as_role(&["--streams", "2"]).fails_with("creating a staging table").says("permission denied");
    for mode in ["replace", "truncate"] {
        db.load("1,a\n", &["--mode", mode, "--streams", "2"]).commits([1, 0, 0]);
        load_as_role(&["--mode", "replace"]).commits([1, 0, 0]);
        assert_eq!(db.run(&["sql", &role.url, "SELECT * FROM bw_t"]).succeeds().stdout, "id,s\n1,a\n");
    }
}

/// Fails with a serialization conflict the first time, which makes the job start again.
const CONFLICT_ONCE: &str = "DO $$ BEGIN IF nextval('public.tries') = 1 THEN RAISE SQLSTATE '40001'; END IF; END $$";

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_search_path_from_the_pre_sql_holds_for_the_ledger_and_for_a_rerun() {
    let db = Db::postgres();
    db.sql(
        "CREATE SEQUENCE tries; CREATE TABLE bw_log (id INT); CREATE SCHEMA other; CREATE TABLE other.bw_t (id INT)",
    );
    let pre_sql = format!("SET search_path = other; {CONFLICT_ONCE}");
    let options = ["--load-id", "a", "--pre-sql", &pre_sql, "--post-sql", "INSERT INTO bw_log VALUES (1)"];
    assert_eq!(db.load("1\n", &options).exits(5).summary()["attempts"], 2);
    db.sql("CREATE TABLE other.bw_log (id INT)");
    assert_eq!(db.run(&db.load_args("in.csv", &options)).succeeds().summary()["status"], "already-loaded");
    let counts = ["other.bw_t", "other.bw_log", "bw_log"].map(|table| db.sql(&format!("SELECT COUNT(*) FROM {table}")));
    assert_eq!(counts, ["1\n", "1\n", "0\n"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_retry_of_the_post_sql_never_loads_the_rows_again() {
    for hides_the_ledger in ["SET search_path = other, public", "DELETE FROM bulkwire_loads"] {
        let db = Db::postgres();
        db.create("id INT").sql("CREATE SEQUENCE tries; CREATE SCHEMA other; CREATE TABLE other.bulkwire_loads ()");
        let post_sql = format!("{hides_the_ledger}; {CONFLICT_ONCE}");
        let options = ["--load-id", "a", "--post-sql", &post_sql, "--timeout", "60s"];
        assert_eq!(db.load("1\n", &options).commits([1, 0, 0]).summary()["attempts"], 2);
        assert_eq!(db.rows(), "1\n");
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_commit_whose_completion_the_server_calls_unknown_is_not_called_failed() {
    let db = Db::postgres();
    db.create("id INT").sql(
        "CREATE FUNCTION doubt() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '40003'; END $$;
         CREATE CONSTRAINT TRIGGER doubt AFTER INSERT ON bw_t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION doubt()",
    );
    db.load("1\n", &[]).exits(3);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn the_server_rounds_only_when_asked_to() {
    let (db, input) = (Db::postgres(), "n,list\n100,{1.5}\n149,{1.5}\n200,{1.55}\n");
    db.create("n NUMERIC(5,-2), list NUMERIC(2,1)[]");
    db.load(input, &[]).fails_with("in.csv, line 3").says(r#"column "n": "149" is more precise than numeric(5,-2)"#);
    db.load(input, &["--max-rejects", "2", "--rejects", "r.csv", "--streams", "2"]).commits([1, 2, 0]);
    assert_eq!([db.rows(), db.scratch.read("r.csv")], ["100,{1.5}\n", "n,list\n149,{1.5}\n200,{1.55}\n"]);
    db.load(input, &["--round", "--mode", "replace"]).commits([3, 0, 0]);
    assert_eq!(db.rows(), "100,{1.5}\n100,{1.5}\n200,{1.6}\n");
}
