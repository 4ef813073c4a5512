//! Reading one snapshot of a table over several connections.

use std::num::NonZeroUsize;

use bulkwire_core::TableName;

use super::quote_identifiers;

/// A read of a table as it stood at one epoch, which takes no locks and sees no later commit.
///
/// Start the parts promptly, since the server soon discards old epochs, and check their total against
/// [`count`](Self::count): an epoch does not hold against TRUNCATE, nor for temporary and external tables.
///
/// ```
/// use bulkwire_vertica::sql::EpochRead;
///
/// let read = EpochRead { epoch: 41, table: &"t".parse()?, condition: None };
/// assert_eq!(read.count(), r#"AT EPOCH 41 SELECT COUNT(*) FROM "t""#);
/// assert_eq!(
///     read.buckets(&["a", "b"], &["a"], 2.try_into()?)[1],
///     r#"AT EPOCH 41 SELECT "a", "b" FROM "t" WHERE MOD(COALESCE(HASH("a"), 0), 2) = 1"#
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct EpochRead<'a> {
    /// From [`Connection::latest_epoch`](crate::Connection::latest_epoch), asked once for all the parts.
    pub epoch: u64,
    /// The table or view.
    pub table: &'a TableName,
    /// SQL that chooses the rows. It must give the same answer each time.
    pub condition: Option<&'a str>,
}

impl EpochRead<'_> {
    /// The statement that counts the rows.
    pub fn count(&self) -> String {
        self.select("COUNT(*)", None)
    }

    /// One statement for each bucket. Together they read `columns` of every row once, NULL keys included.
    /// With one bucket, or no `keys`, there is a single statement.
    pub fn buckets(&self, columns: &[impl AsRef<str>], keys: &[impl AsRef<str>], count: NonZeroUsize) -> Vec<String> {
        let columns = quote_identifiers(columns);
        if count.get() == 1 || keys.is_empty() {
            return vec![self.select(&columns, None)];
        }
        // HASH is never negative. That it is never NULL is not documented.
        let bucket_of_row = format!("MOD(COALESCE(HASH({}), 0), {count})", quote_identifiers(keys));
        (0..count.get()).map(|bucket| self.select(&columns, Some(format!("{bucket_of_row} = {bucket}")))).collect()
    }

    fn select(&self, list: &str, bucket: Option<String>) -> String {
        // The line break ends a comment that the condition may finish with.
        let conditions: Vec<_> = self.condition.map(|sql| format!("({sql}\n)")).into_iter().chain(bucket).collect();
        let keyword = if conditions.is_empty() { "" } else { " WHERE " };
        format!(
            "AT EPOCH {} SELECT {list} FROM {}{keyword}{}",
            self.epoch,
            self.table.quoted(),
            conditions.join(" AND ")
        )
    }
}
