//! How an external table writes values other than strings.

use crate::netezza::text;
use crate::value::time::{self, DAY, Flaw, HOUR, MINUTE};
use crate::value::{Type, Value};

pub(super) struct Style {
    /// The letters Y, M and D.
    pub(super) date_order: &'static str,
    pub(super) date_delimiter: u8,
    pub(super) twelve_hours: bool,
    pub(super) time_delimiter: u8,
    pub(super) date_time_delimiter: u8,
    pub(super) round_nanos: bool,
    pub(super) zero_seconds: bool,
    /// The words for true and false, with `_` between.
    pub(super) booleans: &'static str,
    pub(super) decimal_delimiter: u8,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            date_order: "YMD",
            date_delimiter: b'-',
            twelve_hours: false,
            time_delimiter: b':',
            date_time_delimiter: b' ',
            round_nanos: false,
            zero_seconds: false,
            booleans: "1_0",
            decimal_delimiter: b'.',
        }
    }
}

impl Style {
    /// Unlike SQL, a load rounds nothing unless it is told to.
    pub(super) fn parse(&self, field: &str, ty: Type) -> Result<Value, Flaw> {
        let plain = match ty {
            Type::Bool => {
                let word = self.booleans.rsplit('_').position(|word| word.eq_ignore_ascii_case(field));
                return word.map(|truth| Value::Int(truth as i64)).ok_or(Flaw::Shape);
            }
            Type::Float { .. } | Type::Numeric { .. } => self.plain_number(field),
            Type::Date => self.plain_date(field),
            Type::Time(_) => self.plain_time(field),
            Type::TimeTz(_) => {
                let (clock, zone) = field.split_at(field.rfind(['+', '-']).unwrap_or(field.len()));
                self.plain_time(clock.trim_end()).map(|clock| clock + zone)
            }
            Type::Timestamp(_) => self.plain_timestamp(field),
            _ => Some(field.to_owned()),
        };
        match (text::parse_scalar(&plain.ok_or(Flaw::Shape)?, ty)?, ty) {
            (Value::Decimal(number), Type::Numeric { scale, .. })
                if number.clone().rescaled(scale).rescaled(number.scale) != number =>
            {
                Err(Flaw::Field)
            }
            (value, _) => Ok(value),
        }
    }

    fn plain_number(&self, field: &str) -> Option<String> {
        (self.decimal_delimiter == b'.' || !field.contains('.'))
            .then(|| field.replace(char::from(self.decimal_delimiter), "."))
    }

    fn plain_date(&self, field: &str) -> Option<String> {
        let parts: Vec<_> = field.split(char::from(self.date_delimiter)).collect();
        let part = |letter| parts.get(self.date_order.find(letter)?).filter(|part| time::digits(part).is_some());
        (parts.len() == 3).then(|| Some(format!("{}-{}-{}", part('Y')?, part('M')?, part('D')?)))?
    }

    fn plain_time(&self, field: &str) -> Option<String> {
        let (hours, rest) = field.split_once(char::from(self.time_delimiter))?;
        let (mut hours, mut rest) = (time::digits(hours)?, rest);
        if self.twelve_hours {
            let (clock, half) = rest.rsplit_once(' ').filter(|_| (1..=12).contains(&hours))?;
            let half = ["AM", "PM"].iter().position(|word| word.eq_ignore_ascii_case(half))?;
            (hours, rest) = (hours % 12 + 12 * half as i64, clock);
        }
        let (minutes, seconds) = rest.split_once(char::from(self.time_delimiter)).unwrap_or((rest, "0"));
        let seconds = self.plain_number(seconds)?;
        let is_too_fine = seconds.split_once('.').is_some_and(|(_, fraction)| fraction.len() > 6 && !self.round_nanos);
        time::parse_seconds(&seconds).filter(|_| !is_too_fine)?;
        Some(format!("{hours}:{}:{seconds}", time::digits(minutes)?))
    }

    fn plain_timestamp(&self, field: &str) -> Option<String> {
        // The date's own delimiter may be the same byte.
        let within_date = if self.date_delimiter == self.date_time_delimiter { 2 } else { 0 };
        match field.match_indices(char::from(self.date_time_delimiter)).nth(within_date) {
            Some((at, _)) => Some(format!("{} {}", self.plain_date(&field[..at])?, self.plain_time(&field[at + 1..])?)),
            None => self.plain_date(field),
        }
    }

    pub(super) fn print(&self, value: &Value, ty: Type) -> String {
        match (value, ty) {
            (&Value::Int(truth), Type::Bool) => {
                self.booleans.rsplit('_').nth(truth as usize).unwrap_or_default().to_owned()
            }
            (&Value::Int(date), Type::Date) => self.print_date(date),
            (&Value::Int(clock), Type::Time(_)) => self.print_time(clock),
            (&Value::Int(packed), Type::TimeTz(_)) => {
                let (clock, offset) = time::unzoned(packed);
                self.print_time(clock) + &time::print_offset(offset)
            }
            (&Value::Int(moment), Type::Timestamp(_) | Type::TimestampTz(_)) => {
                let (date, clock) = (self.print_date(moment.div_euclid(DAY)), self.print_time(moment.rem_euclid(DAY)));
                format!("{date}{}{clock}", char::from(self.date_time_delimiter))
            }
            (&Value::Interval { months, micros }, _) => text::print_interval(months, micros, "month"),
            _ => self.print_number(&String::from_utf8_lossy(&text::print(value, ty))),
        }
    }

    pub(super) fn print_number(&self, plain: &str) -> String {
        plain.replace('.', &char::from(self.decimal_delimiter).to_string())
    }

    fn print_date(&self, date: i64) -> String {
        let plain = time::print_date(date, "");
        let parts = self.date_order.chars().filter_map(|letter| plain.split('-').nth("YMD".find(letter)?));
        parts.collect::<Vec<_>>().join(&char::from(self.date_delimiter).to_string())
    }

    fn print_time(&self, micros: i64) -> String {
        let (shown, half) = match self.twelve_hours {
            true => ((micros + 11 * HOUR) % (12 * HOUR) + HOUR, if micros < 12 * HOUR { " AM" } else { " PM" }),
            false => (micros, ""),
        };
        let plain = self.print_number(&time::print_time(shown));
        let kept = if micros % MINUTE == 0 && !self.zero_seconds { &plain[.."hh:mm".len()] } else { &plain };
        kept.replace(':', &char::from(self.time_delimiter).to_string()) + half
    }
}
