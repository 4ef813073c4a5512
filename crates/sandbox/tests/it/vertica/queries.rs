use super::{Client, start};

const SHOP: &str = "
    CREATE TABLE item (id INT PRIMARY KEY, kind VARCHAR(9), price NUMERIC(6,2));
    INSERT INTO item VALUES (1, 'nut', 0.10), (2, 'nut', 10), (3, 'bolt', 9.5), (4, NULL, NULL);
    CREATE TABLE sale (item INT, amount INT);
    INSERT INTO sale VALUES (1, 5), (1, 7), (3, 1);
    COMMIT";

#[test]
fn queries_join_group_and_sort() {
    let (_sandbox, mut client) = start(SHOP);
    let cases: &[(&str, &[&str])] = &[
        ("SELECT kind, COUNT(*), SUM(price) FROM item GROUP BY kind ORDER BY 1", &["bolt|1|9.50", "nut|2|10.10", "NULL|1|NULL"]),
        ("SELECT UPPER(kind) FROM item GROUP BY 1 HAVING COUNT(*) > 1", &["NUT"]),
        ("SELECT id FROM item ORDER BY price LIMIT 2 OFFSET 1", &["1", "3"]),
        ("SELECT DISTINCT kind AS k FROM item ORDER BY k DESC", &["NULL", "nut", "bolt"]),
        ("SELECT i.id, SUM(amount * price) FROM item i LEFT JOIN sale s ON s.item = i.id WHERE id < 3 GROUP BY id ORDER BY id", &["1|1.20", "2|NULL"]),
        ("SELECT id FROM item WHERE NOT EXISTS (SELECT 1 FROM sale WHERE item = id) ORDER BY id", &["2", "4"]),
        ("SELECT id FROM item WHERE price IN (SELECT amount * 2 FROM sale)", &["2"]),
        ("SELECT id FROM item WHERE price = (SELECT MAX(price) FROM item)", &["2"]),
        ("SELECT AVG(amount), COUNT(*) FROM sale WHERE item = 1", &["6|2"]),
        ("SELECT COUNT(*), SUM(amount) FROM sale WHERE 1=0", &["0|NULL"]),
        ("SELECT 10 AS n UNION SELECT price FROM item WHERE id < 4 ORDER BY n", &["0.10", "9.50", "10.00"]),
        ("WITH w (a) AS (SELECT id FROM item) SELECT a FROM w EXCEPT SELECT item FROM sale ORDER BY 1", &["2", "4"]),
        (
            "SELECT amount FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY item ORDER BY amount DESC) AS n FROM sale) AS q
             WHERE n = 1 ORDER BY q.item",
            &["7", "1"],
        ),
    ];
    for (sql, rows) in cases {
        assert_eq!(client.rows(sql), *rows, "{sql}");
    }
}

#[test]
fn hash_buckets_share_out_every_row() {
    let (_sandbox, mut client) = start("CREATE TABLE t (k INT)");
    client.copy("COPY t FROM STDIN", &[(-150..150).map(|key| format!("{key}\n")).collect::<String>()]);
    let buckets = client.rows("SELECT MOD(HASH(k), 3), COUNT(*) > 70 FROM t GROUP BY 1 ORDER BY 1");
    assert_eq!(buckets, ["0|t", "1|t", "2|t"]);
}

#[test]
fn what_is_wrong_or_unknown_is_refused() {
    let (_sandbox, mut client) = start(SHOP);
    for (sql, sqlstate) in [
        ("SELECT * FROM nothing", "42V01"),
        ("SELECT * FROM nowhere.item", "3F000"),
        ("SELECT nothing FROM item", "42703"),
        ("SELECT id FROM item a, item b", "42702"),
        ("SELECT id, COUNT(*) FROM item", "42803"),
        ("SELECT * FROM item GROUP BY kind", "42803"),
        ("SELECT (SELECT id FROM item)", "42000"),
        ("SELECT * FROM (SELECT 1)", "42601"),
        ("SELECT 1 FROM item WHERE COUNT(*) > 1", "0A000"),
        ("SELECT sqlite_version()", "0A000"),
        ("SELECT * FROM item NATURAL JOIN sale", "0A000"),
        ("SELECT * FROM item FOR UPDATE", "0A000"),
        ("SELECT SUM(id) OVER () FROM item", "0A000"),
        (&format!("SELECT (1{})::INT", "+1".repeat(19_990)), "0A000"),
        (&format!("SELECT TRIM(1{})", "+1".repeat(19_990)), "0A000"),
        (&format!("SELECT 1{}", "+1".repeat(20_000)), "0A000"),
        ("CREATE TABLE item (a INT)", "42710"),
        ("CREATE TABLE t (a INT CHECK (a > 0))", "0A000"),
        ("CREATE TABLE t (a VARCHAR(65001))", "0A000"),
        ("CREATE TABLE t (a INT, A INT)", "42000"),
        ("INSERT INTO item VALUES (NULL, 'x', 1)", "22004"),
        ("INSERT INTO item VALUES (5, 'much too long', 1)", "22001"),
        ("INSERT INTO sale SELECT id, kind FROM item", "42804"),
        ("DROP SCHEMA public", "2BV01"),
        ("COPY item FROM 'on-the-server.csv'", "0A000"),
        ("COPY item FROM STDIN REJECTED DATA 'on-the-server.txt'", "0A000"),
        ("VACUUM", "42601"),
    ] {
        assert_eq!(client.sqlstate(sql), sqlstate, "{sql:.80}");
    }
}

#[test]
fn rows_are_changed_and_counted() {
    let (_sandbox, mut client) = start(SHOP);
    assert_eq!(client.rows("UPDATE item SET price = price * 2, id = id + 10 WHERE kind = 'nut'"), ["2"]);
    assert_eq!(client.rows("DELETE FROM item WHERE id = 11 OR price IS NULL"), ["2"]);
    assert_eq!(client.rows("INSERT INTO item (id) SELECT id + 1 FROM item"), ["2"]);
    let merge = "MERGE INTO item AS t USING (SELECT item, SUM(amount) AS n FROM sale GROUP BY item) AS s ON t.id = s.item
                 WHEN MATCHED THEN UPDATE SET price = t.price + s.n WHEN NOT MATCHED THEN INSERT (id, price) VALUES (s.item, n)";
    assert_eq!(client.rows(merge), ["2"]);
    let expected = ["1|NULL|12.00", "3|bolt|10.50", "4|NULL|NULL", "12|nut|20.00", "13|NULL|NULL"];
    assert_eq!(client.rows("COMMIT; SELECT * FROM item ORDER BY id"), expected);
    assert_eq!(
        client.sqlstate("MERGE INTO item USING sale ON id = item WHEN MATCHED THEN UPDATE SET price = 0"),
        "23505"
    );
}

#[test]
fn defaults_identities_and_keys_show_in_rows_and_in_the_catalog() {
    let (_sandbox, mut client) = start(
        r#"CREATE SCHEMA "My ""S""";
           CREATE TABLE IF NOT EXISTS "my ""s""".T (
               id IDENTITY(10, 5), a INT DEFAULT -1 NOT NULL ENCODING RLE, "b c" VARCHAR(9) DEFAULT 'it''s',
               n NUMERIC(5,2), CONSTRAINT pk PRIMARY KEY (n, a)
           ) ORDER BY a SEGMENTED BY HASH(a) ALL NODES KSAFE 1"#,
    );
    client.rows(r#"INSERT INTO "My ""S""".t (n) VALUES (1); INSERT INTO "My ""S""".t VALUES (DEFAULT, NULL, 1)"#);
    assert_eq!(client.rows(r#"SELECT * FROM "My ""S""".t"#), ["10|-1|it's|1.00", "15|-1|NULL|1.00"]);
    assert_eq!(client.sqlstate(r#"INSERT INTO "My ""S""".t (id, n) VALUES (1, 1)"#), "42601");
    let columns = client.rows(
        r#"SELECT column_name, data_type, data_type_id, numeric_scale, is_nullable, is_identity, column_default
           FROM v_catalog.columns WHERE lower(table_schema) = lower('MY "S"') AND lower(table_name) = 't'
           ORDER BY ordinal_position"#,
    );
    let expected =
        ["id|int|6|NULL|f|t|", "a|int|6|NULL|f|f|-1", "b c|varchar(9)|9|NULL|t|f|'it''s'", "n|numeric(5,2)|16|2|f|f|"];
    assert_eq!(columns, expected);
    let key = "SELECT column_name, is_enabled FROM v_catalog.primary_keys WHERE constraint_type = 'p' ORDER BY ordinal_position";
    assert_eq!(client.rows(key), ["n|f", "a|f"]);
}

#[test]
fn an_empty_result_describes_tables_views_and_subqueries_alike() {
    let (_sandbox, mut client) =
        start("CREATE TABLE t (id IDENTITY, n NUMERIC(5,2)); CREATE VIEW v AS SELECT * FROM t");
    for source in [r#""public"."t""#, "v", "(SELECT id, n FROM t) AS q"] {
        let reply = client.query(&format!("SELECT * FROM {source} WHERE 1=0"));
        let table = hex::encode(&reply.first(b'T')[9..17]) + &hex::encode("public\0t\0");
        // Position, pooled, type, size, nullable, identity, modifier and format.
        let id = format!("696400{table} 0001 00 00000006 0008 0000 0001 ffffffff 0000");
        let n = format!("6e00{table} 0002 00 00000010 ffff 0001 0000 00050006 0000");
        let expected = format!("0002 00000000 {id} {n}").replace(' ', "");
        assert_eq!((reply.tags(), hex::encode(reply.first(b'T'))), ("TCZ".to_owned(), expected), "{source}");
    }
}

#[test]
fn views_bind_by_name_and_tables_can_swap_names() {
    let (_sandbox, mut client) = start(
        r"CREATE TABLE a AS SELECT 'old' AS x; CREATE TABLE b LIKE a INCLUDING PROJECTIONS; INSERT INTO b VALUES ('new');
          CREATE VIEW v AS SELECT x::VARCHAR(3) || E'\'\'' AS y FROM a",
    );
    assert_eq!(client.rows("ALTER TABLE a, b, tmp RENAME TO tmp, a, b; SELECT y FROM v"), ["new''"]);
    client.rows("CREATE OR REPLACE VIEW v AS SELECT * FROM v");
    assert_eq!(client.sqlstate("SELECT * FROM v"), "0A000");
}

#[test]
fn a_session_reads_back_its_label_and_workload() {
    let (sandbox, mut other) = start("");
    let mut client = Client::connect_with(&sandbox, "client_label=nightly workload=etl");
    assert_eq!(
        client.rows("SHOW WORKLOAD; SELECT client_label FROM v_monitor.current_session"),
        ["workload|etl", "nightly"]
    );
    assert_eq!(other.rows("SELECT client_label FROM v_monitor.sessions ORDER BY 1"), ["", "nightly"]);
}
