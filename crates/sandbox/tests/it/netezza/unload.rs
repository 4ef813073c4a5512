use bulkwire_sandbox::NetezzaReadings;

use super::{insert, start, start_under};

#[test]
fn null_is_the_token_only_in_text_and_zero_seconds_are_dropped() {
    let (_sandbox, mut client) = start("");
    let query = "SELECT NULL::INT AS a, NULL::CHAR(1) AS b, '' AS c, TIMESTAMP '2005-01-01 00:00:00' AS d";
    let reply = client.unload("INCLUDEHEADER MAXERRORS 5", query);
    assert_eq!((reply.tags(), reply.outcome()), ("uUCZ".into(), "INSERT 0 1".into()));
    assert_eq!(reply.text(b'U'), "A|B|C|D\n|NULL||2005-01-01 00:00\n");
}

#[test]
fn doubtful_forms_go_by_the_readings() {
    let query = "SELECT 'a'::CHAR(3), 'b\r\n\\', 'NULL', 0.30000000000000004::FLOAT, 16777216::REAL";
    for (readings, line) in [
        (NetezzaReadings::default(), "a  |b\\\r\\\n\\\\|\\NULL|0.3|1.67772e+07\n"),
        (NetezzaReadings::opposite(), "a|b\r\\\n\\\\|NULL|0.30000000000000004|16777216\n"),
    ] {
        assert_eq!(start_under(readings, "").1.unload(r"ESCAPECHAR '\'", query).text(b'U'), line);
    }
}

#[test]
fn small_blocks_split_rows_both_ways() {
    let (_sandbox, mut client) = start_under(NetezzaReadings::opposite(), "CREATE TABLE t (a INT, b NVARCHAR(2))");
    let data: String = (0..1000).map(|number| format!("{number}|漢字\n")).collect();
    assert_eq!((client.load(&insert(""), &data).outcome(), client.block_bytes), ("INSERT 0 1000".into(), 509));
    assert_eq!((client.unload("", "SELECT * FROM t").text(b'U'), client.block_bytes), (data, 509));
}

#[test]
fn an_unload_can_fail_after_it_has_sent_data() {
    let query = "SELECT CASE WHEN ds_id = 3 THEN '|' ELSE 'a' END FROM _v_dslice";
    for (readings, data) in
        [(NetezzaReadings::default(), "a\na\n"), (NetezzaReadings::opposite(), "The unload failed:unload")]
    {
        let reply = start_under(readings, "").1.unload("", query);
        assert_eq!((reply.tags(), reply.text(b'U')), ("uUEZ".into(), data.into()));
    }
}

#[test]
fn no_path_in_sql_is_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows").display().to_string();
    let (_sandbox, mut client) = start("");
    client.refuses(&format!("CREATE EXTERNAL TABLE '{path}' USING () AS SELECT 1"), "a file on the server");
    let reply = client.query(&format!("CREATE EXTERNAL TABLE '{path}' USING (REMOTESOURCE 'jdbc') AS SELECT 1"));
    assert_eq!(reply.text(b'u'), path);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
