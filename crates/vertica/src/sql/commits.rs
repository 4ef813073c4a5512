//! Which statements end the transaction that they run in.

use bulkwire_core::sql::Statement;

/// How the names of meta-functions start whose arguments may well hold a FROM, as in `EXTRACT(YEAR FROM ...)`.
const PARTITION_FUNCTIONS: [&str; 6] = [
    "DROP_PARTITION",
    "COPY_PARTITIONS",
    "MOVE_PARTITIONS",
    "SWAP_PARTITIONS",
    "PURGE_PARTITION",
    "ANALYZE_STATISTICS",
];

/// What a SELECT without a table can start with and change nothing.
const HARMLESS: [&str; 12] =
    ["AS", "CASE", "CAST", "NULL", "TRUE", "FALSE", "NOW", "SYSDATE", "GETDATE", "VERSION", "SLEEP", "THROW_ERROR"];

/// Whether the statement may commit, even with autocommit off. In doubt the answer is yes.
///
/// Vertica's maintenance is done by meta-functions, each called as a SELECT without a table. The manual has no list of
/// those that commit, so any such call counts unless it is known to change nothing.
pub fn commits_itself(statement: &Statement) -> bool {
    match statement.verb() {
        "INSERT" | "UPDATE" | "DELETE" | "MERGE" | "SHOW" | "LOCK" | "SAVEPOINT" | "RELEASE" => false,
        "SELECT" | "WITH" if statement.has_words(&["INTO"]) => true,
        "SELECT" => may_call_meta_function(statement),
        "WITH" => false,
        "COPY" => !statement.has_words(&["NO", "COMMIT"]),
        "SET" => statement.has_words(&["AUTOCOMMIT"]),
        "ALTER" => statement.words.get(1).is_none_or(|object| object != "SESSION"),
        _ => true,
    }
}

fn may_call_meta_function(select: &Statement) -> bool {
    let is_name = |word: &&String| !word.starts_with(|first: char| first.is_ascii_digit());
    let Some(first) = select.words.iter().skip(1).find(is_name) else { return false };
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| first.starts_with(start));
    if select.has_words(&["FROM"]) && !select.has_words(&["FROM", "DUAL"]) {
        starts_with_any(&PARTITION_FUNCTIONS)
    } else {
        first != "FROM" && !HARMLESS.contains(&first.as_str()) && !starts_with_any(&["GET_", "CURRENT_"])
    }
}

#[cfg(test)]
mod tests {
    use bulkwire_core::sql::split_statements;

    use super::*;

    #[test]
    fn only_what_is_known_to_be_transactional_passes() {
        let committing = "TRUNCATE TABLE t; CREATE LOCAL TEMP TABLE t (a INT); ALTER TABLE t RENAME TO u; CALL p();
            COPY t FROM '/f'; SET SESSION AUTOCOMMIT TO on; SELECT a INTO u FROM t;
            WITH w AS (SELECT 1) SELECT * INTO u FROM w; SELECT PURGE_TABLE('t'); SELECT REFRESH_COLUMNS('t', 'a');
            select refresh('t'); SELECT MAKE_AHM_NOW() FROM dual; SELECT public.anything('t');
            SELECT DROP_PARTITIONS('t', EXTRACT(YEAR FROM NOW()), 2100)";
        let transactional = "DELETE FROM t; INSERT INTO t SELECT 1; COPY t FROM '/f' NO COMMIT; SET SEARCH_PATH TO s;
            ALTER SESSION SET x = 1; SELECT 1; SELECT 1 AS a; SELECT 1 FROM dual; SELECT purged FROM t;
            SELECT THROW_ERROR('no'); SELECT GET_CURRENT_EPOCH(); WITH w AS (SELECT 1) SELECT * FROM w";
        for (script, commits) in [(committing, true), (transactional, false)] {
            for statement in split_statements(script).unwrap() {
                assert_eq!(commits_itself(&statement), commits, "{}", statement.sql);
            }
        }
    }
}
