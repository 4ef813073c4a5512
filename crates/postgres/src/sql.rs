//! PostgreSQL's SQL as text: names, quoting, type names and limits. Nothing here needs a connection.

use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
pub use bulkwire_core::sql::{quote_identifier, quote_identifiers};
use bulkwire_core::{Charset, IntervalUnit, Length, Limits, TableName, Type, TypeName};

use crate::Error;

/// The longest name of a table, column or schema.
const MAX_IDENTIFIER_BYTES: usize = 63;
/// The longest declared CHAR or VARCHAR.
const MAX_CHARS: u32 = 10_485_760;
/// The most digits in a NUMERIC that declares them.
const MAX_PRECISION: u16 = 1000;

/// Julian day 0, in 4714 BC.
const FIRST_DAY: i64 = days_from_date(-4713, 11, 24);

/// The values that PostgreSQL holds.
pub const LIMITS: Limits = Limits {
    dates: FIRST_DAY..=days_from_date(5_874_897, 12, 31),
    timestamps: FIRST_DAY * MICROS_PER_DAY..=days_from_date(294_277, 1, 1) * MICROS_PER_DAY - 1,
    reform_days: true,
    max_offset_seconds: 16 * 3600 - 1,
    nul_in_text: false,
    ..Limits::NONE
};

/// What a name without quotes means. In a UTF-8 database only ASCII letters change.
pub fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// Refuses a name that the server would silently cut, and so might take for another.
pub(crate) fn check_identifier(name: &str) -> Result<(), Error> {
    if name.len() <= MAX_IDENTIFIER_BYTES {
        return Ok(());
    }
    Err(Error::Usage(format!("the name {name:?} is {} bytes, PostgreSQL keeps {MAX_IDENTIFIER_BYTES}", name.len())))
}

/// A table's name for SQL: folded, checked and quoted, without its database.
pub(crate) fn quote_table(name: &TableName) -> Result<String, Error> {
    let name = TableName { database: None, ..name.folded(fold) };
    name.schema.iter().chain([&name.table]).try_for_each(|part| check_identifier(&part.text))?;
    Ok(name.quoted())
}

/// A string literal that reads the same whether or not `standard_conforming_strings` is on.
///
/// NUL cannot be written. It is left as it is, and a [`Connection`](crate::Connection) refuses the statement.
///
/// ```
/// use bulkwire_postgres::sql::quote_literal;
///
/// assert_eq!(quote_literal("it's"), "'it''s'");
/// assert_eq!(quote_literal(r"C:\"), r" E'C:\\'");
/// ```
pub fn quote_literal(text: &str) -> String {
    postgres_protocol::escape::escape_literal(text)
}

/// The type that PostgreSQL would give a column meant for values of `ty`. It holds every one of them that is within
/// [`LIMITS`]. A [`Type::Other`] is taken to be one of PostgreSQL's own.
pub fn nearest_type(ty: &Type) -> Type {
    use IntervalUnit::{Month, Second, Year};
    match *ty {
        Type::Integer { bits } => Type::Integer { bits: bits.max(16) },
        Type::Decimal { precision, .. } if precision > MAX_PRECISION => Type::AnyDecimal,
        Type::Text {
            length: Length::Bytes(count @ ..=MAX_CHARS) | Length::Chars(count @ ..=MAX_CHARS),
            padded,
            ..
        } => Type::Text { length: Length::Chars(count.max(1)), padded, charset: Charset::Utf8 },
        Type::Text { .. } => Type::TEXT,
        Type::Binary { .. } => Type::Binary { max_bytes: None, padded: false },
        Type::Interval { from, to, digits } if from <= Month && to > Month => {
            Type::Interval { from: Year, to: Second, digits }
        }
        _ => ty.clone(),
    }
}

/// The name, for DDL and casts, of the [`nearest_type`].
pub fn type_name(ty: &Type) -> String {
    match nearest_type(ty) {
        Type::Binary { .. } => "BYTEA".into(),
        Type::Interval { from: IntervalUnit::Year, to: IntervalUnit::Second, digits } => format!("INTERVAL({digits})"),
        ty @ Type::Interval { to: IntervalUnit::Second, digits, .. } => format!("{ty}({digits})"),
        ty => ty.to_string(),
    }
}

/// Like [`type_of`], from text such as `numeric(12,2)`. What is not understood stays, as written, a [`Type::Other`].
pub fn parse_type(text: &str) -> Type {
    text.parse().ok().and_then(|name| known_type(&name)).unwrap_or_else(|| Type::Other(text.into()))
}

/// What a type's name means to PostgreSQL. Users can define types, so any name that is not known is a [`Type::Other`].
pub fn type_of(name: &TypeName) -> Type {
    known_type(name).unwrap_or_else(|| {
        let words = name.words.to_lowercase().replace(" . ", ".");
        let (element, dimensions) = words.split_at(words.find(" []").unwrap_or(words.len()));
        let numbers = name.numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let numbers = if numbers.is_empty() { numbers } else { format!("({numbers})") };
        Type::Other(format!("{element}{numbers}{}", dimensions.replace(' ', "")).into())
    })
}

fn known_type(name: &TypeName) -> Option<Type> {
    let text = |length, padded| Type::Text { length, padded, charset: Charset::Utf8 };
    let digits = name.numbers.first().map_or(6, |digits| (*digits).min(6) as u8);
    Some(match (name.words.as_str(), name.numbers.as_slice()) {
        ("BOOLEAN" | "BOOL", []) => Type::Boolean,
        ("SMALLINT" | "INT2" | "SMALLSERIAL" | "SERIAL2", []) => Type::Integer { bits: 16 },
        ("INTEGER" | "INT" | "INT4" | "SERIAL" | "SERIAL4", []) => Type::Integer { bits: 32 },
        ("BIGINT" | "INT8" | "BIGSERIAL" | "SERIAL8", []) => Type::BIGINT,
        ("REAL" | "FLOAT4", []) | ("FLOAT", [1..=24]) => Type::Float32,
        ("DOUBLE PRECISION" | "FLOAT8", []) | ("FLOAT", [] | [25..=53]) => Type::Float64,
        ("NUMERIC" | "DECIMAL" | "DEC", []) => Type::AnyDecimal,
        ("NUMERIC" | "DECIMAL" | "DEC", [precision, rest @ ..]) if rest.len() < 2 => {
            let (precision, scale) =
                (u16::try_from(*precision).ok()?, u16::try_from(*rest.first().unwrap_or(&0)).ok()?);
            (scale.max(1)..=MAX_PRECISION).contains(&precision).then_some(Type::Decimal { precision, scale })?
        }
        ("TEXT" | "VARCHAR" | "CHARACTER VARYING" | "CHAR VARYING", []) => Type::TEXT,
        ("VARCHAR" | "CHARACTER VARYING" | "CHAR VARYING", [count]) => text(Length::Chars(*count), false),
        ("CHAR" | "CHARACTER", []) => text(Length::Chars(1), true),
        ("CHAR" | "CHARACTER" | "BPCHAR", [count]) => text(Length::Chars(*count), true),
        ("BPCHAR", []) => text(Length::Unlimited, true),
        ("NAME", []) => text(Length::Bytes(MAX_IDENTIFIER_BYTES as u32), false),
        ("BYTEA", []) => Type::Binary { max_bytes: None, padded: false },
        ("DATE", []) => Type::Date,
        ("TIME" | "TIME WITHOUT TIME ZONE", [] | [_]) => Type::Time { digits },
        ("TIMETZ" | "TIME WITH TIME ZONE", [] | [_]) => Type::TimeTz { digits },
        ("TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE", [] | [_]) => Type::Timestamp { digits },
        ("TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE", [] | [_]) => Type::TimestampTz { digits },
        ("INTERVAL", [] | [_]) => Type::Interval { from: IntervalUnit::Year, to: IntervalUnit::Second, digits },
        ("UUID", []) => Type::Uuid,
        _ => name.interval_units().map(|(from, to)| Type::Interval { from, to, digits })?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_databases_types_get_one_that_holds_them() {
        let latin9 = Type::Text { length: Length::Bytes(5), padded: true, charset: Charset::Latin9 };
        let cases = [
            (Type::Integer { bits: 8 }, "SMALLINT"),
            (Type::Decimal { precision: 1024, scale: 2 }, "NUMERIC"),
            (latin9, "CHAR(5)"),
            (Type::varchar(Length::Bytes(32_000_000)), "TEXT"),
            (Type::Binary { max_bytes: Some(4), padded: true }, "BYTEA"),
            (Type::Interval { from: IntervalUnit::Month, to: IntervalUnit::Day, digits: 6 }, "INTERVAL(6)"),
        ];
        for (ty, name) in cases {
            assert_eq!((type_name(&ty).as_str(), parse_type(name)), (name, nearest_type(&ty)));
        }
    }

    #[test]
    fn unknown_names_are_left_to_the_server() {
        for name in ["jsonb", "varchar(5)[][]", "public.mood", "numeric(2,5)", "interval[]"] {
            assert_eq!(type_of(&name.parse().unwrap()), Type::Other(name.into()));
        }
        assert_eq!(parse_type("numeric(5,-2)"), Type::Other("numeric(5,-2)".into()));
    }

    #[test]
    fn a_long_name_is_refused_and_not_cut() {
        assert_eq!(quote_table(&"Db.Sales.\"É x\"".parse().unwrap()).unwrap(), "\"sales\".\"É x\"");
        assert!(quote_table(&"x".repeat(63).parse().unwrap()).is_ok());
        assert!(quote_table(&"é".repeat(32).parse().unwrap()).unwrap_err().to_string().contains("64 bytes"));
    }
}
