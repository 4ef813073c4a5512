//! A user's format for dates and timestamps.

use std::str::FromStr;
use std::sync::Arc;

use jiff::fmt::strtime::BrokenDownTime;

use super::cursor::Text;
use super::datetime::{Clock, Moment, NANOS_PER_SECOND};
use crate::calendar::days_from_date;

/// How dates are written: a strftime pattern such as `%d.%m.%Y`, or a picture such as `DD/MM/YYYY HH24:MI:SS`.
///
/// A format that names no time still reads one that follows the date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DateFormat {
    pattern: Arc<str>,
}

/// Longest first, where one starts another.
const PICTURE_PARTS: [(&str, &str); 16] = [
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("MONTH", "%B"),
    ("MMMM", "%B"),
    ("MON", "%b"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("MI", "%M"),
    ("DD", "%d"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("HH", "%H"),
    ("SS", "%S"),
    ("FF", "%f"),
    ("AM", "%p"),
    ("PM", "%p"),
];

impl FromStr for DateFormat {
    type Err = String;

    fn from_str(format: &str) -> Result<DateFormat, String> {
        let pattern = if format.contains('%') { format.to_owned() } else { pattern_of_picture(format) };
        let sample = jiff::civil::date(2024, 11, 23).at(13, 14, 15, 160_000_000);
        let mut parts = BrokenDownTime::from(sample);
        parts.set_offset(Some(jiff::tz::Offset::UTC));
        let read_back = parts.to_string(&pattern).and_then(|text| BrokenDownTime::parse(&pattern, text)?.to_date());
        match read_back {
            Ok(date) if date == sample.date() => Ok(DateFormat { pattern: pattern.into() }),
            _ => Err(format!("{format:?} does not give a year, month and day, as DD/MM/YYYY or %d/%m/%Y does")),
        }
    }
}

fn pattern_of_picture(picture: &str) -> String {
    let upper = picture.to_ascii_uppercase();
    let has_meridiem = upper.contains("AM") || upper.contains("PM");
    let (mut pattern, mut rest) = (String::new(), upper.as_str());
    while let Some(next) = rest.chars().next() {
        let part = PICTURE_PARTS.iter().find(|(part, _)| rest.starts_with(part));
        let (taken, written) = match part {
            // `HH:MM` means minutes, whatever a manual says.
            Some(("MM", _)) if pattern.contains("%H") || pattern.contains("%I") => (2, "%M"),
            Some(("HH", _)) if has_meridiem => (2, "%I"),
            Some((part, written)) => (part.len(), *written),
            None if next == 'D' => (1, "%d"),
            None if next == 'M' => (1, "%m"),
            None => (next.len_utf8(), &rest[..next.len_utf8()]),
        };
        pattern.push_str(written);
        rest = &rest[taken..];
    }
    pattern
}

impl DateFormat {
    /// Whether a date that starts with its year could be meant in this format, and so must not be read as ISO.
    pub(super) fn starts_with_year(&self) -> bool {
        self.pattern.starts_with("%Y") || self.pattern.starts_with("%y")
    }

    pub(super) fn read(&self, text: &[u8]) -> Option<Moment> {
        let (parts, taken) = BrokenDownTime::parse_prefix(self.pattern.as_bytes(), text).ok()?;
        // `%Y` takes `24` for the year 24.
        let date = parts.to_date().ok().filter(|date| date.year() >= 100)?;
        let days = days_from_date(i64::from(date.year()), date.month() as u32, date.day() as u32);
        let mut rest = Text(&text[taken..]);
        let mut clock = match parts.hour() {
            None => Clock::after_date(&mut rest)?,
            Some(_) => {
                let since_midnight = parts.to_time().ok()?.duration_since(jiff::civil::Time::midnight());
                let nanos = since_midnight.as_secs() * NANOS_PER_SECOND + i64::from(since_midnight.subsec_nanos());
                Clock { nanos: nanos + rest.nanoseconds(), offset_seconds: None }
            }
        };
        clock.offset_seconds = clock.offset_seconds.or(parts.offset().map(|offset| offset.seconds()));
        rest.is_empty().then_some(Moment { days, clock })
    }
}
