//! `stage`, the formats that are ready to load, and folders on their way to and from a table.

use std::io::Read;

use serde_json::Value;

use crate::support::{Db, Outcome, Scratch, numbered_rows};

const DDL: &str = "CREATE TABLE sales.orders (id INT NOT NULL, price NUMERIC(6,2), s VARCHAR(5), ok BOOLEAN)";
const ORDERS: &str = "id,price,s,ok\n1,9.5,a|€,yes\n2,,\"\",\n";

fn manifest(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.read("out/_manifest.json")).unwrap()
}

fn first_part(scratch: &Scratch) -> Vec<u8> {
    std::fs::read(scratch.path("out").join(manifest(scratch)["files"][0]["name"].as_str().unwrap())).unwrap()
}

fn with_orders() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.csv", ORDERS);
    scratch.write("t.sql", DDL);
    scratch
}

#[test]
fn text_passes_as_it_is_into_another_syntax() {
    let args = ["stage", "-", "--to", "-", "--null", "NA", "--to-format", "tsv", "--to-null", "\\N"];
    let outcome = Scratch::new().run_with_input(&args, "a;b\n007;NA\n1.50;\"x\ty\"\n").succeeds();
    assert_eq!(outcome.stdout, "a\tb\n007\t\\N\n1.50\t\"x\ty\"\n");
}

#[test]
fn a_definition_checks_and_converts_the_values() {
    let scratch = with_orders();
    scratch.write("in.csv", format!("{ORDERS}3,1,too long,no\n,1,a,no\n"));
    let args = ["stage", "in.csv", "--to", "o.csv", "--ddl", "t.sql", "--json"];
    scratch.run(&args).fails_with("line 4");
    scratch.run(&[&args[..], &["--max-rejects", "2", "--rejects", "bad.csv"]].concat()).commits([2, 2, 0]);
    assert_eq!(scratch.read("o.csv"), "id,price,s,ok\n1,9.50,a|€,true\n2,,\"\",\n");
    assert_eq!(scratch.read("bad.csv"), "id,price,s,ok\n3,1,too long,no\n,1,a,no\n");
}

#[test]
fn the_dialect_says_what_a_types_name_means() {
    let scratch = with_orders();
    scratch.write("in.csv", "id\n3000000000\n");
    let args = ["stage", "in.csv", "--to", "-", "--ddl", "t.sql"];
    scratch.run(&args).fails_with("column \"id\"");
    assert_eq!(scratch.run(&[&args[..], &["--dialect", "vertica"]].concat()).succeeds().stdout, "id\n3000000000\n");
}

#[test]
fn gzip_holds_every_row_in_order() {
    let (scratch, rows) = (Scratch::new(), format!("id,s\n{}", numbered_rows(20_000)));
    scratch.run_with_input(&["stage", "-", "--to", "o.csv.gz", "--buffer-size", "256KB"], &rows).succeeds();
    let file = std::fs::File::open(scratch.path("o.csv.gz")).unwrap();
    assert!(std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap() == rows);
}

#[test]
fn a_pipe_that_is_not_read_does_not_hold_up_a_timeout() {
    let scratch = Scratch::new();
    scratch.write("in.csv", format!("id,s\n{}", numbered_rows(50_000)));
    let mut job = scratch.spawn(&["stage", "in.csv", "--to", "-", "--timeout", "2s"]);
    let _unread = job.stdout.take();
    let outcome = Outcome::of(job).fails_with("timeout");
    assert!(!outcome.stderr.contains("warning"), "{outcome:#?}");
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let scratch = with_orders();
    for (options, reason) in [
        (&["--to", "o.csv", "--max-file-size", "1MB"][..], "need a folder"),
        (&["--to", "o.csv.gz", "--append"], "needs a folder"),
        (&["--to", "out/", "--to-format", "vertica", "--to-delimiter", ";"], "no delimiter"),
        (&["--to", "out/", "--to-format", "vertica", "--compression", "zstd"], "gzip only"),
        (&["--to", "out/", "--to-format", "netezza", "--compression", "gzip"], "compressed"),
    ] {
        scratch.run(&[&["stage", "in.csv"], options].concat()).exits(2).says(reason);
    }
    assert_eq!(scratch.list(""), ["in.csv", "t.sql"]);
}

#[test]
fn load_ready_text_is_in_its_databases_dialect() {
    for (format, expected, statement) in [
        ("vertica", "2|1|9.5|'a\\|€'|t\n3|2||''|\n".as_bytes(), r#"COPY "sales"."orders" ("#),
        ("netezza", b"2|1|9.5|a\\|\xa4|1\n3|2|\\N||\\N\n", r#"INSERT INTO "SALES"."ORDERS" ("ID", "#),
    ] {
        let scratch = with_orders();
        scratch.run(&["stage", "in.csv", "--to", "out/", "--ddl", "t.sql", "--to-format", format]).succeeds();
        assert_eq!(first_part(&scratch).escape_ascii().to_string(), expected.escape_ascii().to_string());
        assert!(manifest(&scratch)["statements"][0].as_str().unwrap().starts_with(statement), "{}", manifest(&scratch));
        let read_back = scratch.run(&["stage", "out/", "--to", "-"]).succeeds().stdout;
        assert_eq!(read_back.to_lowercase(), "id,price,s,ok\n1,9.50,a|€,true\n2,,\"\",\n");
    }
}

#[test]
fn load_ready_files_are_held_to_their_databases_limits() {
    let scratch = Scratch::new();
    scratch.write("t.sql", "CREATE TABLE t (n BIGINT, s VARCHAR(9))");
    for (format, row) in [("vertica", "-9223372036854775808,a"), ("netezza", "1,Ж")] {
        let args = ["stage", "-", "--to", "out/", "--ddl", "t.sql", "--to-format", format];
        scratch.run_with_input(&args, format!("n,s\n{row}\n")).fails_with("line 2");
    }
}

#[test]
fn native_gzip_is_one_member_with_inferred_types() {
    let scratch = Scratch::new();
    let args = ["stage", "-", "--to", "out/", "--to-format", "vertica-native", "--compression", "gzip"];
    let input = format!("id,s\n{}", numbered_rows(9000));
    scratch.run_with_input(&[&args[..], &["--buffer-size", "64KB"]].concat(), input).succeeds();
    let (part, mut data) = (first_part(&scratch), Vec::new());
    let mut member = flate2::bufread::GzDecoder::new(&part[..]);
    member.read_to_end(&mut data).unwrap();
    assert!(member.into_inner().is_empty() && data.starts_with(b"NATIVE\n") && data.ends_with(b"row 9000"));
    assert_eq!(manifest(&scratch)["columns"][0]["type"], "BIGINT");
}

#[test]
fn every_type_is_read_back_from_each_load_ready_format() {
    let common = "b BOOLEAN, i BIGINT, f FLOAT, n NUMERIC(38,2), s VARCHAR(9), d DATE, t TIME, z TIMETZ, ts TIMESTAMP";
    let values = "true,-7,1e-300,-1.5,\"é|\\'\r\n\",0001-02-03,01:02:03.5,23:00:00-05:30,1969-12-31 23:59:59.999999";
    let more = ", w NUMERIC(70,1), x VARBINARY(4), tz TIMESTAMPTZ, p INTERVAL, ym INTERVAL YEAR TO MONTH, u UUID";
    let more_values =
        ",-1e60,\\x005c0aff,2020-01-01 00:00:00+02,-P1DT2H3M4.5S,-P1Y10M,123e4567-e89b-12d3-a456-426614174000";
    for (format, dialect, more, more_values) in [
        ("netezza", "netezza", "", ""),
        ("vertica", "vertica", more, more_values),
        ("vertica-native", "vertica", more, more_values),
    ] {
        let (scratch, columns) = (Scratch::new(), format!("{common}{more}"));
        scratch.write("t.sql", format!("CREATE TABLE t ({columns})"));
        let nulls = ",".repeat(columns.matches(", ").count());
        scratch.write("in.csv", format!("{values}{more_values}\n{nulls}\n").repeat(50));
        let stage = ["stage", "in.csv", "--no-header", "--empty-rows", "load", "--ddl", "t.sql", "--dialect", dialect];
        let direct = scratch.run(&[&stage[..], &["--to", "-"]].concat()).succeeds().stdout;
        scratch
            .run(&[&stage[..], &["--to", "out/", "--to-format", format, "--max-file-size", "2KB"]].concat())
            .succeeds();
        let read_back = scratch.run(&["stage", "out/", "--to", "-", "--buffer-size", "1KB"]).succeeds().stdout;
        assert_eq!(read_back, direct, "{format}");
    }
}

#[test]
fn a_native_row_is_rejected_by_its_number_and_written_as_csv() {
    let (scratch, stage) = (with_orders(), ["stage", "--ddl", "t.sql", "--max-rejects", "1", "--rejects", "r.csv"]);
    scratch.run(&[&stage[..], &["in.csv", "--to", "out/", "--to-format", "vertica-native"]].concat()).succeeds();
    scratch.write("t.sql", DDL.replace("(6,2)", "(6,2) NOT NULL"));
    scratch.run(&[&stage[..3], &["out/", "--to", "o.csv"]].concat()).fails_with(".bin, row 2");
    scratch.run(&[&stage[..], &["out/", "--to", "o.csv", "--json"]].concat()).commits([1, 1, 0]);
    assert_eq!(scratch.read("r.csv"), "id,price,s,ok\n2,,\"\",\n");
}

#[test]
fn only_text_that_was_passed_through_has_its_types_inferred_later() {
    let (scratch, rows) = (Scratch::new(), "a\n1.5\n2.25\n");
    scratch.write("t.sql", "CREATE TABLE t (a TEXT)");
    for (options, expected) in [(&[][..], "a\n1.50\n2.25\n"), (&["--ddl", "t.sql"], rows)] {
        scratch.run_with_input(&[&["stage", "-", "--to", "text/", "--overwrite"], options].concat(), rows).succeeds();
        assert_eq!(scratch.run(&["stage", "text/", "--to", "-"]).succeeds().stdout, rows);
        scratch.run(&["stage", "text/", "--to", "out/", "--to-format", "vertica-native", "--overwrite"]).succeeds();
        assert_eq!(scratch.run(&["stage", "out/", "--to", "-"]).succeeds().stdout, expected);
    }
}

fn a_table_comes_back_whole_from_its_folder(db: &Db) {
    db.create("id INT, price NUMERIC(6,2), s STRING(20)");
    db.load("id,price,s\n1,9.5,007\n2,,\"\"\n,,\n", &["--empty-rows", "load"]).commits([3, 0, 0]);
    let unload = ["unload", "--from", &db.url, "--table", "bw_t", "--to", "out/", "--no-header", "--delimiter", "~"];
    db.run(&[&unload[..], &["--compression", "gzip", "--json"]].concat()).commits([3, 0, 0]);
    let before = db.rows();
    db.sql("DROP TABLE bw_t");
    db.run(&db.load_args("out/", &["--create"])).commits([3, 0, 0]);
    assert_eq!(db.rows(), before);
}

fn an_altered_part_stops_a_load_before_it_commits(db: &Db) {
    db.create_simple().scratch.write("in.csv", format!("id,s\n{}", numbered_rows(3000)));
    db.run(&["stage", "in.csv", "--to", "out/", "--max-file-size", "8KB"]).succeeds();
    let last = format!("out/{}", db.scratch.list("out").pop().unwrap());
    db.scratch.write(&last, db.scratch.read(&last).replace("row 3000", "row 3001"));
    db.run(&db.load_args("out/", &["--max-rejects", "unlimited"])).fails_with("altered");
    assert_eq!(db.rows(), "");
}

on_every_database!(a_table_comes_back_whole_from_its_folder, an_altered_part_stops_a_load_before_it_commits);
