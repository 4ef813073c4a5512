//! Intervals in ISO 8601, in standard SQL and in words.

use super::cursor::Text;
use super::datetime::{NANOS_PER_DAY, NANOS_PER_SECOND, step};
use super::{Rounding, is_any_of};
use crate::fault::Misfit;
use crate::{Interval, IntervalUnit};

const SECOND: i128 = NANOS_PER_SECOND as i128;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;

/// Wide enough that no text can make it overflow before the range is checked.
#[derive(Clone, Copy, Default)]
struct Sum {
    months: i128,
    days: i128,
    nanos: i128,
}

/// A signed count of some unit, in billionths.
#[derive(Clone, Copy)]
struct Count(i128);

impl Count {
    /// A count with one of `points` before its decimals. Only ISO has a comma there: `1,000 days` is not one day.
    fn take(text: &mut Text<'_>, points: &[u8]) -> Option<Count> {
        text.attempt(|text| {
            let (sign, whole) = (if text.minus() { -1 } else { 1 }, text.number(1, 18)?);
            let mut ahead = *text;
            let decimals = ahead.one_of(points).map(|_| ahead.digits());
            let fraction = if decimals.is_some() { text.nanoseconds() } else { 0 };
            // The mark of digits past the ninth would not survive being multiplied up from hours.
            let is_cut = decimals.unwrap_or_default().iter().skip(9).any(|digit| *digit != b'0');
            let is_hours = ahead.spaces().one_of(b"hH").is_some();
            (!(is_cut && is_hours)).then_some(Count(sign * (i128::from(whole) * SECOND + i128::from(fraction))))
        })
    }

    fn whole(self) -> Option<i128> {
        (self.0 % SECOND == 0).then_some(self.0 / SECOND)
    }
}

impl Sum {
    fn add(&mut self, count: Count, unit: IntervalUnit) -> Option<()> {
        let (field, amount) = match unit {
            IntervalUnit::Year => (&mut self.months, count.whole()? * 12),
            IntervalUnit::Month => (&mut self.months, count.whole()?),
            IntervalUnit::Day => (&mut self.days, count.whole()?),
            IntervalUnit::Hour => (&mut self.nanos, count.0 * 3600),
            IntervalUnit::Minute => (&mut self.nanos, count.0 * 60),
            IntervalUnit::Second => (&mut self.nanos, count.0),
        };
        *field = field.checked_add(amount)?;
        Some(())
    }

    fn negated(self) -> Sum {
        Sum { months: -self.months, days: -self.days, nanos: -self.nanos }
    }
}

/// Reads an interval for a column that has the fields `from` to `to`.
pub(crate) fn read(
    text: &[u8],
    (from, to): (IntervalUnit, IntervalUnit),
    digits: u8,
    rounding: &mut Rounding,
) -> Result<Interval, Misfit> {
    let whole = |read: &dyn Fn(&mut Text<'_>) -> Option<Sum>| {
        let mut text = Text(text);
        read(&mut text).filter(|_| text.is_empty())
    };
    let mut sum =
        whole(&iso).or_else(|| whole(&|text| sql(text, from, to))).or_else(|| whole(&words)).ok_or(Misfit::Invalid)?;
    if (from > IntervalUnit::Month && sum.months != 0) || (to <= IntervalUnit::Month && (sum.days, sum.nanos) != (0, 0))
    {
        return Err(Misfit::OutOfRange);
    }
    match to {
        IntervalUnit::Year => sum.months = rounding.round(sum.months, 12)?,
        IntervalUnit::Month => {}
        IntervalUnit::Day => {
            let day = i128::from(NANOS_PER_DAY);
            (sum.days, sum.nanos) = (sum.days + rounding.round(sum.nanos, day)? / day, 0);
        }
        IntervalUnit::Hour => sum.nanos = rounding.round(sum.nanos, HOUR)?,
        IntervalUnit::Minute => sum.nanos = rounding.round(sum.nanos, MINUTE)?,
        IntervalUnit::Second => sum.nanos = rounding.round(sum.nanos, step(digits))?,
    }
    match (sum.months.try_into(), sum.days.try_into(), (sum.nanos / 1000).try_into()) {
        (Ok(months), Ok(days), Ok(micros)) => Ok(Interval { months, days, micros }),
        _ => Err(Misfit::OutOfRange),
    }
}

/// `[-]P1Y2M3DT4H5M6.5S`.
fn iso(text: &mut Text<'_>) -> Option<Sum> {
    let negative = text.minus();
    text.one_of(b"P")?;
    let (mut sum, mut in_time) = (Sum::default(), false);
    loop {
        in_time |= text.one_of(b"T").is_some();
        let count = Count::take(text, b".,")?;
        match (text.one_of(b"YMWDHS")?, in_time) {
            (b'Y', false) => sum.add(count, IntervalUnit::Year),
            (b'M', false) => sum.add(count, IntervalUnit::Month),
            (b'W', false) => sum.add(Count(count.0 * 7), IntervalUnit::Day),
            (b'D', false) => sum.add(count, IntervalUnit::Day),
            (b'H', true) => sum.add(count, IntervalUnit::Hour),
            (b'M', true) => sum.add(count, IntervalUnit::Minute),
            (b'S', true) => sum.add(count, IntervalUnit::Second),
            _ => None,
        }?;
        if text.is_empty() {
            return Some(if negative { sum.negated() } else { sum });
        }
    }
}

/// `1-2`, `3 04:05:06.5` or `04:05`, after one sign for all of it. The column says what a lone number counts.
fn sql(text: &mut Text<'_>, from: IntervalUnit, to: IntervalUnit) -> Option<Sum> {
    let negative = text.minus();
    text.0.first().filter(|byte| byte.is_ascii_digit())?;
    let mut sum = Sum::default();
    if let Some(nanos) = clock(text, from == IntervalUnit::Minute) {
        sum.nanos = nanos;
    } else {
        let count = Count::take(text, b".")?;
        if text.one_of(b"-").is_some() {
            sum.add(count, IntervalUnit::Year)?;
            sum.months += i128::from(text.number(1, 2).filter(|months| *months < 12)?);
        } else if text.one_of(b" ").is_some() {
            sum.add(count, IntervalUnit::Day)?;
            sum.nanos = clock(text, false).or_else(|| Some(i128::from(text.number(1, 2)?) * HOUR))?;
        } else if from == to || from == IntervalUnit::Day || count.0 == 0 {
            sum.add(count, from)?;
        } else {
            return None;
        }
    }
    Some(if negative { sum.negated() } else { sum })
}

/// `1 year 2 mons -3 days 04:05:06.5 [ago]`, with a sign on each part.
fn words(text: &mut Text<'_>) -> Option<Sum> {
    const NAMES: [&[&str]; 6] = [
        &["year", "years", "yr", "yrs", "y"],
        &["month", "months", "mon", "mons"],
        &["day", "days", "d"],
        &["hour", "hours", "hr", "hrs", "h"],
        &["minute", "minutes", "min", "mins"],
        &["second", "seconds", "sec", "secs", "s"],
    ];
    let mut sum = Sum::default();
    text.one_of(b"@");
    loop {
        let signed_clock = text.spaces().attempt(|text| Some(if text.minus() { -1 } else { 1 } * clock(text, false)?));
        if let Some(nanos) = signed_clock {
            sum.nanos = sum.nanos.checked_add(nanos)?;
        } else {
            let (count, name) = (Count::take(text, b".")?, text.spaces().letters());
            sum.add(count, IntervalUnit::ALL[NAMES.iter().position(|names| is_any_of(name, names))?])?;
        }
        text.one_of(b",");
        if text.word(&["ago"]).is_some() {
            return Some(sum.negated());
        }
        if text.is_empty() {
            return Some(sum);
        }
    }
}

/// `H:MM[:SS[.f]]` with any number of hours, or `M:SS[.f]` if `starts_with_minutes`, in nanoseconds.
fn clock(text: &mut Text<'_>, starts_with_minutes: bool) -> Option<i128> {
    let sixtieths = |text: &mut Text<'_>| {
        text.attempt(|text| text.one_of(b":").and(text.number(1, 2)).filter(|count| *count < 60).map(i128::from))
    };
    text.attempt(|text| {
        let (first, second) = (i128::from(text.number(1, 18)?), sixtieths(text)?);
        Some(match sixtieths(text) {
            Some(third) => first * HOUR + second * MINUTE + third * SECOND + i128::from(text.nanoseconds()),
            None if starts_with_minutes => first * MINUTE + second * SECOND + i128::from(text.nanoseconds()),
            None => first * HOUR + second * MINUTE,
        })
    })
}
