//! Netezza's types: their names, and what they hold.

use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
use bulkwire_core::{Charset, IntervalUnit, Length, Limits, Type, TypeName};

use crate::Site;

/// The longest CHAR, VARCHAR or VARBINARY.
const MAX_BYTES: u32 = 64_000;
/// The longest NCHAR or NVARCHAR.
const MAX_NATIONAL_CHARS: u32 = 16_000;
/// The most digits in a NUMERIC.
pub(crate) const MAX_PRECISION: u16 = 38;

const MAX_ROW_BYTES: u64 = 65_535;
/// The server's hidden columns and its own header, with some to spare.
const ROW_HEADER_BYTES: u64 = 64;
const FIRST_DAY: i64 = days_from_date(1, 1, 1);
const LAST_DAY: i64 = days_from_date(9999, 12, 31);

/// The values that Netezza holds. Where it is unclear what the server makes of one, it is left out.
pub const LIMITS: Limits = Limits {
    min_integer: i64::MIN,
    dates: FIRST_DAY..=LAST_DAY,
    timestamps: FIRST_DAY * MICROS_PER_DAY..=(LAST_DAY + 1) * MICROS_PER_DAY - 1,
    reform_days: true,
    max_offset_seconds: 13 * 3600,
    infinite_dates: false,
    infinite_timestamps: false,
    end_of_day: false,
    float_nan: false,
    decimal_nan: false,
    nul_in_text: false,
    interval_days: false,
};

/// Netezza takes the fields that SQL lets an interval name, and ignores them.
pub(crate) const INTERVAL: Type = Type::Interval { from: IntervalUnit::Year, to: IntervalUnit::Second, digits: 6 };

/// The only timestamp of Netezza's that has no fraction.
pub(crate) const ABSTIME: Type = Type::Timestamp { digits: 0 };

/// CHAR or VARCHAR.
pub(crate) fn varchar(length: Option<u32>, padded: bool, site: Site) -> Type {
    let unit = if site.varchar_charset == Charset::Utf8 { Length::Bytes } else { Length::Chars };
    Type::Text { length: length.map_or(Length::Unlimited, unit), padded, charset: site.varchar_charset }
}

/// The type that Netezza would give a column meant for values of `ty`, or `None` if it has none that fits them and
/// can be loaded.
///
/// UTF-8 becomes NCHAR or NVARCHAR, and text too long for those the longest there is.
pub fn nearest_type(ty: &Type, site: Site) -> Option<Type> {
    Some(match *ty {
        Type::Text { length, padded, charset } => {
            let count = match length {
                Length::Bytes(count) | Length::Chars(count) => count.max(1),
                Length::Unlimited => u32::MAX,
            };
            let counts_bytes = charset == Charset::Latin9 || matches!(length, Length::Bytes(_));
            if counts_bytes && charset == site.varchar_charset {
                varchar(Some(count.min(MAX_BYTES)), padded && count <= MAX_BYTES, site)
            } else {
                // NCHAR pads to a number of characters, so it would add spaces to values that were padded in bytes.
                let pads_alike = charset == Charset::Latin9 || !counts_bytes;
                let padded = padded && pads_alike && count <= MAX_NATIONAL_CHARS;
                Type::Text { length: Length::Chars(count.min(MAX_NATIONAL_CHARS)), padded, charset: Charset::Utf8 }
            }
        }
        Type::Uuid => varchar(Some(36), true, site),
        Type::Time { .. } => Type::Time { digits: 6 },
        Type::TimeTz { .. } => Type::TimeTz { digits: 6 },
        Type::Timestamp { .. } => Type::Timestamp { digits: 6 },
        Type::Boolean | Type::Integer { .. } | Type::Float32 | Type::Float64 | Type::Date => ty.clone(),
        Type::Decimal { precision: ..=MAX_PRECISION, .. } => ty.clone(),
        Type::Decimal { .. } | Type::AnyDecimal | Type::TimestampTz { .. } => return None,
        // No real server has confirmed how an external table spells these.
        Type::Interval { .. } | Type::Binary { .. } | Type::Other(_) => return None,
    })
}

/// The name, for DDL and casts, of the [`nearest_type`].
pub fn type_name(ty: &Type, site: Site) -> Option<String> {
    let ty = nearest_type(ty, site)?;
    Some(match ty {
        Type::Text { length: Length::Chars(_), charset: Charset::Utf8, .. } => format!("N{ty}"),
        Type::Time { .. } => "TIME".into(),
        Type::TimeTz { .. } => "TIME WITH TIME ZONE".into(),
        Type::Timestamp { .. } => "TIMESTAMP".into(),
        _ => ty.to_string(),
    })
}

/// The most that a value of one of Netezza's types takes of a row, with its length word, alignment and NULL bit.
fn stored_bytes(ty: &Type) -> u64 {
    match *ty {
        Type::Text { length: Length::Chars(count), charset: Charset::Utf8, .. } => 4 * u64::from(count) + 4,
        Type::Text { length: Length::Chars(count) | Length::Bytes(count), .. } => u64::from(count) + 4,
        Type::Text { length: Length::Unlimited, .. } => MAX_ROW_BYTES,
        Type::Binary { max_bytes, .. } => max_bytes.map_or(MAX_ROW_BYTES, |count| u64::from(count) + 4),
        _ => 17,
    }
}

/// Whether columns of these types of Netezza's are sure to fit the 65,535 bytes of a row.
pub(crate) fn fits_a_row<'a>(types: impl IntoIterator<Item = &'a Type>) -> bool {
    ROW_HEADER_BYTES + types.into_iter().map(stored_bytes).sum::<u64>() <= MAX_ROW_BYTES
}

/// Gives the text that has no limit, or one beyond Netezza's, equal shares of what the other columns leave of a row.
/// Two of the longest strings would not fit one table. Room is kept for the two numbers that a staged load adds.
pub fn share_a_row(types: &mut [Type], site: Site) {
    let count = |ty: &Type| match *ty {
        Type::Text { length: Length::Bytes(count) | Length::Chars(count), .. } => count,
        Type::Text { length: Length::Unlimited, .. } => u32::MAX,
        _ => 0,
    };
    let (mut long, mut taken) = (Vec::new(), ROW_HEADER_BYTES + 2 * stored_bytes(&Type::BIGINT));
    for ty in types {
        match nearest_type(ty, site) {
            Some(nearest) if count(&nearest) < count(ty) => long.push(ty),
            nearest => taken += stored_bytes(nearest.as_ref().unwrap_or(ty)),
        }
    }
    let share_bytes = MAX_ROW_BYTES.saturating_sub(taken).checked_div(long.len() as u64).unwrap_or(0);
    let chars = (share_bytes.saturating_sub(4) / 4).clamp(1, MAX_NATIONAL_CHARS.into()) as u32;
    long.into_iter().for_each(|ty| *ty = Type::varchar(Length::Chars(chars)));
}

/// Like [`type_of`], from text such as `numeric(12,2)`.
pub fn parse_type(text: &str, site: Site) -> Option<Type> {
    type_of(&text.parse().ok()?, site)
}

/// What a type's name means to Netezza, or `None` if it is no type there.
pub fn type_of(name: &TypeName, site: Site) -> Option<Type> {
    let numbers = name.numbers.as_slice();
    let length = |default: Option<u32>, max: u32| match *numbers {
        [] => default,
        [length] => (1..=max).contains(&length).then_some(length),
        _ => None,
    };
    let text = |default, padded| Some(varchar(Some(length(default, MAX_BYTES)?), padded, site));
    let national = |default, padded| {
        Some(Type::Text { length: Length::Chars(length(default, MAX_NATIONAL_CHARS)?), padded, charset: Charset::Utf8 })
    };
    let plain = |ty| numbers.is_empty().then_some(ty);
    match name.words.as_str() {
        "BOOLEAN" | "BOOL" => plain(Type::Boolean),
        "BYTEINT" | "INT1" => plain(Type::Integer { bits: 8 }),
        "SMALLINT" | "INT2" => plain(Type::Integer { bits: 16 }),
        "INTEGER" | "INT" | "INT4" => plain(Type::Integer { bits: 32 }),
        "BIGINT" | "INT8" => plain(Type::BIGINT),
        "REAL" | "FLOAT4" => plain(Type::Float32),
        "DOUBLE PRECISION" | "DOUBLE" | "FLOAT8" => plain(Type::Float64),
        "FLOAT" => Some(if length(Some(15), 15)? <= 6 { Type::Float32 } else { Type::Float64 }),
        "NUMERIC" | "DECIMAL" | "DEC" => {
            let (precision, scale) = match *numbers {
                [] => (18, 0),
                [precision] => (precision.try_into().ok()?, 0),
                [precision, scale] => (precision.try_into().ok()?, scale.try_into().ok()?),
                _ => return None,
            };
            let is_held = (1..=MAX_PRECISION).contains(&precision) && scale <= precision;
            is_held.then_some(Type::Decimal { precision, scale })
        }
        "CHAR" | "CHARACTER" => text(Some(1), true),
        "VARCHAR" | "CHAR VARYING" | "CHARACTER VARYING" => text(None, false),
        "NCHAR" | "NATIONAL CHAR" | "NATIONAL CHARACTER" => national(Some(1), true),
        "NVARCHAR" | "NCHAR VARYING" | "NATIONAL CHAR VARYING" | "NATIONAL CHARACTER VARYING" => national(None, false),
        "VARBINARY" | "BINARY VARYING" => {
            Some(Type::Binary { max_bytes: Some(length(None, MAX_BYTES)?), padded: false })
        }
        "DATE" => plain(Type::Date),
        "TIME" | "TIME WITHOUT TIME ZONE" => plain(Type::Time { digits: 6 }),
        "TIMETZ" | "TIME WITH TIME ZONE" => plain(Type::TimeTz { digits: 6 }),
        "TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE" | "DATETIME" => plain(Type::Timestamp { digits: 6 }),
        "INTERVAL" => Some(INTERVAL),
        other @ ("ST_GEOMETRY" | "JSON" | "JSONB" | "JSONPATH") => Some(Type::Other(other.into())),
        _ => name.interval_units().map(|_| INTERVAL),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UTF8_SITE: Site = Site { client_type: crate::ClientType::Jdbc, varchar_charset: Charset::Utf8 };

    #[test]
    fn each_synonym_means_its_type_and_each_name_reads_back() {
        let cases: &[(&str, &[&str])] = &[
            ("BOOLEAN", &["bool"]),
            ("BYTEINT", &["int1"]),
            ("SMALLINT", &["int2"]),
            ("INTEGER", &["int", "int4"]),
            ("BIGINT", &["int8"]),
            ("REAL", &["float(6)", "float4"]),
            ("DOUBLE PRECISION", &["float", "float(7)", "double"]),
            ("NUMERIC(18,0)", &["numeric", "decimal(18)"]),
            ("NUMERIC(38,38)", &[]),
            ("CHAR(1)", &["char", "character"]),
            ("VARCHAR(64000)", &["character varying(64000)"]),
            ("NCHAR(3)", &["national character(3)"]),
            ("NVARCHAR(16000)", &["national character varying(16000)"]),
            ("DATE", &[]),
            ("TIME", &[]),
            ("TIME WITH TIME ZONE", &["timetz"]),
            ("TIMESTAMP", &["datetime"]),
        ];
        for site in [Site::default(), UTF8_SITE] {
            for (name, synonyms) in cases {
                for text in synonyms.iter().chain([name]) {
                    let ty = parse_type(text, site).unwrap();
                    assert_eq!(type_name(&ty, site).as_deref(), Some(*name), "{text}");
                    assert_eq!(nearest_type(&ty, site), Some(ty));
                }
            }
        }
    }

    #[test]
    fn what_netezza_lacks_has_no_type() {
        for text in ["text", "varchar", "varchar(64001)", "nchar(16001)", "numeric(39)", "numeric(5,6)", "timestamptz"]
        {
            assert_eq!(parse_type(text, Site::default()), None, "{text}");
        }
        for ty in [Type::AnyDecimal, Type::Decimal { precision: 39, scale: 0 }, Type::TimestampTz { digits: 6 }] {
            assert_eq!(type_name(&ty, Site::default()), None, "{ty}");
        }
    }

    #[test]
    fn other_databases_text_keeps_every_character() {
        let text = |length, padded, charset| Type::Text { length, padded, charset };
        let cases = [
            (text(Length::Chars(5), true, Charset::Utf8), "NCHAR(5)", "NCHAR(5)"),
            (text(Length::Bytes(5), true, Charset::Utf8), "NVARCHAR(5)", "CHAR(5)"),
            (text(Length::Chars(5), false, Charset::Latin9), "VARCHAR(5)", "NVARCHAR(5)"),
            (Type::TEXT, "NVARCHAR(16000)", "NVARCHAR(16000)"),
            (Type::Uuid, "CHAR(36)", "CHAR(36)"),
        ];
        for (ty, usual, with_utf8) in cases {
            assert_eq!(type_name(&ty, Site::default()).unwrap(), usual);
            assert_eq!(type_name(&ty, UTF8_SITE).unwrap(), with_utf8);
        }
    }

    #[test]
    fn text_without_a_limit_shares_what_is_left_of_a_row() {
        let shared = |mut types: Vec<Type>| {
            share_a_row(&mut types, Site::default());
            assert!(fits_a_row(types.iter().chain([&Type::BIGINT, &Type::BIGINT])));
            types.iter().map(|ty| type_name(ty, Site::default()).unwrap()).collect::<Vec<_>>()
        };
        let [short, long] = [5000, 20_000].map(|count| Type::varchar(Length::Chars(count)));
        assert_eq!(shared(vec![Type::Date, Type::TEXT]), ["DATE", "NVARCHAR(16000)"]);
        assert_eq!(shared(vec![Type::TEXT, short, long]), ["NVARCHAR(5678)", "NVARCHAR(5000)", "NVARCHAR(5678)"]);
    }
}
