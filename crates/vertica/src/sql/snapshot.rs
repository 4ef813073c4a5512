//! Reading one snapshot of a table over several connections.

use bulkwire_core::sql::quote_identifiers;
use bulkwire_core::{Length, Table, Type};

use super::MAX_BYTES;

/// Every bucket reads the hashed columns in full, so a few will do.
const MAX_HASHED_COLUMNS: usize = 4;

/// Makes a SELECT read as of `epoch`, from [`Connection::latest_epoch`](crate::Connection::latest_epoch). It then
/// takes no locks and sees no later commit.
///
/// Start every such statement promptly: by default the server gives up old epochs every three minutes. An epoch does
/// not hold against TRUNCATE, nor for temporary and external tables.
///
/// ```
/// assert_eq!(bulkwire_vertica::sql::at_epoch(41, "SELECT a FROM t"), "AT EPOCH 41 SELECT a FROM t");
/// ```
pub fn at_epoch(epoch: u64, select: &str) -> String {
    format!("AT EPOCH {epoch} {select}")
}

/// `count` conditions, of which each row of the table meets exactly one. They hash its primary key, or else its first
/// few plain columns. `None` if it has neither.
pub fn hash_buckets(table: &Table, count: usize) -> Option<Vec<String>> {
    let plain = table.columns.iter().filter(|column| is_plain(&column.ty)).take(MAX_HASHED_COLUMNS);
    let keys: Vec<_> = match &table.primary_key[..] {
        [] => plain.map(|column| &column.name).collect(),
        key => key.iter().collect(),
    };
    // HASH is never negative. That it is never NULL is not documented.
    let bucket = |number| format!("MOD(COALESCE(HASH({}), 0), {count}) = {number}", quote_identifiers(&keys));
    (!keys.is_empty()).then(|| (0..count).map(bucket).collect())
}

/// The server describes complex types as LONG VARCHAR and spatial ones as binary, and HASH may not take those.
fn is_plain(ty: &Type) -> bool {
    match *ty {
        Type::Text { length, .. } => matches!(length, Length::Bytes(..=MAX_BYTES)),
        Type::Binary { .. } | Type::Other(_) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use bulkwire_core::Column;

    use super::*;
    use crate::sql::parse_type;

    fn last_bucket(types: &[&str], key: &[&str]) -> Option<String> {
        let columns = types.iter().zip('a'..).map(|(ty, name)| Column::new(name, parse_type(ty).unwrap())).collect();
        let primary_key = key.iter().map(ToString::to_string).collect();
        hash_buckets(&Table { name: "t".parse().unwrap(), columns, primary_key }, 2)?.pop()
    }

    #[test]
    fn buckets_hash_the_key_or_else_a_few_plain_columns() {
        let types = ["LONG VARCHAR", "INT", "GEOMETRY(100)", "DATE", "VARCHAR", "UUID", "INT"];
        assert_eq!(last_bucket(&types, &["g"]).unwrap(), r#"MOD(COALESCE(HASH("g"), 0), 2) = 1"#);
        assert_eq!(last_bucket(&types, &[]).unwrap(), r#"MOD(COALESCE(HASH("b", "d", "e", "f"), 0), 2) = 1"#);
        assert_eq!(last_bucket(&types[..1], &[]), None);
    }
}
