use bulkwire_sandbox::{Config, NetezzaReadings, Sandbox};

use super::{Client, start, start_under, start_with};

#[test]
fn only_a_users_table_gives_binary_rows() {
    let (_sandbox, mut client) =
        start("CREATE TABLE t (a INT); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT a FROM t");
    assert_eq!(client.query("SELECT 1; SELECT * FROM _v_table").tags(), "PTDCPTDCZ");
    assert_eq!(client.query("SELECT count(*) FROM t; SELECT * FROM v").tags(), "PTXYCPTXYCZ");
    assert_eq!(client.query(" -- nothing").tags(), "IZ");
    assert_eq!(client.query("SELECT 1; SELEC; SELECT 2").tags(), "PTDCEZ");
}

#[test]
fn rows_have_the_documented_layouts() {
    let (_sandbox, mut client) = start(
        "CREATE TABLE t (v VARCHAR(3), b BYTEINT, n NVARCHAR(2), i INT, w VARCHAR(2)); INSERT INTO t VALUES ('€', -2, NULL, 7, 'ab')",
    );
    assert_eq!(client.query("SELECT NULL, '€'::CHAR(2)").all(b'D'), [b"\x40\0\0\0\x08\xE2\x82\xAC "]);
    let record = b"\x14\0\x08\0\x07\0\0\0\xFE\0\x03\0\xA4\0\x02\0\x04\0ab";
    assert_eq!(client.query("SELECT * FROM t").all(b'Y'), [[b"\0\0\0\x14", &record[..]].concat()]);
    assert_eq!(client.query("SELECT v FROM t").all(b'T'), [b"\0\x01V\0\0\0\x04\x13\xFF\xFF\0\0\0\x13\0"]);
}

#[test]
fn tags_carry_counts() {
    let (_sandbox, mut client) = start(
        "CREATE TABLE t (k INT, v INT); CREATE TABLE s AS SELECT 1 AS k UNION SELECT 2 UNION SELECT 3 DISTRIBUTE ON RANDOM",
    );
    let sql = "INSERT INTO t VALUES (1, 0); UPDATE t SET v = 1; \
               MERGE INTO t USING s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = 2 WHEN NOT MATCHED THEN INSERT VALUES (s.k, 3); \
               DELETE FROM t; TRUNCATE s; DROP TABLE nothing IF EXISTS";
    assert_eq!(client.run(sql), "INSERT 0 1,UPDATE 1,MERGE 2/1/0,DELETE 3,TRUNCATE TABLE,DROP TABLE");
}

#[test]
fn varchar_is_latin9_and_meets_national_text() {
    let (_sandbox, mut client) =
        start("CREATE TABLE t (v VARCHAR(2), n NVARCHAR(2)); INSERT INTO t VALUES ('€é', '€é')");
    let sql = "SELECT octet_length(v), octet_length(n), length(v), upper(v)::NVARCHAR(2) FROM t \
               WHERE v = n AND v = '€é' AND v <> '漢' AND v LIKE '_é'";
    assert_eq!(client.rows(sql), ["2|5|2|€É"]);
    client.refuses("INSERT INTO t (v) VALUES ('漢')", "Latin-9");
    client.refuses("INSERT INTO t (n) VALUES ('漢字漢')", "too large");
}

#[test]
fn limits_are_kept_and_foreign_sql_is_refused() {
    let (_sandbox, mut client) =
        start("CREATE TABLE t (a VARCHAR(64000), b BYTEINT); CREATE TABLE n (a NVARCHAR(16000))");
    for (sql, reason) in [
        ("CREATE TABLE x (a VARCHAR(64001))", "the type"),
        ("CREATE TABLE x (a NVARCHAR(16001))", "the type"),
        ("CREATE TABLE x (a VARCHAR)", "the type"),
        ("CREATE TABLE x (a NUMERIC(39))", "the type"),
        ("CREATE TABLE x (a TIMESTAMPTZ)", "the type"),
        ("CREATE TABLE x (a NVARCHAR(16000), b VARCHAR(1600))", "Record size limit"),
        ("SELECT a, a FROM t", "Record size limit"),
        ("CREATE TABLE x (a INT) DISTRIBUTE ON (a, a, a, a, a)", "at most 4"),
        ("CREATE TABLE x (a INT) DISTRIBUTE ON (b)", "'B' not found"),
        ("INSERT INTO t (b) VALUES (128)", "out of range"),
        ("SELECT DATE '10000-01-01'", "Bad date"),
        ("INSERT INTO t (b) VALUES (1), (2)", "syntax error"),
        ("DROP TABLE IF EXISTS t", "syntax error"),
        ("CREATE TABLE x LIKE t", "syntax error"),
        ("SELECT E'a'", "syntax error"),
        ("SET SCHEMA other", "does not support"),
        ("SELECT * FROM x", "relation does not exist DB.ADMIN.X"),
    ] {
        client.refuses(sql, reason);
    }
}

#[test]
fn names_fold_and_can_give_a_schema_and_the_database() {
    let (_sandbox, mut client) =
        start(r#"CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS a; CREATE TABLE t AS SELECT 2 AS "a""#);
    assert_eq!(client.rows(r#"SELECT "A", b."a" FROM db.s.t, "DB".."T" b"#), ["1|2"]);
    client.refuses("SELECT a FROM t", "Attribute 'A' not found");
    for sql in ["SELECT * FROM other..t", "CREATE TABLE other..x (a INT)", "SELECT * FROM other.._v_table"] {
        client.refuses(sql, "database 'OTHER'");
    }
    client.refuses("SELECT * FROM nowhere.t", "Schema 'NOWHERE' does not exist");
}

#[test]
fn a_site_may_fold_to_lower_case_and_ignore_schemas() {
    let readings = NetezzaReadings { lower_case: true, ignores_schemas: true, ..NetezzaReadings::default() };
    let (_sandbox, mut client) = start_under(readings, "CREATE TABLE Here.T AS SELECT 1 AS A");
    assert_eq!(client.rows(r#"SELECT "a", DATASLICEID > 0, identifier_case FROM There."t""#), ["1|1|lowercase"]);
    assert_eq!(client.rows("SELECT schema, tablename FROM _V_TABLE"), ["admin|t"]);
}

#[test]
fn only_tables_have_data_slices() {
    let (_sandbox, mut client) =
        start("CREATE TABLE t AS SELECT ds_id FROM _v_dslice; CREATE VIEW v AS SELECT * FROM t");
    assert_eq!(client.rows("SELECT min(DATASLICEID), max(DATASLICEID), max(ds_id) FROM t"), ["1|8|8"]);
    client.refuses("SELECT DATASLICEID FROM v", "not found");
    client.refuses("SELECT DATASLICEID FROM (SELECT * FROM t) q", "not found");
}

#[test]
fn the_catalog_tells_of_keys_distribution_and_kinds() {
    let (_sandbox, mut client) = start(
        "CREATE TABLE t (a INT, b INT, c INT UNIQUE, PRIMARY KEY (b, a)) DISTRIBUTE ON (c, a); CREATE TEMP TABLE u (z INT); \
         CREATE TABLE r (a INT) DISTRIBUTE ON RANDOM; CREATE VIEW v AS SELECT 1",
    );
    let keys = "SELECT contype, attname FROM _v_relation_keydata WHERE relation = 'T' AND schema = 'ADMIN' ORDER BY constraintname, conseq";
    assert_eq!(client.rows(keys), ["u|C", "p|B", "p|A"]);
    assert_eq!(
        client.rows("SELECT tablename, attname FROM _v_table_dist_map ORDER BY 1, distseqno"),
        ["T|C", "T|A", "U|Z"]
    );
    assert_eq!(
        client.rows("SELECT objtype FROM db.._v_objects ORDER BY objname"),
        ["TABLE", "TABLE", "TEMP TABLE", "VIEW"]
    );
    assert_eq!(client.rows("SELECT tablename FROM _v_table WHERE LOWER(tablename) LIKE 'r%'"), ["R"]);
    assert_eq!(client.rows("SELECT database, defschema FROM _v_database"), ["DB|ADMIN"]);
}

#[test]
fn a_data_file_keeps_its_rows_for_this_dialect_alone() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config { data: Some(folder.path().join("tables")), ..Config::default() };
    drop(start_with(config.clone(), "CREATE TABLE t AS SELECT 7 AS a"));
    assert!(Sandbox::vertica(config.clone()).is_err());
    assert_eq!(Client::connect(&Sandbox::netezza(config).unwrap()).rows("SELECT * FROM t"), ["7"]);
}
