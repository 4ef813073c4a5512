//! Dates, times and intervals.

use bulkwire_core::IntervalUnit::{self, Day, Hour, Minute, Month, Second, Year};
use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
use bulkwire_core::print::{self, IntervalStyle, Style};
use bulkwire_core::{DateFormat, Interval, Limits, Spelling, Type, Value};
use jiff::tz::{TimeZone, offset};
use proptest::prelude::*;

use crate::laws::exactly;
use crate::one_value::Target;
use crate::properties::seeded;

const TIMESTAMP: Type = Type::Timestamp { digits: 6 };
const INSTANT: Type = Type::TimestampTz { digits: 6 };

fn in_zone(zone: TimeZone) -> Spelling {
    Spelling { timezone: Some(zone), ..Spelling::default() }
}

fn in_berlin() -> Spelling {
    in_zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap())
}

fn formatted(ty: Type, format: &str) -> Target {
    Target::new(ty).spelling(Spelling { date_format: Some(format.parse().unwrap()), ..Spelling::default() })
}

fn interval(from: IntervalUnit, to: IntervalUnit) -> Target {
    Target::new(Type::Interval { from, to, digits: 6 })
}

#[test]
fn dates_are_read_in_any_spelling_with_one_reading() {
    let spellings = [
        "2024/01/31",
        "2024.1.31",
        "20240131",
        "31 Jan 2024",
        "31-JAN-2024",
        "31JAN2024",
        "January 31, 2024",
        "2024-Jan-31",
        "31/01/2024",
        "1/31/2024",
        "2024-01-31 00:00:00",
        "2024-01-31T00:00:00Z",
    ];
    Target::new(Type::Date)
        .keeps(&["2024-02-29", "0001-01-01", "10450-05-06", "0044-03-15 BC", "0001-02-29 BC", "infinity", "-infinity"])
        .reads(&spellings.map(|text| (text, "2024-01-31")))
        .reads(&[("03/03/2024", "2024-03-03")])
        .rounds(&[("2024-01-31 23:59:59", "2024-01-31"), ("1969-12-31 12:00", "1969-12-31")])
        .refuses("AmbiguousDate", &["03/04/2024", "1.2.2024", "31/01/24", "31-Jan-24", "24-01-31"])
        .refuses("Invalid", &["2023-02-29", "2024-04-31", "2024-13-01", "0000-01-01", "0000-00-00", "13/13/2024"])
        .refuses("Invalid", &["2024-01", "2024-01/31", "2024131", "31 Ja 2024", "2024-01-31x", "today", "45322"]);
}

#[test]
fn dates_and_times_keep_to_the_database_s_limits() {
    let (first, last) = (days_from_date(1, 1, 1), days_from_date(9999, 12, 30));
    let limits = Limits {
        dates: first..=last,
        timestamps: first * MICROS_PER_DAY..=last * MICROS_PER_DAY,
        reform_days: true,
        max_offset_seconds: 13 * 3600,
        infinite_dates: false,
        infinite_timestamps: false,
        end_of_day: false,
        interval_days: false,
        ..Limits::NONE
    };
    let limited = |ty: Type| Target::new(ty).limits(limits.clone());
    limited(Type::Date)
        .keeps(&["0001-01-01", "9999-12-30"])
        .refuses("OutOfRange", &["9999-12-31", "0001-12-31 BC", "infinity"]);
    limited(TIMESTAMP)
        .keeps(&["9999-12-30 00:00:00"])
        .refuses("OutOfRange", &["9999-12-30 00:00:00.000001", "-infinity"]);
    limited(INSTANT).refuses("OutOfRange", &["0001-01-01 00:00:00+01"]);
    limited(Type::Time { digits: 6 }).refuses("OutOfRange", &["24:00:00"]);
    limited(Type::TimeTz { digits: 6 }).keeps(&["12:00:00-13:00"]).refuses("OutOfRange", &["12:00:00-13:01"]);
    limited(Type::Interval { from: Day, to: Second, digits: 6 }).refuses("OutOfRange", &["106751992 days"]);
    Target::new(TIMESTAMP).refuses("OutOfRange", &["999999999-01-01"]);
}

#[test]
fn times_of_day() {
    Target::new(Type::Time { digits: 3 })
        .keeps(&["00:00:00", "23:59:59.999", "24:00:00"])
        .reads(&[
            ("9:05", "09:05:00"),
            ("123456", "12:34:56"),
            ("01:02:03,5", "01:02:03.5"),
            ("01:02:03.500000000000", "01:02:03.5"),
        ])
        .reads(&[("12:00 AM", "00:00:00"), ("12:00pm", "12:00:00"), ("1:30:15 PM", "13:30:15"), ("12:00Z", "12:00:00")])
        .rounds(&[
            ("01:02:03.0005", "01:02:03.001"),
            ("01:02:59.9999", "01:03:00"),
            ("01:02:03.0000000001", "01:02:03"),
        ])
        .refuses("UnexpectedZone", &["12:00:00+01"])
        .refuses(
            "Invalid",
            &["24:00:01", "12:60:00", "23:59:60", "13:00 PM", "0:30 AM", "12", "12:5", "12:00:00.", "12:30.5"],
        );
    Target::new(Type::TimeTz { digits: 6 })
        .keeps(&["12:00:00.5-03:30", "00:00:00+05:45:30"])
        .reads(&[("12:00Z", "12:00:00+00:00"), ("12:00 +0530", "12:00:00+05:30"), ("12:00-8", "12:00:00-08:00")])
        .refuses("MissingZone", &["12:00:00"])
        .refuses("Invalid", &["12:00+24", "12:00+01:60", "12:00 EST"]);
}

#[test]
fn a_time_without_a_date_takes_only_a_fixed_zone() {
    let (time, time_tz) = (Type::Time { digits: 6 }, Type::TimeTz { digits: 6 });
    let fixed = || in_zone(TimeZone::fixed(offset(2)));
    Target::new(time_tz.clone()).spelling(fixed()).reads(&[("12:00", "12:00:00+02:00")]);
    Target::new(time_tz).spelling(in_berlin()).refuses("MissingZone", &["12:00"]);
    Target::new(time.clone())
        .spelling(fixed())
        .reads(&[("12:00+02", "12:00:00")])
        .refuses("UnexpectedZone", &["12:00Z"]);
    Target::new(time).spelling(in_berlin()).keeps(&["12:00:00"]).refuses("UnexpectedZone", &["12:00Z"]);
}

#[test]
fn timestamps_need_a_zone_exactly_where_their_column_has_one() {
    Target::new(TIMESTAMP)
        .keeps(&["9999-12-31 23:59:59.999999", "0044-03-15 12:00:00 BC", "infinity"])
        .reads(
            &["2024-01-31T13:05:00", "2024-01-31 13:05Z", "20240131T130500", "Jan 31, 2024 1:05 PM"]
                .map(|text| (text, "2024-01-31 13:05:00")),
        )
        .reads(&[("2024-01-31", "2024-01-31 00:00:00"), ("2024-01-31 24:00:00", "2024-02-01 00:00:00")])
        .rounds(&[
            ("1999-12-31 23:59:59.9999995", "2000-01-01 00:00:00"),
            ("2024-01-31 00:00:00.1234564", "2024-01-31 00:00:00.123456"),
        ])
        .refuses("UnexpectedZone", &["2024-01-31 13:05:00+01", "2024-01-31T13:05:00-00:30"]);
    Target::new(Type::Timestamp { digits: 0 }).rounds(&[("2024-01-31 13:05:00.5", "2024-01-31 13:05:01")]);
    Target::new(INSTANT)
        .reads(
            &["2024-01-31T23:30:00Z", "2024-02-01 05:00:00+05:30", "2024-01-31 15:30:00-08", "2024-01-31 23:30 UTC"]
                .map(|text| (text, "2024-01-31 23:30:00+00:00")),
        )
        .refuses("MissingZone", &["2024-01-31 13:05:00", "2024-01-31"]);
}

#[test]
fn a_named_zone_settles_timestamps_except_when_its_clocks_change() {
    Target::new(INSTANT)
        .spelling(in_berlin())
        .reads(&[
            ("2024-01-31 12:00:00", "2024-01-31 11:00:00+00:00"),
            ("2024-07-31 12:00:00", "2024-07-31 10:00:00+00:00"),
        ])
        .refuses("ClockChange", &["2024-03-31 02:30:00", "2024-10-27 02:30:00"]);
    Target::new(TIMESTAMP)
        .spelling(in_berlin())
        .keeps(&["2024-03-31 02:30:00"])
        .reads(&[("2024-07-31T12:00:00Z", "2024-07-31 14:00:00"), ("2024-01-31 12:00:00-05", "2024-01-31 18:00:00")]);
}

#[test]
fn a_date_format_settles_the_order() {
    for format in ["DD/MM/YYYY", "d/m/yyyy", "%d/%m/%Y"] {
        formatted(TIMESTAMP, format)
            .reads(&[("03/04/2024", "2024-04-03 00:00:00"), ("3/4/2024 13:05", "2024-04-03 13:05:00")])
            .reads(&[("2024-03-04", "2024-03-04 00:00:00"), ("01/01/0001", "0001-01-01 00:00:00")])
            .refuses("Invalid", &["01/31/2024", "03/04/24", "03/04/202", "03/04/0000", "03-04-2024"]);
    }
    formatted(Type::Date, "YYYY-DD-MM").reads(&[("2024-03-04", "2024-04-03")]).refuses("Invalid", &["2024-01-31"]);
    formatted(Type::Date, "YYYYMMDD").reads(&[("20241101", "2024-11-01")]).refuses("Invalid", &["2024111"]);
    formatted(Type::Date, "DD-MON-YY").reads(&[("31-Jan-24", "2024-01-31")]);
    for format in ["", "DD/MM", "HH24:MI", "%d %Y", "%"] {
        assert!(format.parse::<DateFormat>().is_err(), "{format}");
    }
}

#[test]
fn a_date_format_loses_nothing_of_the_time() {
    formatted(TIMESTAMP, "MM/DD/YYYY HH:MM:SS AM").reads(&[("03/04/2024 01:05:06 PM", "2024-03-04 13:05:06")]);
    formatted(TIMESTAMP, "HH24:MI DD/MM/YYYY").reads(&[("13:05 03/04/2024", "2024-04-03 13:05:00")]);
    formatted(TIMESTAMP, "DD.MM.YYYY HH24:MI:SS")
        .reads(&[("31.12.1960 23:59:59.60", "1960-12-31 23:59:59.6")])
        .refuses("Invalid", &["31.12.2016 23:59:60", "31.12.2016 23:59:59+01"]);
    formatted(TIMESTAMP, "DD.MM.YYYY HH24:MI").refuses("Invalid", &["31.12.2016 23:59.5"]);
    formatted(TIMESTAMP, "DD.MM.YYYY MI").refuses("Invalid", &["31.12.2016 30"]);
    formatted(TIMESTAMP, "%d.%m.%Y %H:%M %Q").refuses("Invalid", &["31.12.2016 23:59 Europe/Berlin"]);
    formatted(INSTANT, "%d.%m.%Y %H:%M %z").reads(&[("31.12.2016 23:59 +0100", "2016-12-31 22:59:00+00:00")]);
}

#[test]
fn intervals_are_read_in_iso_in_sql_and_in_words() {
    interval(Year, Second)
        .keeps(&["P1Y2M3DT4H5M6.5S", "P-1Y-2M3DT-0.000001S", "PT0S", "PT100H"])
        .reads(&[("-P1Y2D", "P-1Y-2D"), ("P2W", "P14D"), ("PT1,5H", "PT1H30M"), ("0", "PT0S"), ("-1-2", "P-1Y-2M")])
        .reads(&[("-3 04:05:06.5", "P-3DT-4H-5M-6.5S"), ("04:05", "PT4H5M"), ("@ 1 hour 2 mins ago", "PT-1H-2M")])
        .reads(&[("1 year 2 mons -3 days +04:05:06", "P1Y2M-3DT4H5M6S"), ("1 day, 2 hours", "P1DT2H")])
        .rounds(&[("0.0000005 s", "PT0.000001S")])
        .refuses("OutOfRange", &["178956971 years", "2147483648 days", "999999999999999999 hours"])
        .refuses("Invalid", &["5", "P", "P1H", "1.5 days", "1-12", "1 m", "1:60", "1 day 2"])
        .refuses("Invalid", &["1,000 days", "1,500 seconds", "0.0000000041 hours"]);
}

#[test]
fn an_interval_keeps_to_its_column_s_fields() {
    interval(Year, Month).reads(&[("14 months", "P1Y2M")]).refuses("OutOfRange", &["1 day"]);
    interval(Year, Year).reads(&[("3", "P3Y")]).rounds(&[("1-6", "P2Y")]);
    interval(Day, Second).reads(&[("3", "P3D")]).refuses("OutOfRange", &["1 month"]);
    interval(Day, Day).reads(&[("48 hours", "P2D")]).rounds(&[("1 12", "P2D")]);
    interval(Hour, Minute).reads(&[("100:30", "PT100H30M")]).rounds(&[("-00:00:30", "PT-1M")]);
    interval(Minute, Second).reads(&[("04:05.5", "PT4M5.5S")]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn instants_agree_with_jiff(micros in -62_000_000_000_000_000..253_000_000_000_000_000_i64, hours in -14..=14_i8) {
        let text = jiff::Timestamp::from_microsecond(micros).unwrap().display_with_offset(offset(hours)).to_string();
        let expected = exactly(Value::TimestampTz(micros - 946_684_800_000_000));
        prop_assert_eq!(Target::new(INSTANT).read(text).unwrap().value, expected);
    }

    #[test]
    fn each_style_of_interval_parses_back(months: i32, days: i32, micros: i64) {
        let cases = [
            (IntervalStyle::Words, interval(Year, Second), Interval { months, days, micros }),
            (IntervalStyle::Sql, interval(Year, Month), Interval::from_micros(months, 0)),
            (IntervalStyle::Sql, interval(Day, Second), Interval::from_micros(0, micros)),
        ];
        for (intervals, target, value) in cases {
            let mut text = Vec::new();
            print::value(Value::Interval(value), &Style { intervals, ..Style::ISO }, &mut text);
            prop_assert_eq!(target.read(text).unwrap().value, exactly(Value::Interval(value)));
        }
    }
}
