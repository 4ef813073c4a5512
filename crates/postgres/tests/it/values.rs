//! Every type, both ways. The server's own reading of each value's text is the oracle.

use bulkwire_postgres::{BadRows, CopyFormat, CopyPlan, Error, Reason, sql};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::server::{connect, describe, load, rows};

/// Values as our printers spell them.
const CASES: &[(&str, &[&str])] = &[
    ("boolean", &["true", "false"]),
    ("smallint", &["-32768", "0", "32767"]),
    ("integer", &["-2147483648", "2147483647"]),
    ("bigint", &["-9223372036854775808", "9223372036854775807"]),
    ("real", &["0.1", "-0.0", "3.4028235e+38", "1e-45", "NaN", "-Infinity"]),
    ("double precision", &["0.30000000000000004", "5e-324", "1.7976931348623157e+308", "NaN", "Infinity"]),
    ("numeric(12,2)", &["0.00", "-0.01", "10000.00", "9999999999.99", "NaN"]),
    ("numeric(38,0)", &["0", "9999999999999", "10000000000000", "-99999999999999999999999999999999999999"]),
    ("numeric(38,37)", &["0.0000000000000000000000000000000000001", "9.9999999999999999999999999999999999999"]),
    ("numeric(50,3)", &["0.000", "-12345678901234567890123456789012345678901234567.890", "NaN"]),
    ("numeric", &["0", "1.50", "-0.00000001", "100000000", "NaN", "Infinity", "-Infinity"]),
    ("text", &["", " ", "\\N", "\\.", "\\n", "a\tb\r\nc\\", "'\"", "é€😀"]),
    ("varchar(3)", &["éé€", "a "]),
    ("char(3)", &["a  ", "   "]),
    ("name", &["pg_class"]),
    ("bytea", &["\\x", "\\x005c0aff"]),
    ("date", &["2000-01-01", "0044-03-15 BC", "4714-11-24 BC", "5874897-12-31", "infinity", "-infinity"]),
    ("time", &["00:00:00", "23:59:59.999999", "24:00:00"]),
    ("timetz", &["12:00:00+05:30", "00:00:00.5-15:59:59"]),
    ("timestamp", &["0044-03-15 00:00:00 BC", "infinity", "9999-12-31 23:59:59.999999", "10450-05-06 00:00:00"]),
    ("timestamp", &["4714-11-24 00:00:00 BC", "294276-12-31 23:59:59.999999", "-infinity"]),
    ("timestamptz(3)", &["1999-12-31 23:59:59.999+00:00", "0001-01-01 00:00:00+00:00 BC", "infinity", "-infinity"]),
    (
        "interval",
        &["PT0S", "P1Y2M-3DT4H5M6.000007S", "P-1MT100H", "PT-0.5S", "P178956970Y7M", "PT2562047788H54.775807S"],
    ),
    ("interval year to month", &["P-1Y-11M"]),
    ("interval day to second(2)", &["P3DT0.25S"]),
    ("uuid", &["00112233-4455-6677-8899-aabbccddeeff"]),
    ("mood", &["ok", "so\tso"]),
    ("pair", &["(,)", "(1,\"a b\")"]),
    ("text[]", &["{}", "{NULL,\"a\\\\b\"}"]),
    ("json", &["{\"a\":  \"\\n\"\n}"]),
    ("inet", &["192.0.2.1"]),
    ("money", &["$1,000.50"]),
    ("numeric(5,-2)", &["1200"]),
    ("numeric(2,5)", &["0.00012"]),
    ("\"char\"", &["x"]),
];

const TYPES: &str = "CREATE TYPE mood AS ENUM ('ok', E'so\\tso'); CREATE TYPE pair AS (a int, b text)";

/// Loads the values in binary (where the type has it) and as text, and reads them by COPY and through a portal.
async fn round_trip(connection: &mut bulkwire_postgres::Connection, ty: &str, values: &[&str]) {
    let values = [values, &["NULL"]].concat();
    let literal = |value: &str| if value == "NULL" { value.into() } else { sql::quote_literal(value) };
    let literals: Vec<_> = values.iter().zip(0..).map(|(text, n)| format!("({n}, {}::{ty})", literal(text))).collect();
    let oracle = format!("SELECT v::text FROM (VALUES {}) AS given (n, v) ORDER BY n", literals.join(", "));
    let expected = rows(connection, &oracle).await;

    for (first_type, bad_rows) in
        [("int", BadRows::Fail), ("int", BadRows::Reject), ("oid", BadRows::Fail), ("oid", BadRows::Reject)]
    {
        connection.execute(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (n {first_type}, v {ty})")).await.unwrap();
        let input: Vec<_> = values.iter().zip(0..).map(|(text, n)| format!("{n}|{text}")).collect();
        let loaded = load(connection, bad_rows, 100, &input).await.unwrap();
        assert_eq!(loaded.counts.accepted, values.len() as u64, "{ty}: {loaded:?}");
        assert_eq!(rows(connection, "SELECT v::text FROM t ORDER BY n").await, expected, "{ty} after {first_type}");
        assert_eq!(rows(connection, "SELECT n, v FROM t ORDER BY n").await, input, "{ty} after {first_type}");
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn every_type_arrives_as_it_left() {
    let mut connection = connect(&format!("{TYPES}; SET TimeZone = 'Asia/Kolkata'")).await;
    for (ty, values) in CASES {
        round_trip(&mut connection, ty, values).await;
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn decimals_of_every_length_and_scale_arrive_as_they_left() {
    let (mut connection, mut runner) = (connect("").await, TestRunner::deterministic());
    for scale in 0..=9 {
        let fraction = if scale > 0 { format!("\\.(0|[0-9]){{{}}}[1-9]", scale - 1) } else { String::new() };
        let pattern = format!("(0|-?[1-9](0|[0-9]){{0,{}}}){fraction}", 37 - scale);
        let values: Vec<_> = (0..100).map(|_| pattern.as_str().new_tree(&mut runner).unwrap().current()).collect();
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        round_trip(&mut connection, &format!("numeric(38,{scale})"), &values).await;
        round_trip(&mut connection, "numeric", &values).await;
    }
    round_trip(&mut connection, "numeric", &[&format!("{}.{}", "9".repeat(131_072), "9".repeat(16_383))]).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_type_is_created_as_it_was_described() {
    let columns: Vec<_> = CASES.iter().zip(0..).map(|((ty, _), n)| format!("c{n} {ty}")).collect();
    let mut connection = connect(&format!("{TYPES}; CREATE TABLE t ({})", columns.join(", "))).await;
    let table = describe(&mut connection, "t").await;
    assert_eq!(connection.describe_query("TABLE t").await.unwrap(), table.columns);

    let known = CASES.iter().position(|(ty, _)| *ty == "mood").unwrap();
    let format = |columns| CopyPlan::new(&table.name, columns, BadRows::Fail).unwrap().format();
    assert_eq!(format(&table.columns[..known]), CopyFormat::Binary);
    assert!(table.columns[known..].chunks(1).all(|column| format(column) == CopyFormat::Text));

    let columns: Vec<_> = table.columns.iter().map(|c| format!("{} {}", c.name, sql::type_name(&c.ty))).collect();
    connection.execute(&format!("CREATE TABLE u ({})", columns.join(", "))).await.unwrap();
    for (created, original) in describe(&mut connection, "u").await.columns.iter().zip(&table.columns) {
        assert_eq!(created.ty, sql::nearest_type(&original.ty));
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn what_the_server_cannot_hold_is_refused_before_it_is_sent() {
    let cases = [
        ("text", "a\0b"),
        ("date", "4714-11-23 BC"),
        ("date", "5874898-01-01"),
        ("timestamp", "294277-01-01 00:00:00"),
        ("timetz", "00:00:00+16:00"),
        ("numeric(5,2)", "Infinity"),
        ("name", &"x".repeat(64)),
    ];
    let mut connection = connect("").await;
    for (ty, value) in cases {
        connection.execute(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (v {ty})")).await.unwrap();
        let loaded = load(&mut connection, BadRows::Fail, 10, &[value, "NULL"]).await.unwrap();
        assert_eq!((loaded.refused_by_check, loaded.counts.accepted), (vec![1], 1), "{value}");
    }
}

/// A type, values that it keeps, and values that the server would take and store as something else.
const ALTERED: &[(&str, &[&str], &[&str])] = &[
    ("numeric(5,-2)", &["100", "-1.2e3", "0", "200.00", "NaN"], &["149", "100.5", "1.49e2", "-50", "7"]),
    ("numeric(2,5)", &["0.00012", "1.20e-4"], &["0.000123", "1e-6"]),
    ("money", &["$1,000.50", "-1.500", "(2)"], &["1.005", ".001", "1,50"]),
    ("money[]", &["{\"$1,000.50\",1}"], &["{1,2.555}"]),
    ("\"char\"", &["x"], &["xy"]),
    ("numeric(5,2)[]", &["{}", "{{1.5, NULL},{\"2\",NaN}}", "[0:0]={1.25}"], &["{1,2.555}", "{{\"1.0\\01\"}}"]),
    ("numeric(5,-2)[]", &["{100}"], &["{100,149}"]),
    ("real[]", &["{0.1,1e-45,-Infinity}"], &["{0.123456789012}"]),
    ("varchar(2)[]", &["{ ab ,\"\\\"é\",\",\"}"], &["{\"ab \"}"]),
    ("date[]", &["{2030-01-02,infinity,\"0044-03-15 BC\"}"], &["{2030-01-02 03:04:05}"]),
    ("time(0)[]", &["{24:00:00}"], &["{01:02:03.5}"]),
    ("timestamp(0)[]", &["{\"2030-01-02 03:04:05\"}"], &["{2030-01-02 03:04:05.6}", "{2030-01-02 03:04:05+02}"]),
    ("timestamptz[]", &["{0044-03-15 00:00:00+00 BC}"], &["{2030-01-02 03:04:05.1234567+00}"]),
    ("interval[]", &["{P1Y2M-3DT4H5M6.000007S,P-1M1DT-1S}"], &["{00:00:00.1234567}"]),
    ("interval year[]", &["{P1Y}"], &["{P1Y2M}"]),
    ("daterange", &["empty", "[2030-01-02,)"], &["[2030-01-02 12:00:00,)"]),
    ("tsmultirange", &["{[2030-01-02,2030-01-03), empty}"], &["{(,\"2030-01-02 00:00:00.0000001\"]}"]),
    ("box[]", &["{(1,2),(0.1,0);(3,4),(0,0)}"], &["{(1,2),(0.12345678901234567890123,0)}"]),
    ("price[]", &["{1.5}"], &["{1.555}"]),
    ("item", &["(,,)", "(\"1.555,\"\"\",1.5,\"{2}\")"], &["(a,1.555,)", "(\"a,b\",1,\"{1,2.555}\")"]),
    ("item[]", &["{\"(\\\"a,b\\\",1.5,)\",NULL}"], &["{\"(a,1,\\\"{1,2.555}\\\")\"}"]),
];

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn what_the_server_would_alter_is_rejected() {
    let types = "CREATE DOMAIN price AS numeric(5,2); CREATE TYPE item AS (name text, gone int, a price, b price[]);
                 ALTER TYPE item DROP ATTRIBUTE gone; SET TimeZone = 'Asia/Kolkata'";
    let mut connection = connect(types).await;
    for (ty, kept, altered) in ALTERED {
        connection.execute(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (v {ty})")).await.unwrap();
        for value in *altered {
            connection.execute(&format!("SELECT {}::{ty}", sql::quote_literal(value))).await.unwrap();
        }
        let values = [kept, &["NULL"][..], altered].concat();
        let first_altered = kept.len() as u64 + 2;
        let error = load(&mut connection, BadRows::Fail, 2, &values).await.unwrap_err();
        assert!(matches!(error, Error::Inexact { row, column: 0, .. } if row == first_altered), "{ty}: {error}");
        assert_eq!(rows(&mut connection, "TABLE t").await, [""; 0]);

        let loaded = load(&mut connection, BadRows::Reject, 2, &values).await.unwrap();
        let held_back = loaded.rejects.iter().filter(|reject| matches!(reject.reason, Reason::Inexact(_)));
        assert!(held_back.map(|reject| reject.line).eq(first_altered..=values.len() as u64), "{ty}: {loaded:?}");
        assert_eq!((loaded.counts.accepted, loaded.counts.rejected), (first_altered - 1, altered.len() as u64));

        let as_the_server_prints = rows(&mut connection, "TABLE t").await;
        load(&mut connection, BadRows::Fail, 2, &as_the_server_prints).await.unwrap();
    }
}
