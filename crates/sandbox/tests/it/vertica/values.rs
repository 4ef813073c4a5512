use super::{Client, start};

#[test]
fn every_type_is_stored_exactly_and_sorts_in_order() {
    let (long, longer) = (format!("{}.5", "9".repeat(1022)), format!("1{}.0", "0".repeat(1022)));
    let ascending: &[(&str, &[&str])] = &[
        ("BOOLEAN", &["f", "t"]),
        ("INT", &["-9223372036854775807", "-1", "2", "10", "9223372036854775807"]),
        ("FLOAT", &["-Infinity", "-1e+100", "-0", "1.23456e-18", "0.0001", "2.5", "10", "1e+15", "Infinity", "NaN"]),
        ("NUMERIC(1024,1)", &["-10.0", "-9.5", "-0.1", "0.0", "0.1", "9.0", "10.0", &long, &longer]),
        ("CHAR(3)", &["   ", "a  ", "ab ", "é "]),
        ("VARCHAR(9)", &["", " ", "007", "1e3", "7", "A", "a", "a "]),
        ("LONG VARCHAR", &["a", "b"]),
        ("BINARY(2)", &[r"\000\000", r"a\000", r"\377\\"]),
        ("LONG VARBINARY", &["", r"\000", r"\000\000", r"\253\315"]),
        (
            "DATE",
            &["-infinity", "0044-03-15 BC", "0001-12-31 BC", "0001-01-01", "2024-02-29", "10000-01-01", "infinity"],
        ),
        ("TIME", &["00:00:00", "07:09:23.35", "23:59:59.999999"]),
        ("TIMETZ", &["01:00:00+05:30", "00:00:00+00", "15:12:34-05", "23:00:00-09:00:01"]),
        ("TIMESTAMP", &["-infinity", "0044-03-15 12:00:00 BC", "1999-12-31 23:59:59.999999", "294277-01-09 04:00:54"]),
        ("TIMESTAMPTZ", &["0044-03-15 12:00:00+00 BC", "2000-01-01 00:00:00.5+00", "infinity"]),
        ("INTERVAL", &["-1 02:03:04.0005", "02:03", "03:03:03", "1", "10 00:00:01"]),
        ("INTERVAL HOUR TO MINUTE", &["-00:01", "100:59"]),
        ("INTERVAL MINUTE TO SECOND", &["02:03", "100:00.5"]),
        ("INTERVAL YEAR TO MONTH", &["-0-1", "1-10", "10-0"]),
        ("INTERVAL MONTH", &["2", "22"]),
        ("UUID", &["00010203-0405-0607-0809-0a0b0c0d0e0f", "ffffffff-0000-0000-0000-000000000000"]),
    ];
    let (_sandbox, mut client) = start("");
    for (ty, values) in ascending {
        let rows: Vec<_> = values.iter().rev().map(|value| format!("('{value}')")).collect();
        client.rows(&format!("CREATE TABLE t (v {ty}); INSERT INTO t VALUES {}; COMMIT", rows.join(", ")));
        assert_eq!(client.rows("SELECT v FROM t ORDER BY v"), *values, "{ty}");
        let extremes = format!("{}|{}|{}", values[0], values[values.len() - 1], values.len());
        assert_eq!(client.rows("SELECT MIN(v), MAX(v), COUNT(DISTINCT v) FROM t"), [extremes], "{ty}");
        assert_eq!(client.rows(&format!("SELECT v FROM t WHERE v < '{}'", values[1])), values[..1], "{ty}");
        assert_eq!(client.rows("SELECT COUNT(*) FROM t a JOIN t b ON a.v = b.v"), [values.len().to_string()], "{ty}");
        client.rows("DROP TABLE t");
    }
}

#[test]
fn binary_results_have_the_documented_bytes() {
    let (sandbox, _) = start("");
    let mut client = Client::connect_with(&sandbox, "binary_data_protocol=1");
    for (expr, bytes) in [
        ("true", "01"),
        ("-2", "fffffffffffffffe"),
        ("'-0.0'::FLOAT", "8000000000000000"),
        ("'1.0000000000000002'::FLOAT", "3ff0000000000001"),
        ("'-1'::NUMERIC(19,2)", "ffffffffffffffffffffffffffffff9c"),
        ("DATE '2000-01-01'", "0000000000256859"),
        ("'1999-02-23 03:11:52.35'::TIMESTAMP", "ffffe77e4fb38530"),
        ("'1999-01-08 07:04:37-05'::TIMESTAMP WITH TIME ZONE", "ffffe3e8643e1f40"),
        ("'15:12:34-05'::TIMETZ", "10f079f0800197d0"),
        ("INTERVAL '1-10' YEAR TO MONTH", "0000000000000016"),
        ("CAST('03:03:03' AS INTERVAL DAY TO SECOND(3))", "000000028ea347c0"),
        ("X'abcd'::BINARY(3)", "abcd00"),
    ] {
        let reply = client.query(&format!("SELECT {expr}"));
        assert_eq!(hex::encode(&reply.first(b'D')[6..]), bytes, "{expr}");
    }
}

#[test]
fn expressions_give_exact_answers() {
    let (_sandbox, mut client) = start("");
    for (expr, answer) in [
        ("123456789.98765::NUMERIC(13,4)", "123456789.9877"),
        ("(-0.5)::INT", "-1"),
        ("'1e10'::INT", "10000000000"),
        ("'0x0abc'::INT", "2748"),
        ("'1.489968353486419'::FLOAT", "1.48996835348642"),
        ("'22:36:33.123956'::TIME(3)", "22:36:33.124"),
        ("'1999-12-31 23:59:59.5'::TIMESTAMP(0)", "2000-01-01 00:00:00"),
        ("'1y 10m'::INTERVAL YEAR", "1"),
        ("'aé'::VARCHAR(2)", "a"),
        ("0.1 + 0.2 = 0.3", "t"),
        ("1.5 * 1.5 - 1", "1.25"),
        ("1 / 8", "0.125000000000000000"),
        ("MOD(-7, 3) || '/' || ABS(-1.50)", "-1/1.50"),
        ("DATE '2024-03-01' - 1", "2024-02-29"),
        ("1.00::NUMERIC(3,2) = '1.001'", "f"),
        ("'ab'::VARCHAR(2) = 'abc'", "f"),
        ("'a'::CHAR(3) = 'a'::VARCHAR", "t"),
        ("'a '::VARCHAR = 'a'::CHAR(3)", "f"),
        ("'0'::FLOAT = '-0'::FLOAT", "t"),
        ("COALESCE(NULL, 2, 2.5)", "2.0"),
        ("CASE WHEN 1 = 0 THEN 1 / 0 END", "NULL"),
        ("2 NOT IN (1, NULL)", "NULL"),
        ("2.0 BETWEEN 1 AND 10", "t"),
        ("NULL <=> NULL", "t"),
        (r"'a_c' LIKE 'a\_%' AND 'abc' NOT LIKE 'a\_%' AND 'ABC' ILIKE 'a_c'", "t"),
        (r"E'a\\\'\001' = 'a\''' || E'\x01'", "t"),
    ] {
        assert_eq!(client.rows(&format!("SELECT {expr}")), [answer], "{expr}");
    }
}

#[test]
fn bad_values_are_errors() {
    let (_sandbox, mut client) = start("");
    for (expr, sqlstate) in [
        ("9223372036854775807 + 1", "22003"),
        ("(-9223372036854775808)::INT", "22003"),
        ("'99.995'::NUMERIC(4,2)", "22003"),
        ("'1e999'::FLOAT", "22003"),
        ("'NaN'::FLOAT::INT", "22003"),
        ("'1.5'::INT", "22V02"),
        ("'1_000'::NUMERIC", "22V02"),
        ("'2023-02-29'::DATE", "22008"),
        ("'01/02/2023'::DATE", "22007"),
        ("'999999-01-01'::TIMESTAMP", "22008"),
        ("'99999999999999'::INTERVAL", "22007"),
        ("1 / 0", "22012"),
        ("1 = DATE '2000-01-01'", "42804"),
    ] {
        assert_eq!(client.sqlstate(&format!("SELECT {expr}")), sqlstate, "{expr}");
    }
}
