use bulkwire_sandbox::{Config, NetezzaReadings};

use super::{insert, start, start_under, start_with};

/// Loads `data` with no limit on rejects, and checks the rows kept and the nzbad.
#[track_caller]
fn check(columns: &str, options: &str, data: &str, rows: &[&str], bad: &str) {
    let (_sandbox, mut client) = start(&format!("CREATE TABLE t ({columns})"));
    let reply = client.load(&insert(&format!("MAXERRORS 0 {options}")), data);
    assert_eq!((reply.outcome(), reply.log(2)), (format!("INSERT 0 {}", rows.len()), bad.to_owned()));
    assert_eq!(client.rows("SELECT * FROM t"), rows);
}

const PAIR: &str = "a INT, b VARCHAR(5)";

#[test]
fn null_is_the_token_or_an_empty_field_that_is_not_text() {
    let data = "NULL|null\n|\n1|\\NULL\n 2 | x \n";
    check(PAIR, r"ESCAPECHAR '\'", data, &[r"|\N", "|", "1|NULL", "2| x "], "");
    check(PAIR, "NULLVALUE ''", "|\n", &[r"|\N"], "");
    check("a INT NOT NULL, b INT", "", "|1\n1|\n", &["1|"], "|1\n");
}

#[test]
fn a_row_may_have_one_delimiter_to_spare_and_too_few_only_when_filled() {
    check(PAIR, "", "1|a|\n2|b||\n3\n4|d|e\n5|e", &["1|a", "5|e"], "2|b||\n3\n4|d|e\n");
    check(PAIR, "FILLRECORD DELIMITER '\\t'", "3\n4\td\n", &[r"3|\N", "4|d"], "");
}

#[test]
fn a_bare_cr_ends_a_row_unless_it_is_allowed_in_strings() {
    check(PAIR, "", "1|a\r\nx|b\r\n3|c\r4|d\r", &["1|a", "3|c", "4|d"], "x|b\r\n");
    check(PAIR, "CRINSTRING true", "1|a\rb\n", &["1|a\\\rb"], "");
}

#[test]
fn control_bytes_must_be_allowed() {
    let data = "1|a\tb\n2|\x01\n3|a\0\n4|\\\0\n";
    check(PAIR, r"ESCAPECHAR '\'", data, &["1|a\tb"], "2|\x01\n3|a\0\n4|\\\0\n");
    check(PAIR, r"ESCAPECHAR '\' CTRLCHARS on", data, &["1|a\tb", "2|\x01", "4|\0"], "3|a\0\n");
    check(PAIR, "IGNOREZERO 'yes'", "3|a\0b\n", &["3|ab"], "");
}

#[test]
fn quotes_count_only_when_asked_for() {
    let data = "1|'a|''b'\n'2'| 'NULL' \n3|c\n4|'d\n5|'e'f\n";
    check(PAIR, "QUOTEDVALUE YES", data, &[r"1|a\|'b", r"2|\N", "3|c"], "4|'d\n5|'e'f\n");
    check(PAIR, "QUOTEDVALUE DOUBLE REQUIREQUOTES true", "1|\"a\"\n2|b\n", &["1|a"], "2|b\n");
    check(PAIR, "", "1|\"a\"\n", &["1|\"a\""], "");
}

#[test]
fn nothing_is_cut_or_rounded_unless_asked_for() {
    let columns = "v VARCHAR(2), n NUMERIC(3,1), t TIME, b BYTEINT";
    let bad = "abc|||\n|1.25||\n|100||\n||01:02:03.1234567|\n|||128\n";
    check(columns, "", &format!("{bad}ab|1.20|01:02|-128\n"), &["ab|1.2|01:02:00|-128"], bad);
    check(columns, "TRUNCSTRING TIMEROUNDNANOS", "abc||01:02:03.1234567|\n", &["ab||01:02:03.123457|"], "");
}

#[test]
fn styles_hold_both_ways() {
    let options = "DATESTYLE DMY DATEDELIM '/' TIMESTYLE '12HOUR' TIMEDELIM '.' DATETIMEDELIM 'T' DECIMALDELIM ',' BOOLSTYLE 'YES_NO'";
    let data = "29/02/2024T12.05.06,5 AM|01.00 PM|-1,50|YES\n";
    let (_sandbox, mut client) = start("CREATE TABLE t (a TIMESTAMP, b TIME, c NUMERIC(3,2), d BOOL)");
    assert_eq!(client.load(&insert(options), data).outcome(), "INSERT 0 1");
    assert_eq!(client.rows("SELECT * FROM t"), ["2024-02-29 00:05:06.5|13:00:00|-1.50|1"]);
    assert_eq!(client.unload(options, "SELECT * FROM t").text(b'U'), data);
    check("d BOOL, e DATE", "", "t|\n|29/02/2024\n|2023-02-29\n", &[], "t|\n|29/02/2024\n|2023-02-29\n");
}

#[test]
fn each_part_of_an_interval_has_its_own_sign() {
    let rows = ["-1 years -2 months 2 days 23:00:00", "-00:00:00.5"];
    check("a INTERVAL", "", "-14 mon 3 d -01:00:00\n-00:00:00.5\n2 mons\n", &rows, "2 mons\n");
}

#[test]
fn text_is_never_transcoded() {
    let (_sandbox, mut client) = start("CREATE TABLE t (v VARCHAR(2), n NVARCHAR(1))");
    let reply = client.load(&insert("MAXERRORS 2"), b"\xA4|\xE2\x82\xAC\n\xC3\xA9|\n|\xA4\n");
    assert!(reply.log(1).contains("1: 3(2) [2, NVARCHAR(1)] invalid UTF-8"), "{}", reply.log(1));
    assert_eq!(client.rows("SELECT v::NVARCHAR(2), n FROM t"), ["€|€", "Ã©|"]);
}

#[test]
fn rows_can_be_skipped_and_limited() {
    check("a INT", "SKIPROWS 1 MAXROWS 3", "head\n1\nx\n3\n4\n", &["1", "3"], "x\n");
}

#[test]
fn a_select_list_works_on_the_external_columns_and_its_failure_is_not_a_reject() {
    let (_sandbox, mut client) = start("CREATE TABLE t (a INT, b INT DEFAULT 9, c INT); CREATE TABLE m (x INT, y INT)");
    let sql = |shape| {
        format!(
            "INSERT INTO t (c, a) SELECT y::INT, x + 1 FROM EXTERNAL 'f' {shape} USING (REMOTESOURCE 'jdbc' MAXERRORS 0)"
        )
    };
    assert_eq!(client.load(&sql("(x INT NOT NULL, y CHAR(1))"), "1|5\n|6\n").log(2), "|6\n");
    let failed = client.load(&sql("(x INT, y CHAR(1))"), "1|7\n1|z\n");
    assert!(failed.error().contains("pg_atoi") && failed.log(2).is_empty());
    client.load(&sql("SAMEAS m"), "3|8\n");
    assert_eq!(client.rows("SELECT * FROM t"), ["2|9|5", "4|9|8"]);
}

#[test]
fn a_bad_statement_is_refused_before_any_data_is_asked_for() {
    let (_sandbox, mut client) = start("CREATE TABLE t (v VARCHAR(2), n NVARCHAR(1))");
    let bad_options = [
        "DELIMITER '-'",
        "DELIMITER 49",
        "ESCAPECHAR '/'",
        "NULLVALUE 'empty'",
        "ENCODING 'utf8'",
        "ENCODING 'latin9'",
        "REQUIREQUOTES",
        "MAXERRORS 2147483648",
        "MAXERRORS 1 MAXERRORS 2",
        "COMPRESS true",
        "FORMAT 'fixed'",
        "NOSUCH 1",
    ];
    let statements = [
        insert("").replace("jdbc", "odbc"),
        insert("").replace("REMOTESOURCE 'jdbc'", ""),
        insert("") + " WHERE v = 'a'",
    ];
    for sql in bad_options.map(insert).into_iter().chain(statements) {
        assert_eq!(client.load(&sql, "").tags(), "EZ", "{sql}");
    }
}

#[test]
fn blocks_follow_the_socket_buffer_size() {
    let (_sandbox, mut client) = start("CREATE TABLE t (a INT)");
    assert_eq!((client.load(&insert(""), "").tags(), client.block_bytes), ("leCZ".into(), 8 << 20));
    assert_eq!((client.load(&insert("SOCKETBUFSIZE 1"), "").tags(), client.block_bytes), ("NleCZ".into(), 65_536));
}

#[test]
fn the_token_case_and_empty_lines_go_by_the_readings() {
    for (readings, rows) in
        [(NetezzaReadings::default(), &[r"\N", "", ""][..]), (NetezzaReadings::opposite(), &["null", ""])]
    {
        let (_sandbox, mut client) = start_under(readings, "CREATE TABLE t (a VARCHAR(4))");
        client.load(&insert(""), "null\n\n|\n");
        assert_eq!(client.rows("SELECT * FROM t"), rows);
    }
}

#[test]
fn counted_rows_are_not_parsed_or_kept() {
    let (_sandbox, mut client) = start_with(Config { count_only: true, ..Config::default() }, "CREATE TABLE t (a INT)");
    let reply = client.load(&insert(r"ESCAPECHAR '\'"), "one\\\nrow\ntwo\r\n".repeat(50_000));
    assert_eq!(reply.outcome(), "INSERT 0 100000");
    assert_eq!(client.rows("SELECT count(*) FROM t"), ["100000"]);
    client.refuses("SELECT * FROM t", "only counted");
}
