//! The statements by which a loader merges a staging table, which both dialects must run alike.

use crate::{netezza, vertica};

fn check(changes: &[&str], query: &str, expected: &[&str]) {
    let setup = [
        "CREATE TABLE t (k INT, v VARCHAR(9)); CREATE TABLE stage (k INT, v VARCHAR(9), n BIGINT)",
        "INSERT INTO t SELECT 1, 'old' UNION ALL SELECT 2, 'kept' UNION ALL SELECT NULL, 'old'",
        "INSERT INTO stage SELECT 1, 'first', 1 UNION ALL SELECT 1, 'last', 2 UNION ALL SELECT -5, 'new', 3",
        "INSERT INTO stage VALUES (NULL, 'none', 4); INSERT INTO stage (n) VALUES (-1800000000)",
    ];
    let statements = [&setup, changes, &[query]].concat();
    assert_eq!(vertica::run(&statements), expected, "Vertica: {query}");
    assert_eq!(netezza::run(&statements), expected, "Netezza: {query}");
}

#[test]
fn faulty_keys_are_found() {
    check(&[], "SELECT MIN(CASE WHEN k IS NULL THEN n END) FROM stage WHERE n > 0", &["4"]);
    let repeated = "SELECT MIN(n), MAX(n), k FROM stage WHERE n > 0 GROUP BY k HAVING COUNT(*) > 1 ORDER BY 1 LIMIT 1";
    check(&[], repeated, &["1|2|1"]);
}

#[test]
fn remainders_put_null_and_negative_keys_in_a_part() {
    check(&[], "SELECT COALESCE(ABS(MOD(k, 3)), 0) FROM stage WHERE n > 0 ORDER BY n", &["1", "1", "2", "0"]);
}

#[test]
fn the_last_row_of_each_key_is_merged() {
    let same = |old| format!("({old}.k = s.k OR ({old}.k IS NULL AND s.k IS NULL))");
    let changes = [
        "DELETE FROM stage WHERE n IN (SELECT n FROM (SELECT n, ROW_NUMBER() OVER (PARTITION BY k ORDER BY n DESC) AS place \
         FROM stage WHERE n > 0) AS ranked WHERE place > 1)",
        &format!("UPDATE t SET v = s.v FROM stage AS s WHERE s.n > 0 AND {}", same("t")),
        &format!(
            "INSERT INTO t (k, v) SELECT s.k, s.v FROM stage AS s LEFT JOIN (SELECT k, 1 AS found FROM t) AS o ON {} \
             WHERE s.n > 0 AND o.found IS NULL",
            same("o")
        ),
    ];
    check(&changes, "SELECT COALESCE(k, 0), v FROM t ORDER BY 1", &["-5|new", "0|none", "1|last", "2|kept"]);
}
