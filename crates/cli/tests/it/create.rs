//! `--create`, from a file's values and from DDL.

use crate::support::{Db, Kind, gzip};

on_every_database!(
    types_come_from_the_whole_input,
    widths_leave_room,
    a_failed_load_drops_the_table_that_it_made,
    ddl_gives_the_types_and_the_options_give_the_name,
    a_dry_run_changes_nothing,
);

fn vertica() -> Db {
    Db::sandbox(Kind::Vertica)
}

fn types_come_from_the_whole_input(db: &Db) {
    let input = format!("code,m\n{}00421,3.0625\n", "00420,3\n".repeat(5000));
    db.scratch
        .run_with_input(&db.load_args("-", &["--create", "--buffer-size", "64KB"]), gzip(input))
        .commits([5001, 0, 0]);
    assert_eq!(
        db.sql("SELECT code, m, COUNT(*) FROM bw_t GROUP BY code, m ORDER BY 1"),
        "00420,3.0000,5000\n00421,3.0625,1\n"
    );
}

fn widths_leave_room(db: &Db) {
    db.load(format!("id,s\n1,{}\n", "x".repeat(81)), &["--create"]).commits([1, 0, 0]);
    db.load(format!("id,s\n9000000000,{}\n", "y".repeat(160)), &["--create"]).commits([1, 0, 0]);
}

fn a_failed_load_drops_the_table_that_it_made(db: &Db) {
    db.load("id,s\n1,a\n2,b\n3,c,d\n", &["--create"]).fails_with("line 4");
    assert_eq!(db.tables(), [""; 0]);
    db.load("id,s\n1,a\n", &[]).fails_with("has no table bw_t").says("--create");
}

fn ddl_gives_the_types_and_the_options_give_the_name(db: &Db) {
    let ddl = "\u{feff}-- from the old system\nDROP TABLE legacy;\nCREATE TABLE legacy (\n id INT NOT NULL, /* ; */ n NUMERIC(5,2) DEFAULT 1.5);";
    db.scratch.write("t.sql", ddl);
    db.load("id\n7\n", &["--create", "--ddl", "t.sql"]).commits([1, 0, 0]);
    assert_eq!((db.rows().as_str(), db.tables()), ("7,1.50\n", vec!["bw_t".to_owned()]));
}

fn a_dry_run_changes_nothing(db: &Db) {
    let options =
        ["--create", "--dry-run", "--load-id", "x", "--max-rejects", "1", "--post-sql", "DELETE FROM missing"];
    let summary = db.load("id,s\n1,a\n", &options).succeeds().summary();
    let verbs: Vec<_> =
        summary["statements"].as_array().unwrap().iter().map(|sql| &sql.as_str().unwrap()[..4]).collect();
    let write = if db.kind == Kind::Netezza { "INSE" } else { "COPY" };
    assert_eq!((summary["status"].as_str(), verbs), (Some("dry-run"), vec!["CREA", "BEGI", write, "COMM", "DELE"]));
    assert_eq!((db.tables(), db.scratch.list(".")), (vec![], vec!["in.csv".to_owned()]));
}

#[test]
fn each_kind_of_value_gets_its_type() {
    let db = vertica();
    db.scratch.write(
        "in.csv",
        "i,d,f,b,day,at,utc,t,u,zip,phone,code,none\n\
         -1,1.5,1e-7,TRUE,2024-01-31,2024-01-31T01:02:03,2024-01-31 01:02:03+01,01:02:03,\
         123e4567-e89b-12d3-a456-426614174000,01234,+4930123,12E3,\n",
    );
    let printed =
        db.run(&["load", "in.csv", "--to", &db.url, "--table", "t", "--create", "--dry-run", "--type", "ZIP=CHAR(5)"]);
    let types: Vec<_> =
        printed.succeeds().stdout.lines().filter_map(|line| Some(line.strip_prefix("  ")?.to_owned())).collect();
    assert_eq!(
        types.concat().replace('"', ""),
        "i INTEGER,d NUMERIC(18,1),f FLOAT,b BOOLEAN,day DATE,at TIMESTAMP(6),utc TIMESTAMPTZ(6),t TIME(6),u UUID,\
         zip CHAR(5),phone VARCHAR(64),code VARCHAR(64),none VARCHAR(256)"
    );
}

#[test]
fn the_delimiter_and_header_are_found_without_a_table() {
    for (input, skipped) in [
        ("id;s\n1;a, b\n2;c\n", 0),
        ("id\ts\r\n1\ta, b\r\n2\tc\r\n", 0),
        ("Orders, 2024\n\nid|s\n1|a, b\n2|c\n", 2),
        ("Orders;\nid;s\n1;a, b\n2;c\n", 1),
        ("sep=;\nid;s;\n1;a, b;\n2;c;\n", 1),
    ] {
        let db = vertica();
        db.load(input, &["--create"]).commits([2, 0, skipped]);
        assert_eq!(db.sql("SELECT id + 1, s FROM bw_t ORDER BY 1"), "2,\"a, b\"\n3,c\n", "{input:?}");
    }
}

#[test]
fn a_file_that_could_be_read_two_ways_is_refused() {
    for (input, cause, option) in [
        ("1,a\n2,b\n", "may be a header or a row", "--no-header"),
        ("a,b;c\nd,e;f\n", "the delimiter may be ',' or ';'", "--delimiter"),
        ("name\nSmith, John\nDoe, Jane\n", "2 fields from line 2 on", "--skip 1"),
        ("id,n\n1,7\n2,\"1,249.50\"\n", "\"1,249.50\" has a decimal comma or thousands marks", "--thousands"),
        ("id;n\n1;7,5\n", "\"7,5\" has a decimal comma", "--type 'n=VARCHAR(64)'"),
        ("id,day\n1,31/01/2024\n2,03/04/2024\n", "can be read as more than one date", "--date-format"),
        ("id,ID\n1,2\n", "two columns are named", "--no-header"),
    ] {
        let db = vertica();
        db.load(input, &["--create"]).fails_with(cause).says(option);
        assert_eq!(db.tables(), [""; 0]);
    }
}

#[test]
fn text_that_only_resembles_numbers_or_dates_is_kept() {
    let (db, rows) = (vertica(), "\"1,5\",1.2.34,10.0.0.1,03/04/2024\nx,1.3.11,10.0.0.2,04/03/2024\n");
    db.load(format!("a,b,c,d\n{rows}"), &["--create", "--type", "d=CHAR(10)"]).commits([2, 0, 0]);
    assert_eq!(db.rows(), rows);
}

#[test]
fn without_a_header_columns_are_numbered() {
    let db = vertica();
    db.load("1|a|\n2|b|\n", &["--create", "--no-header"]).commits([2, 0, 0]);
    assert_eq!(db.run(&["sql", &db.url, "SELECT * FROM bw_t ORDER BY 1"]).stdout, "column1,column2\n1,a\n2,b\n");
}

#[test]
fn a_type_cannot_carry_other_sql() {
    vertica()
        .load("id\n1\n", &["--create", "--type", "id=INT); DROP TABLE x; --"])
        .exits(2)
        .says("not the name of a type");
}
