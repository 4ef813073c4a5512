//! Every type, loaded, unloaded and copied between each pair of databases.

use crate::support::{Db, Kind, Outcome};

/// A column of one type, and its edge values as we print them.
struct Sample {
    name: &'static str,
    /// Its type in Vertica, Netezza and PostgreSQL; empty where we load no such type.
    types: [&'static str; 3],
    values: &'static [&'static str],
}

const STRINGS: &[&str] = &[
    "\"\"",
    " ",
    " both ",
    "\"a,b|c\"",
    "\"\"\"\"",
    "'",
    "\\",
    "\\N",
    "\\.",
    "NULL",
    "\"\n\"",
    "\"a\r\nb\"",
    "\"\r\"",
    "\t\x01\x1f\x7f",
    "€œé",
];

const SAMPLES: &[Sample] = &[
    Sample { name: "flag", types: ["BOOLEAN"; 3], values: &["true", "false"] },
    Sample { name: "small", types: ["INT", "SMALLINT", "SMALLINT"], values: &["-32768", "32767", "0"] },
    Sample { name: "big", types: ["BIGINT"; 3], values: &["-9223372036854775807", "9223372036854775807"] },
    Sample { name: "single", types: ["FLOAT", "REAL", "REAL"], values: &["0.1", "-1.5e-7", "16777216.0"] },
    Sample {
        name: "wide",
        types: ["DOUBLE PRECISION"; 3],
        values: &[
            "1.489968353486419",
            "0.30000000000000004",
            "5e-324",
            "-1.7976931348623157e+308",
            "Infinity",
            "-Infinity",
        ],
    },
    Sample { name: "cents", types: ["NUMERIC(9,2)"; 3], values: &["0.00", "-0.01", "9999999.99"] },
    Sample {
        name: "exact",
        types: ["NUMERIC(38,10)"; 3],
        values: &["-9999999999999999999999999999.9999999999", "0.0000000001", "10000.0000000000"],
    },
    Sample {
        name: "huge",
        types: ["NUMERIC(60,5)", "", "NUMERIC(60,5)"],
        values: &["-1234567890123456789012345678901234567890123456789012345.00001"],
    },
    Sample { name: "latin", types: ["VARCHAR(20)"; 3], values: STRINGS },
    Sample {
        name: "world",
        types: ["VARCHAR(20)", "NVARCHAR(5)", "VARCHAR(5)"],
        values: &["Ж日本", "🦀🦀🦀🦀🦀", "\"\""],
    },
    Sample { name: "code", types: ["CHAR(3)"; 3], values: &["abc", "a c"] },
    Sample { name: "bytes", types: ["VARBINARY(9)", "", "BYTEA"], values: &["\\x", "\\x000a5c7cff"] },
    Sample { name: "dated", types: ["DATE"; 3], values: &["0001-01-01", "1582-10-10", "2024-02-29", "9999-12-31"] },
    Sample { name: "clock", types: ["TIME"; 3], values: &["00:00:00", "23:59:59.999999", "12:00:00.5"] },
    Sample { name: "zoned", types: ["TIME WITH TIME ZONE"; 3], values: &["00:00:01+05:30", "23:59:59.000001-12:00"] },
    Sample {
        name: "stamp",
        types: ["TIMESTAMP"; 3],
        values: &[
            "0001-01-01 00:00:00",
            "1999-12-31 23:59:59.999999",
            "2005-01-01 00:00:00",
            "9999-12-31 23:59:59.999999",
        ],
    },
    Sample {
        name: "instant",
        types: ["TIMESTAMPTZ", "", "TIMESTAMPTZ"],
        values: &["2024-06-01 12:00:00.5+00:00", "0044-03-15 00:00:00+00:00 BC", "infinity", "-infinity"],
    },
    Sample {
        name: "span",
        types: ["INTERVAL DAY TO SECOND", "", "INTERVAL DAY TO SECOND"],
        values: &["P1DT2H3M4.000005S", "PT-0.5S", "PT0S"],
    },
    Sample {
        name: "ages",
        types: ["INTERVAL YEAR TO MONTH", "", "INTERVAL YEAR TO MONTH"],
        values: &["P1Y10M", "P-1M"],
    },
    Sample { name: "token", types: ["UUID", "", "UUID"], values: &["123e4567-e89b-12d3-a456-426614174000"] },
];

/// A row for each of the most values that any sample has, and one more of NULLs.
fn csv_of(samples: &[&Sample]) -> String {
    let line =
        |row: usize| samples.iter().map(|sample| *sample.values.get(row).unwrap_or(&"")).collect::<Vec<_>>().join(",");
    (0..=STRINGS.len()).map(|row| format!("{row},{}\n", line(row))).collect()
}

fn unloaded(db: &Db, table: &str) -> String {
    let query = format!("SELECT * FROM {table} ORDER BY id");
    db.run(&["unload", "--from", &db.url, "--query", &query, "--to", "-", "--no-header"]).succeeds().stdout
}

fn copy(from: &Db, to: &Db, options: &[&str]) -> Outcome {
    from.run(
        &[&["copy", "--from", &from.url, "--table", "bw_t", "--to", &to.url, "--to-table", "bw_u", "--json"], options]
            .concat(),
    )
}

fn every_type_arrives_or_is_refused_by_name(from: &Db, to: &Db) {
    let held: Vec<_> = SAMPLES.iter().filter(|sample| !sample.types[from.kind as usize].is_empty()).collect();
    let columns: Vec<_> =
        held.iter().map(|sample| format!("{} {}", sample.name, sample.types[from.kind as usize])).collect();
    from.create(&format!("id INT NOT NULL, {}, PRIMARY KEY (id)", columns.join(", ")));
    let (rows, count) = (csv_of(&held), STRINGS.len() as u64 + 1);
    from.load(&rows, &["--no-header"]).commits([count, 0, 0]);
    assert_eq!([unloaded(from, "bw_t"), from.rows()], [rows.clone(), rows]);

    // A UUID fits in text, and nothing else that Netezza lacks fits in anything.
    let (shared, lacking): (Vec<&Sample>, Vec<_>) =
        held.iter().partition(|sample| !sample.types[to.kind as usize].is_empty() || sample.name == "token");
    for sample in lacking {
        copy(from, to, &["--create", "--columns", sample.name])
            .fails_with(&format!("column {:?} is", sample.name))
            .says("--type");
    }
    let names: String = shared.iter().map(|sample| format!(",{}", sample.name)).collect();
    let columns = format!("id{names}");
    for options in
        [&["--create"][..], &["--mode", "upsert", "--streams", "3"], &["--mode", "truncate", "--streams", "2"]]
    {
        copy(from, to, &[options, &["--columns", &columns]].concat()).commits([count, 0, 0]);
        assert_eq!(unloaded(to, "bw_u"), csv_of(&shared), "{options:?}");
    }
    from.scratch.write("null.csv", "id,flag\n,true\n");
    from.run(&["load", "null.csv", "--to", &to.url, "--table", "bw_u"]).fails_with("column is NOT NULL");
}

macro_rules! pairs {
    ($($(#[$attribute:meta])* $name:ident: $from:expr => $to:expr;)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            every_type_arrives_or_is_refused_by_name(&$from, &$to);
        }
    )*};
}

pairs! {
    vertica_to_vertica: Db::sandbox(Kind::Vertica) => Db::sandbox(Kind::Vertica);
    vertica_to_netezza: Db::sandbox(Kind::Vertica) => Db::sandbox(Kind::Netezza);
    netezza_to_vertica: Db::sandbox(Kind::Netezza) => Db::sandbox(Kind::Vertica);
    netezza_to_netezza: Db::sandbox(Kind::Netezza) => Db::sandbox(Kind::Netezza);
    #[ignore = "needs a PostgreSQL server"]
    netezza_to_postgres: Db::sandbox(Kind::Netezza) => Db::postgres();
    #[ignore = "needs a PostgreSQL server"]
    postgres_to_netezza: Db::postgres() => Db::sandbox(Kind::Netezza);
    #[ignore = "needs a PostgreSQL server"]
    vertica_to_postgres: Db::sandbox(Kind::Vertica) => Db::postgres();
    #[ignore = "needs a PostgreSQL server"]
    postgres_to_vertica: Db::postgres() => Db::sandbox(Kind::Vertica);
    #[ignore = "needs a PostgreSQL server"]
    postgres_to_postgres: Db::postgres() => Db::postgres();
    #[ignore = "needs a real Vertica"]
    real_vertica_to_postgres: Db::real(Kind::Vertica) => Db::postgres();
    #[ignore = "needs a real Vertica"]
    postgres_to_real_vertica: Db::postgres() => Db::real(Kind::Vertica);
    #[ignore = "needs a real Netezza"]
    real_netezza_to_postgres: Db::real(Kind::Netezza) => Db::postgres();
    #[ignore = "needs a real Netezza"]
    postgres_to_real_netezza: Db::postgres() => Db::real(Kind::Netezza);
}

on_every_database!(a_row_that_does_not_fit_is_rejected_as_csv);

fn a_row_that_does_not_fit_is_rejected_as_csv(db: &Db) {
    let source = Db::sandbox(Kind::Vertica);
    source.create("id INT, code VARCHAR(5), m NUMERIC(12,4)").load("1,00420,3\n2,\"a,b\",3.0625\n", &[]).succeeds();
    let narrow = ["--create", "--type", "m=NUMERIC(5,2)"];
    copy(&source, db, &narrow).fails_with("row 2, column").says("more precise");
    copy(&source, db, &[&narrow[..], &["--max-rejects", "1", "--rejects", "r.csv"]].concat()).commits([1, 1, 0]);
    assert_eq!(
        [unloaded(db, "bw_u"), source.scratch.read("r.csv")],
        ["1,00420,3.00\n", "id,code,m\n2,\"a,b\",3.0625\n"]
    );
}
