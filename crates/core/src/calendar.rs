//! Days of the proleptic Gregorian calendar, counted from 2000-01-01.
//!
//! The databases hold years far past 9999, where date libraries stop. Years are astronomical: 0 is 1 BC.

/// Microseconds in a second.
pub const MICROS_PER_SECOND: i64 = 1_000_000;
/// Microseconds in a day.
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

const DAYS_PER_ERA: i64 = 146_097;
// Counting years from March puts the leap day last. 2000-03-01 starts a 400-year era.
const DAYS_BEFORE_MARCH_2000: i64 = 60;

/// The number of a day, which must exist.
#[inline]
pub const fn days_from_date(year: i64, month: u32, day: u32) -> i64 {
    let year = year - 2000 - (month <= 2) as i64;
    let year_of_era = year.rem_euclid(400) as u32;
    let month_from_march = if month > 2 { month - 3 } else { month + 9 };
    let day_of_era =
        year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + (153 * month_from_march + 2) / 5 + day - 1;
    year.div_euclid(400) * DAYS_PER_ERA + day_of_era as i64 + DAYS_BEFORE_MARCH_2000
}

/// The year, month and day of a day's number.
#[inline]
pub fn date_from_days(days: i64) -> (i64, u32, u32) {
    let days = days.saturating_sub(DAYS_BEFORE_MARCH_2000);
    let day_of_era = days.rem_euclid(DAYS_PER_ERA) as u32;
    let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let month_from_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month_from_march + 2) / 5 + 1;
    let month = if month_from_march < 10 { month_from_march + 3 } else { month_from_march - 9 };
    (days.div_euclid(DAYS_PER_ERA) * 400 + i64::from(year_of_era) + 2000 + i64::from(month <= 2), month, day)
}

/// The number of a day, or `None` if the calendar has no such day.
#[inline]
pub(crate) fn checked_days(year: i64, month: u32, day: u32) -> Option<i64> {
    const LENGTHS: [u8; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let length = u32::from(*LENGTHS.get(month as usize)?);
    let is_leap_day = || month == 2 && day == 29 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    (day.wrapping_sub(1) < length || is_leap_day()).then(|| days_from_date(year, month, day))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_jiff_on_every_day_of_two_eras() {
        let mut date = jiff::civil::date(1600, 1, 1);
        for days in -DAYS_PER_ERA..DAYS_PER_ERA {
            let parts = (i64::from(date.year()), date.month() as u32, date.day() as u32);
            assert_eq!(date_from_days(days), parts);
            assert_eq!(checked_days(parts.0, parts.1, parts.2), Some(days));
            date = date.tomorrow().unwrap();
        }
    }

    #[test]
    fn refuses_days_that_do_not_exist() {
        for (year, month, day) in
            [(1900, 2, 29), (2023, 2, 29), (2024, 4, 31), (2024, 0, 1), (2024, 13, 1), (2024, 1, 0)]
        {
            assert_eq!(checked_days(year, month, day), None);
        }
    }
}
