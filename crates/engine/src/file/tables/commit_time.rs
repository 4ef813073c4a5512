//! Finds the window of a change record, by its header columns.

use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
use bulkwire_core::{Column, Rows, Value};
use bulkwire_staging::upload::Partitioning;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::Error;
use crate::error::Result;
use crate::file::outlet::{Group, Split};

const PREFIX: &str = "header__";
const SEQUENCE: &str = "header__change_seq";
const TIMESTAMP: &str = "header__timestamp";

/// Whether these are the columns of change records, and not those of plain rows that were inserted.
pub(super) fn has_header_columns(columns: &[Column]) -> bool {
    columns.iter().any(|column| column.name.to_ascii_lowercase().starts_with(PREFIX))
}

/// A row's group is the second at which its window starts.
pub(super) struct ByCommitTime {
    partitioning: Partitioning,
    sequence: Option<usize>,
    timestamp: Option<usize>,
}

impl ByCommitTime {
    pub(super) fn new(partitioning: Partitioning, columns: &[Column]) -> Result<ByCommitTime> {
        let find = |name| columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
        match (find(SEQUENCE), find(TIMESTAMP)) {
            (None, None) => Err(Error::data(format!(
                "partitioned changes need the column {SEQUENCE} or {TIMESTAMP}, for each row's commit time"
            ))),
            (sequence, timestamp) => Ok(ByCommitTime { partitioning, sequence, timestamp }),
        }
    }
}

impl Split for ByCommitTime {
    fn group(&self, rows: &Rows<'_>, row: usize) -> Result<Group> {
        let value = |column: Option<usize>| Some(rows.column(column?).value(row));
        // The sequence comes first: its time is in UTC, is the same for a whole transaction, and never goes back.
        let time = value(self.sequence).and_then(of_sequence).or_else(|| of_timestamp(value(self.timestamp)?));
        let window = time.and_then(|time| self.partitioning.window_of(time));
        window.map(|window| window.start.as_second()).ok_or_else(|| {
            Error::data(format!("line {}: neither {SEQUENCE} nor {TIMESTAMP} holds a commit time", rows.line(row)))
        })
    }
}

/// It starts with `YYYYMMDDHHmmSS`. A typed format may have made a number of it.
fn of_sequence(value: Value<'_>) -> Option<Timestamp> {
    let parse = |text: &[u8]| Offset::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", text.get(..14)?).ok()?).ok();
    match value {
        Value::Text(text) | Value::WideDecimal(text) => parse(text),
        Value::Decimal { unscaled, .. } => parse(unscaled.to_string().as_bytes()),
        Value::Integer(number) => parse(number.to_string().as_bytes()),
        _ => None,
    }
}

/// A time without an offset is in UTC.
fn of_timestamp(value: Value<'_>) -> Option<Timestamp> {
    const UNIX_EPOCH: i64 = days_from_date(1970, 1, 1) * MICROS_PER_DAY;
    match value {
        Value::Timestamp(micros) | Value::TimestampTz(micros) => {
            Timestamp::from_microsecond(micros.checked_sub(UNIX_EPOCH)?).ok()
        }
        Value::Text(text) => {
            let text = str::from_utf8(text).ok()?;
            text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse().ok()?).ok())
        }
        _ => None,
    }
}
