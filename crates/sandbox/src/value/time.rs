//! The proleptic Gregorian calendar and its ISO text, over a wider span of years than date libraries cover.
//!
//! A date is days since 2000-01-01, a timestamp microseconds since then, and a time microseconds since midnight.
//! Every session's zone is UTC.

use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// The date or timestamp after all others. Its negation is the one before all others.
pub(crate) const INFINITY: i64 = i64::MAX;

const DAYS_IN_400_YEARS: i64 = 146_097;
/// Years are counted from March, which puts the leap day last. 2000-03-01 is day 60.
const FIRST_MARCH: i64 = 60;

pub(crate) fn is_infinite(moment: i64) -> bool {
    moment.unsigned_abs() >= INFINITY.unsigned_abs()
}

pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64 + days(1970, 1, 1) * DAY
}

/// Year 0 is 1 BC.
fn days(year: i64, month: i64, day: i64) -> i64 {
    let years = year - 2000 - i64::from(month <= 2);
    let leap_days = years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400);
    FIRST_MARCH + years * 365 + leap_days + (153 * ((month + 9) % 12) + 2) / 5 + day - 1
}

/// The year, month and day.
pub(crate) fn civil(date: i64) -> (i64, i64, i64) {
    let estimate = 2001 + (date * 400).div_euclid(DAYS_IN_400_YEARS);
    let year = (estimate - 2..=estimate).rfind(|&year| days(year, 1, 1) <= date).unwrap_or(estimate);
    let month = (1..=12).rfind(|&month| days(year, month, 1) <= date).unwrap_or(1);
    (year, month, date - days(year, month, 1) + 1)
}

/// Packs a time and its offset in seconds east into one number that sorts by the instant.
pub(crate) fn zoned(local: i64, offset: i64) -> i64 {
    ((local - offset * SECOND) << 24) + 86_400 - offset
}

/// The local time and offset that [`zoned`] packed.
pub(crate) fn unzoned(packed: i64) -> (i64, i64) {
    let offset = 86_400 - (packed & 0xFF_FFFF);
    (((packed >> 24) + offset * SECOND).rem_euclid(DAY), offset)
}

/// Rounds to `precision` fraction digits, half away from zero.
pub(crate) fn round(micros: i64, precision: u32) -> Option<i64> {
    let step = 10_i64.pow(6 - precision);
    Some(micros.checked_add(micros.signum() * (step / 2))? / step * step)
}

/// The parts found in `[Y-M-D] [H:M[:S[.F]][offset]] [BC]`.
#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) date: Option<i64>,
    pub(crate) time: Option<i64>,
    /// Seconds east of UTC.
    pub(crate) offset: i64,
}

/// Why text is not a date or time.
pub(crate) enum Flaw {
    Shape,
    /// The shape is right, but the calendar or clock has no such value.
    Field,
}

pub(crate) fn parse(text: &str) -> Result<Parts, Flaw> {
    let before_christ = text.strip_suffix(" BC");
    let text = before_christ.or(text.strip_suffix(" AD")).unwrap_or(text);
    let (date, time) = match text.split_once([' ', 'T']) {
        Some((date, time)) if !date.contains(':') => (Some(date), Some(time)),
        _ if text.contains(':') => (None, Some(text)),
        _ => (Some(text), None),
    };
    let mut parts = Parts::default();
    if let Some(date) = date {
        parts.date = Some(parse_date(date, before_christ.is_some())?);
    }
    if let Some(time) = time {
        let (clock, zone) = time.split_at(time.find(['+', '-', ' ', 'Z']).unwrap_or(time.len()));
        parts.time = Some(parse_clock(clock)?);
        parts.offset = parse_offset(zone.trim_start()).ok_or(Flaw::Shape)?;
    }
    Ok(parts)
}

/// Reads bare digits, with no sign.
pub(crate) fn digits(text: &str) -> Option<i64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok()).flatten()
}

/// Reads `S[.F]` as microseconds, rounding any finer digits.
pub(crate) fn parse_seconds(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits(whole)?.checked_mul(SECOND)?.checked_add((digits(&format!("{fraction:0<7.7}"))? + 5) / 10)
}

fn parse_date(text: &str, before_christ: bool) -> Result<i64, Flaw> {
    let fields: Option<Vec<i64>> = text.split('-').map(digits).collect();
    // With fewer than three digits first, a real server would not take them for the year.
    let (Some(&[year, month, day]), Some(3..)) = (fields.as_deref(), text.find('-')) else { return Err(Flaw::Shape) };
    if !(1..1_000_000_000).contains(&year) || !(1..=12).contains(&month) || !(1..=31).contains(&day) {
        return Err(Flaw::Field);
    }
    let year = if before_christ { 1 - year } else { year };
    let date = days(year, month, day);
    if month == 12 || date < days(year, month + 1, 1) { Ok(date) } else { Err(Flaw::Field) }
}

fn parse_clock(text: &str) -> Result<i64, Flaw> {
    let mut fields = text.splitn(3, ':');
    let (hours, minutes) = (fields.next().and_then(digits), fields.next().and_then(digits));
    match (hours, minutes, parse_seconds(fields.next().unwrap_or("0"))) {
        (Some(hours @ 0..24), Some(minutes @ 0..60), Some(micros @ 0..=MINUTE)) => {
            Ok(hours * HOUR + minutes * MINUTE + micros)
        }
        (Some(_), Some(_), Some(_)) => Err(Flaw::Field),
        _ => Err(Flaw::Shape),
    }
}

fn parse_offset(text: &str) -> Option<i64> {
    if matches!(text, "" | "Z" | "UTC" | "GMT") {
        return Some(0);
    }
    let unsigned = text.strip_prefix(['+', '-'])?;
    let fields: Vec<i64> = unsigned.split(':').map(digits).collect::<Option<_>>()?;
    let (hours, minutes, seconds) = match fields[..] {
        [both] if unsigned.len() == 4 => (both / 100, both % 100, 0),
        [hours] => (hours, 0, 0),
        [hours, minutes] => (hours, minutes, 0),
        [hours, minutes, seconds] => (hours, minutes, seconds),
        _ => return None,
    };
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (hours < 16 && minutes < 60 && seconds < 60).then(|| sign * (hours * 3600 + minutes * 60 + seconds))
}

/// Prints a date, with `rest` between it and any ` BC`.
pub(crate) fn print_date(date: i64, rest: &str) -> String {
    let (year, month, day) = civil(date);
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    format!("{year:04}-{month:02}-{day:02}{rest}{era}")
}

pub(crate) fn print_timestamp(micros: i64, zone: &str) -> String {
    print_date(micros.div_euclid(DAY), &format!(" {}{zone}", print_time(micros.rem_euclid(DAY))))
}

pub(crate) fn print_time(micros: i64) -> String {
    format!("{:02}:{:02}:{:02}{}", micros / HOUR, micros / MINUTE % 60, micros / SECOND % 60, print_fraction(micros))
}

/// The fraction of a second without trailing zeros, or nothing.
pub(crate) fn print_fraction(micros: i64) -> String {
    format!(".{:06}", (micros % SECOND).abs()).trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub(crate) fn print_offset(offset: i64) -> String {
    let (sign, seconds) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    let full = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    full.trim_end_matches(":00").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_dates_have_their_day_numbers() {
        // Julian day 0 is 4714-11-24 BC, and 2000-01-01 is Julian day 2451545.
        for (text, date) in
            [("2000-01-01", 0), ("1999-01-08", -358), ("1970-01-01", -10_957), ("4714-11-24 BC", -2_451_545)]
        {
            assert_eq!(parse(text).ok().and_then(|parts| parts.date), Some(date), "{text}");
            assert_eq!(print_date(date, ""), text);
        }
    }

    #[test]
    fn every_day_of_a_400_year_cycle_reads_back() {
        for date in -800_000..-800_000 + DAYS_IN_400_YEARS {
            let (year, month, day) = civil(date);
            assert!((1..=31).contains(&day) && days(year, month, day) == date, "day {date}");
        }
    }
}
