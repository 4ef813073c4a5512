//! JSON Lines, Parquet, Hive's text and SequenceFiles. Other programs check them in `tests/readers`.

use crate::support::{Db, Outcome, Scratch, gzip};

/// Each type, with its values as our CSV spells them.
const TYPES: &[(&str, &[&str])] = &[
    ("TEXT", &["\"\"", "\"a,\"\"b\"\"\n\\N\x01\0 東京\"", "null", "007"]),
    ("BOOLEAN", &["true", "false"]),
    ("BYTEINT", &["-128", "127"]),
    ("SMALLINT", &["-32768"]),
    ("INTEGER", &["2147483647"]),
    ("BIGINT", &["-9223372036854775808", "9007199254740993"]),
    ("REAL", &["0.1", "NaN", "-Infinity"]),
    ("DOUBLE PRECISION", &["0.1", "-0.0", "5e-324", "Infinity"]),
    ("NUMERIC(9,2)", &["-9999999.99", "0.00"]),
    ("NUMERIC(18,18)", &["-0.999999999999999999"]),
    ("NUMERIC(19,0)", &["-9999999999999999999", "9999999999999999999"]),
    ("NUMERIC(38,1)", &["-9999999999999999999999999999999999999.9"]),
    ("NUMERIC(50,5)", &["-123456789012345678901234567890123456789012345.00001", "0.00000"]),
    ("NUMERIC(90,1)", &["-0.5"]),
    ("NUMERIC", &["1.500"]),
    ("BYTEA", &["\\x", "\\x00ff"]),
    ("DATE", &["0044-03-15 BC", "1969-12-31", "12345-01-01"]),
    ("TIME", &["00:00:00", "23:59:59.999999"]),
    ("TIMETZ", &["12:00:00.5-05:30"]),
    ("TIMESTAMP", &["1969-12-31 23:59:59.999999", "0001-01-01 00:00:00 BC"]),
    ("TIMESTAMPTZ", &["2024-02-29 13:45:01.123456+00:00"]),
    ("INTERVAL", &["P1Y2M-3DT4H5M6.000007S"]),
    ("UUID", &["ffffffff-0000-4000-8000-0123456789ab"]),
];

fn every_type_comes_back_from(format: &str) {
    let scratch = Scratch::new();
    let each = |cell: &dyn Fn(usize) -> String| (0..TYPES.len()).map(cell).collect::<Vec<_>>().join(",");
    let rows = (0..5).map(|row| each(&|at| TYPES[at].1.get(row).copied().unwrap_or_default().into()) + "\n");
    let csv = each(&|at| format!("c{at}")) + "\n" + &rows.collect::<String>();
    scratch.write("t.sql", format!("CREATE TABLE t ({})", each(&|at| format!("c{at} {}", TYPES[at].0))));
    scratch.write("in.csv", &csv);
    let file = format!("t.{format}");
    for to in [&[&*file][..], &["out/", "--to-format", format, "--compression", "zstd"]] {
        let args = [&["stage", "in.csv", "--ddl", "t.sql", "--empty-rows", "load", "--json", "--to"], to].concat();
        scratch.run(&args).commits([5, 0, 0]);
        assert_eq!(scratch.run(&["stage", to[0], "--to", "-"]).succeeds().stdout, csv);
    }
}

fn a_table_comes_back_from(db: &Db, file: &str) {
    db.create("id INT, s STRING(20), n NUMERIC(30,4), day DATE, at TIMESTAMP, ok BOOLEAN");
    let rows = "1,\"\",-12345678901234567890123456.0001,0001-01-01,2024-02-29 01:02:03.000004,true\n2,,,,,\n3,Zoë,0.0000,9999-12-31,1969-12-31 23:59:59,false\n";
    db.load(rows, &["--no-header"]).commits([3, 0, 0]);
    db.run(&["unload", "--from", &db.url, "--table", "bw_t", "--to", file, "--json"]).commits([3, 0, 0]);
    db.run(&db.load_args(file, &["--mode", "replace"])).commits([3, 0, 0]);
    assert_eq!(db.rows(), rows);
    db.sql("DROP TABLE bw_t");
    db.run(&db.load_args(file, &["--create"])).commits([3, 0, 0]);
    assert_eq!(db.rows(), rows);
}

/// Stages one column of this type, and allows any rejects.
fn stage_column(scratch: &Scratch, ty: &str, values: &str, to: &[&str]) -> Outcome {
    scratch.write("t.sql", format!("CREATE TABLE t (c {ty})"));
    scratch.write("in.csv", format!("c\n{}\n", values.replace(';', "\n")));
    let args = ["stage", "in.csv", "--ddl", "t.sql", "--json", "--overwrite", "--max-rejects", "unlimited", "--to"];
    scratch.run(&[&args, to, &["--rejects", "bad.csv"]].concat())
}

/// Only the server can judge a CHECK.
#[test]
#[ignore = "needs a PostgreSQL server"]
fn rows_that_postgres_rejects_are_traced_to_their_file() {
    let (db, lines) = (Db::postgres(), "{\"id\": 1}\n{\"s\": \"\", \"id\": -2}\n");
    db.create("id INT CHECK (id > 0), s TEXT").scratch.write("t.jsonl", lines);
    let rejects = |file: &'static str, options: &[&'static str]| {
        let args = db.load_args(file, &[&["--max-rejects", "1", "--rejects", "bad"], options].concat());
        db.scratch.run_with_input(&args, lines).commits([1, 1, 0]);
        db.scratch.read("bad")
    };
    assert_eq!(rejects("t.jsonl", &[]), "{\"s\": \"\", \"id\": -2}\n");
    assert_eq!(rejects("-", &["--format", "jsonl"]), "{\"id\":\"-2\",\"s\":\"\"}\n");
    if cfg!(feature = "parquet") {
        db.run(&["stage", "t.jsonl", "--to", "t.parquet"]).succeeds();
        assert_eq!(rejects("t.parquet", &[]), "id,s\n-2,\"\"\n");
    }
}

mod json {
    use super::*;

    on_every_database!(a_table_comes_back, keys_go_by_name_and_bad_lines_are_rejects_that_reload);

    #[test]
    fn every_type_comes_back() {
        every_type_comes_back_from("jsonl");
    }

    fn a_table_comes_back(db: &Db) {
        a_table_comes_back_from(db, "t.jsonl.gz");
    }

    fn keys_go_by_name_and_bad_lines_are_rejects_that_reload(db: &Db) {
        let bad = ["{\"id\":4,}\r\n", "{\"id\":\"\"}\n", "[5]\n", "{\"id\":6,\"other\":1}\n"];
        let good = "{\"S\":\"\",\"id\":1}\n\n{\"id\":2}\n{\"id\":3,\"s\":{\"a\": [1.0]}}\n";
        db.create_simple().scratch.write("in.ndjson", gzip([good, &bad.concat()].concat()));
        db.run(&db.load_args("in.ndjson", &[]))
            .fails_with("in.ndjson, line 5 (byte 52): record is not one JSON object");
        let options = ["--max-rejects", "4", "--rejects", "bad.jsonl", "--exceptions", "why.jsonl"];
        db.run(&db.load_args("in.ndjson", &options)).commits([3, 4, 1]);
        assert_eq!(db.rows(), "1,\"\"\n2,\n3,\"{\"\"a\"\": [1.0]}\"\n");
        assert_eq!(db.scratch.read("bad.jsonl"), bad.concat());
        assert!(db.scratch.read("why.jsonl").lines().last().unwrap().contains(r#""line":8"#));
        db.run(&db.load_args("bad.jsonl", &["--max-rejects", "3", "--ignore-extra-columns"])).commits([1, 3, 0]);
        assert!(db.scratch.list(".").iter().any(|name| name.ends_with(".rejects.jsonl")));
    }

    #[test]
    fn a_column_with_a_default_is_left_to_it_unless_the_first_lines_name_it() {
        let db = Db::sandbox(crate::support::Kind::Vertica);
        db.create("id INT, s STRING(20) DEFAULT 'none'");
        for lines in ["{\"key\":1}\n", "{\"key\":2}\n{\"key\":3,\"s\":\"x\"}"] {
            let args = db.load_args("-", &["--format", "jsonl", "--map", "key=id"]);
            db.scratch.run_with_input(&args, lines).succeeds();
        }
        assert_eq!(db.rows(), "1,none\n2,\n3,x\n");
    }

    #[test]
    fn numbers_keep_their_digits_and_late_keys_become_columns() {
        let lines = "{\"n\":0.10000000000000000000001}\n".repeat(40_000) + "{\"n\":1E+400,\"late\":\"x\"}";
        let csv =
            Scratch::new().run_with_input(&["stage", "-", "--format", "jsonl", "--to", "-"], lines).succeeds().stdout;
        assert!(csv == format!("n,late\n{}1E+400,x\n", "0.10000000000000000000001,\n".repeat(40_000)));
    }

    #[test]
    fn numbers_and_booleans_are_written_bare() {
        let csv = "n,ok,s,f\n1.50,true,007,NaN\n,,\"\",1e-7\n";
        let lines =
            Scratch::new().run_with_input(&["stage", "-", "--to", "-", "--to-format", "jsonl"], csv).succeeds().stdout;
        assert_eq!(
            lines,
            "{\"n\":1.50,\"ok\":true,\"s\":\"007\",\"f\":\"NaN\"}\n{\"n\":null,\"ok\":null,\"s\":\"\",\"f\":1e-7}\n"
        );
    }

    #[test]
    fn options_without_a_meaning_and_mixed_formats_are_refused() {
        let scratch = Scratch::new();
        scratch.write("a.jsonl", "{\"a\":1.5}\n");
        scratch.write("b.csv", "a\n1\n");
        scratch.run(&["stage", "a.jsonl", "--to", "-", "--decimal-comma"]).exits(2).says("JSON Lines has no use for");
        scratch.run(&["stage", "a.jsonl", "b.csv", "--to", "-"]).fails_with("b.csv is delimited text");
    }
}

#[cfg(feature = "parquet")]
mod parquet {
    use super::*;
    use crate::support::numbered_rows;

    on_every_database!(a_table_comes_back, rejects_are_csv_that_reloads_and_name_their_file_and_row);

    #[test]
    fn every_type_comes_back() {
        every_type_comes_back_from("parquet");
    }

    fn a_table_comes_back(db: &Db) {
        a_table_comes_back_from(db, "t.parquet");
    }

    fn rejects_are_csv_that_reloads_and_name_their_file_and_row(db: &Db) {
        for (file, csv) in [("a.parquet", "s,id\nx,1\n"), ("b.parquet", "id,s\n2,y\n3,far too long for it to fit\n")] {
            db.scratch.run_with_input(&["stage", "-", "--to", file], csv).succeeds();
        }
        db.create_simple().run(&db.load_args("*.parquet", &[])).fails_with("b.parquet, row 2, column");
        db.run(&db.load_args("*.parquet", &["--max-rejects", "1", "--rejects", "bad.csv"])).commits([2, 1, 0]);
        assert_eq!(db.scratch.read("bad.csv"), "id,s\n3,far too long for it to fit\n");
        db.run(&db.load_args("bad.csv", &["--truncate-strings"])).commits([1, 0, 0]);
        assert_eq!(db.rows(), "1,x\n2,y\n3,far too long for it \n");
    }

    #[test]
    fn create_takes_the_file_s_types_and_measures_its_text() {
        let db = Db::sandbox(crate::support::Kind::Vertica);
        db.scratch.write("t.sql", "CREATE TABLE t (s_ NUMERIC(7,3) NOT NULL, s TEXT, b BYTEA)");
        let csv = format!("s_,s,b\n1,{},\\x00\n", "1".repeat(100));
        db.scratch.run_with_input(&["stage", "-", "--ddl", "t.sql", "--to", "t.parquet"], csv).succeeds();
        let args = ["load", "-", "--format", "parquet", "--to", &db.url, "--table", "bw_t", "--create", "--dry-run"];
        let printed =
            db.scratch.run_with_input(&args, std::fs::read(db.scratch.path("t.parquet")).unwrap()).succeeds().stdout;
        assert!(
            printed.contains("\"s_\" NUMERIC(7,3) NOT NULL,\n  \"s\" VARCHAR(256),\n  \"b\" VARBINARY(64)\n"),
            "{printed}"
        );
    }

    #[test]
    fn what_it_cannot_hold_is_rejected() {
        let scratch = Scratch::new();
        for (ty, kept, refused) in [
            ("DATE", "2000-01-01", "infinity;-infinity;5881580-07-11"),
            ("TIMESTAMP", "2000-01-01 00:00:00", "infinity;294276-12-31 00:00:00;2000-01-01 00:00:00.0000001"),
            ("TIME", "00:00:00", "24:00:00"),
            ("NUMERIC(50,0)", "1", "NaN"),
        ] {
            stage_column(&scratch, ty, &format!("{kept};{refused}"), &["t.parquet"]).succeeds();
            assert_eq!(scratch.read("bad.csv"), format!("c\n{}\n", refused.replace(';', "\n")));
            assert_eq!(scratch.run(&["stage", "t.parquet", "--to", "-"]).stdout, format!("c\n{kept}\n"));
        }
    }

    #[test]
    fn a_folder_rolls_over_and_an_altered_or_cut_part_is_an_error() {
        let (scratch, csv) = (Scratch::new(), format!("id,s\n{}", numbered_rows(20_000)));
        let args = [
            "stage",
            "-",
            "--to",
            "out/",
            "--to-format",
            "parquet",
            "--max-file-size",
            "100KB",
            "--compression",
            "none",
        ];
        scratch.run_with_input(&args, &csv).succeeds();
        let parts: Vec<_> = scratch.list("out").into_iter().filter(|name| name.ends_with(".parquet")).collect();
        let read = |name: &String| std::fs::read(scratch.path("out").join(name)).unwrap();
        assert!(parts.len() > 3 && parts.iter().all(|part| read(part).len() <= 100 << 10), "{parts:?}");
        assert!(scratch.run(&["stage", "out", "--to", "-"]).succeeds().stdout == csv);

        let mut bytes = read(&parts[1]);
        let at = bytes.windows(4).position(|text| text == b"row ").unwrap();
        bytes[at] = b'c';
        scratch.write(&format!("out/{}", parts[1]), &bytes);
        scratch.run(&["stage", "out", "--to", "t.csv"]).fails_with(&parts[1]);
        scratch.write("cut.parquet", &bytes[..bytes.len() - 1]);
        scratch.run(&["stage", "cut.parquet", "--to", "t.csv"]).fails_with("cut.parquet: cannot be read as Parquet");
    }

    #[test]
    fn a_file_without_rows_keeps_its_columns() {
        let scratch = Scratch::new();
        stage_column(&scratch, "INT", "x", &["t.parquet"]).commits([0, 1, 0]);
        assert_eq!(scratch.run(&["stage", "t.parquet", "--to", "-"]).succeeds().stdout, "c\n");
        stage_column(&scratch, "INT", "1", &["t.parquet.gz"]).exits(2).says("compressed inside");
    }
}

mod hive {
    use super::*;

    #[test]
    fn text_has_one_line_a_row_and_its_statement_beside_it() {
        let scratch = Scratch::new();
        scratch.write("t.sql", "CREATE TABLE orders (s TEXT, b BYTEA, ok BOOLEAN, at TIMESTAMPTZ)");
        let csv = "s,b,ok,at\n\"a\r\n\x01\\N\",\\xfbff,t,2024-01-01T00:00:00+01\n\"\",,,\n";
        scratch
            .run_with_input(&["stage", "-", "--ddl", "t.sql", "--to", "out/", "--to-format", "hive"], csv)
            .succeeds();
        let names = scratch.list("out");
        assert_eq!(names[..3], ["_SUCCESS", "_hive.sql", "_manifest.json"]);
        let expected = "a\\r\\n\\|\\\\N|+/8=|true|2023-12-31 23:00:00+00:00\n|\\N|\\N|\\N\n";
        assert_eq!(scratch.read(format!("out/{}", names[3])), expected.replace('|', "\x01"));
        let script = scratch.read("out/_hive.sql");
        assert!(
            script.contains("`orders` (\n  `s` STRING,\n  `b` BINARY,\n  `ok` BOOLEAN,\n  `at` STRING\n)"),
            "{script}"
        );
        assert!(script.contains("STORED AS TEXTFILE\nLOCATION 'file:///"), "{script}");

        scratch.run_with_input(&["stage", "-", "--to", "out/", "--overwrite"], csv).succeeds();
        assert!(!scratch.path("out/_hive.sql").exists());
    }

    #[test]
    fn what_hive_would_alter_is_rejected() {
        let scratch = Scratch::new();
        for (ty, kept, refused) in [
            ("DATE", "1582-10-04", "infinity;0001-01-01 BC;10000-01-01;1582-10-05;1582-10-14"),
            ("TIMESTAMP", "9999-12-31 23:59:59.999999", "-infinity;1582-10-14 23:59:59"),
            ("NUMERIC(5,1)", "1.0", "NaN"),
        ] {
            stage_column(&scratch, ty, &format!("{kept};{refused}"), &["t.seq"])
                .succeeds()
                .says("STORED AS SEQUENCEFILE");
            assert_eq!(scratch.read("bad.csv"), format!("c\n{}\n", refused.replace(';', "\n")));
            assert!(scratch.read("t.seq").starts_with("SEQ\x06") && scratch.read("t.seq").ends_with(kept));
        }
    }
}
