//! The time windows of partitioned changes, and the rows that announce them.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;

use super::{TableFolder, csv_line};
use crate::{Error, Place};

/// The folder of Replicate's control table, whose rows say which windows are complete.
pub const ANNOUNCEMENTS: &str = "attrep_cdc_partitions";

const DAY: i64 = 24 * 3600;
const STAMP: &str = "%Y%m%dT%H%M%S";

/// How each day is divided. If the length does not divide 24 hours, the last window before the base time is shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partitioning {
    every_seconds: i64,
    base_seconds: i64,
}

/// A span of time that holds its start and not its end. It is shown as the name of its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    /// Its first moment.
    pub start: Timestamp,
    /// The first moment after it.
    pub end: Timestamp,
}

impl Partitioning {
    /// Windows of this length, laid out each day from `base`, in UTC.
    pub fn new(every: Duration, base: Time) -> Result<Partitioning, &'static str> {
        if every.subsec_nanos() != 0 || !(1..=DAY as u64).contains(&every.as_secs()) {
            return Err("a window lasts whole seconds, and 24 hours at most");
        }
        let base_seconds = base.duration_since(Time::midnight()).as_secs();
        Ok(Partitioning { every_seconds: every.as_secs() as i64, base_seconds })
    }

    /// The window that holds `time`. `None` outside the years 1 to 9999.
    pub fn window_of(self, time: Timestamp) -> Option<Window> {
        let second = time.as_nanosecond().div_euclid(1_000_000_000) as i64;
        let since_base = (second - self.base_seconds).rem_euclid(DAY);
        let start = second - since_base % self.every_seconds;
        let end = (start + self.every_seconds).min(second - since_base + DAY);
        let window = Window { start: Timestamp::from_second(start).ok()?, end: Timestamp::from_second(end).ok()? };
        (Offset::UTC.to_datetime(window.start).year() > 0).then_some(window)
    }

    /// A window that is `closed` never changes, nor do those before it. What is late for one goes to the next.
    pub fn first_open(self, own: Window, closed: Option<Window>) -> Option<Window> {
        closed.filter(|closed| own.end <= closed.end).map_or(Some(own), |closed| self.window_of(closed.end))
    }
}

impl Window {
    /// The window whose folder has this name.
    pub fn parse(name: &str) -> Option<Window> {
        let time = |text| Offset::UTC.to_timestamp(DateTime::strptime(STAMP, text).ok()?).ok();
        let (start, end) = name.split_once('_')?;
        Some(Window { start: time(start)?, end: time(end)? }).filter(|window| window.to_string() == name)
    }

    /// The last window of this table that has been announced under `root`.
    pub fn last_announced(root: &Place, table: &TableFolder) -> Result<Option<Window>, Error> {
        let suffix = format!(".{}.csv", table.name());
        let rows = root.join(ANNOUNCEMENTS)?.list()?;
        Ok(rows.iter().filter_map(|row| Window::parse(row.name.strip_suffix(&suffix)?)).max_by_key(|window| window.end))
    }

    /// Each table's row has a file and a name of its own, so that announcing twice leaves one row.
    pub(super) fn announce(self, root: &Place, table: &TableFolder) -> Result<(), Error> {
        const HEADER: &str =
            "SERVER_NAME,TASK_NAME,PARTITION_NAME,PARTITION_START_TIME,PARTITION_END_TIME,TABLE_OWNER,TABLE_NAME\n";
        let [start, end] = [self.start, self.end].map(|time| time.strftime("%Y-%m-%d %H:%M:%S.000").to_string());
        let name = self.to_string();
        let row = csv_line(&["bulkwire", "bulkwire", &name, &start, &end, table.schema(), table.source_table()]);
        let file = root.join(ANNOUNCEMENTS)?.join(&format!("{name}.{}.csv", table.name()))?;
        match file.put_if_absent([HEADER, &row].concat().as_bytes()) {
            Err(Error::Exists { .. }) => Ok(()),
            other => other,
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.start.strftime(STAMP), self.end.strftime(STAMP))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_are_laid_out_each_day_from_the_base_time() {
        for (hours, base, time, name) in [
            (6, "00:00", "2017-03-13T12:00:00Z", "20170313T120000_20170313T180000"),
            (6, "00:00", "2017-03-13T11:59:59.999Z", "20170313T060000_20170313T120000"),
            (8, "02:00", "2017-03-14T01:00:00Z", "20170313T180000_20170314T020000"),
            (7, "02:30", "2017-03-14T00:00:00Z", "20170313T233000_20170314T023000"),
            (24, "00:00", "1969-12-31T23:59:59.5Z", "19691231T000000_19700101T000000"),
        ] {
            let partitioning = Partitioning::new(Duration::from_secs(hours * 3600), base.parse().unwrap()).unwrap();
            let window = partitioning.window_of(time.parse().unwrap()).unwrap();
            assert_eq!(window.to_string(), name);
            assert_eq!(Window::parse(name), Some(window));
            assert_eq!(partitioning.window_of(Timestamp::MAX), None);
        }
    }

    #[test]
    fn a_window_lasts_whole_seconds_up_to_a_day() {
        for millis in [0, 1500, 86_401_000] {
            assert!(Partitioning::new(Duration::from_millis(millis), Time::midnight()).is_err(), "{millis}");
        }
    }
}
