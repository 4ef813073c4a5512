//! Vertica's names and numbers for types.

use crate::db::{Column, Identity};
use crate::error::Result;
use crate::sql::TypeName;
use crate::value::{Layout, MAX_PRECISION, Type, Unit};

const MAX_STRING_BYTES: u32 = 65_000;
const MAX_LONG_BYTES: u32 = 32_000_000;
const DEFAULT_LONG_BYTES: u32 = 1 << 20;

pub(super) fn column(name: &str, type_name: &TypeName) -> Result<Column> {
    if let "IDENTITY" | "AUTO_INCREMENT" = type_name.words.as_str() {
        // A lone number is the size of the cache.
        let (start, step) =
            if let [start, step, ..] = type_name.sizes[..] { (start.into(), step.into()) } else { (1, 1) };
        return Ok(Column {
            nullable: false,
            identity: Some(Identity { start, step }),
            ..Column::new(name, Type::BIGINT)
        });
    }
    resolve(type_name).map(|ty| Column::new(name, ty)).ok_or_else(|| type_name.unknown())
}

fn resolve(name: &TypeName) -> Option<Type> {
    let (words, sizes) = (name.words.as_str(), &name.sizes);
    let size = |default, allowed| name.size(default, allowed);
    let length = |layout| match layout {
        Layout::Padded => size(1, 1..=MAX_STRING_BYTES),
        Layout::Varying => size(80, 1..=MAX_STRING_BYTES),
        Layout::Long => size(DEFAULT_LONG_BYTES, 1..=MAX_LONG_BYTES),
    };
    let text = |layout| Some(Type::Text { length: length(layout)?, layout, national: false });
    let binary = |layout| Some(Type::Binary { length: length(layout)?, layout });
    let numeric = |default| name.numeric(default, MAX_PRECISION);
    let plain = |ty| sizes.is_empty().then_some(ty);
    let fraction = size(6, 0..=6);
    match words {
        "BOOLEAN" | "BOOL" => plain(Type::Bool),
        "INTEGER" | "INT" | "BIGINT" | "INT8" | "SMALLINT" | "TINYINT" => plain(Type::BIGINT),
        "FLOAT" | "FLOAT8" | "REAL" | "DOUBLE PRECISION" => size(53, 1..=53).map(|_| Type::DOUBLE),
        "NUMERIC" | "DECIMAL" => numeric((37, 15)),
        "NUMBER" => numeric((38, 0)),
        "MONEY" => numeric((18, 4)),
        "CHAR" | "CHARACTER" => text(Layout::Padded),
        "VARCHAR" | "CHARACTER VARYING" => text(Layout::Varying),
        "LONG VARCHAR" => text(Layout::Long),
        "BINARY" => binary(Layout::Padded),
        "VARBINARY" | "BINARY VARYING" | "BYTEA" | "RAW" => binary(Layout::Varying),
        "LONG VARBINARY" => binary(Layout::Long),
        "DATE" => plain(Type::Date),
        "TIME" | "TIME WITHOUT TIME ZONE" => fraction.map(Type::Time),
        "TIMETZ" | "TIME WITH TIME ZONE" | "TIME WITH TIMEZONE" => fraction.map(Type::TimeTz),
        "TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE" | "DATETIME" | "SMALLDATETIME" => fraction.map(Type::Timestamp),
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" | "TIMESTAMP WITH TIMEZONE" => fraction.map(Type::TimestampTz),
        "UUID" => plain(Type::Uuid),
        "INTERVAL" => Some(Type::Interval { first: Unit::Day, last: Unit::Second, precision: fraction? }),
        _ => {
            let range = words.strip_prefix("INTERVAL ")?;
            let (first, last) = range.split_once(" TO ").unwrap_or((range, range));
            let (first, last) = (Unit::named(first)?, Unit::named(last)?);
            let precision = if last == Unit::Second { fraction? } else { size(0, 0..=0)? };
            (first <= last && first.counts_months() == last.counts_months()).then_some(Type::Interval {
                first,
                last,
                precision,
            })
        }
    }
}

/// The kind of type, as a reject's reason calls it.
pub(super) fn family(ty: Type) -> String {
    if ty == Type::BIGINT {
        "integer".to_owned()
    } else {
        name(ty).split(['(', ' ']).next().unwrap_or_default().to_owned()
    }
}

/// The name as the catalog spells it.
pub(super) fn name(ty: Type) -> String {
    let fraction =
        |name: &str, precision| if precision == 6 { name.to_owned() } else { format!("{name}({precision})") };
    match ty {
        Type::Bool => "boolean".to_owned(),
        Type::Int { .. } => "int".to_owned(),
        Type::Float { .. } => "float".to_owned(),
        Type::Numeric { precision, scale } => format!("numeric({precision},{scale})"),
        Type::Text { length, layout, .. } => {
            format!("{}({length})", ["char", "varchar", "long varchar"][layout as usize])
        }
        Type::Binary { length, layout } => {
            format!("{}({length})", ["binary", "varbinary", "long varbinary"][layout as usize])
        }
        Type::Date => "date".to_owned(),
        Type::Time(precision) => fraction("time", precision),
        Type::TimeTz(precision) => fraction("timetz", precision),
        Type::Timestamp(precision) => fraction("timestamp", precision),
        Type::TimestampTz(precision) => fraction("timestamptz", precision),
        Type::Interval { first, last, precision } => {
            let range =
                if first == last { first.name().to_owned() } else { format!("{} to {}", first.name(), last.name()) };
            fraction(&format!("interval {}", range.to_lowercase()), if last == Unit::Second { precision } else { 6 })
        }
        Type::Uuid => "uuid".to_owned(),
    }
}

/// The name as messages spell it.
pub(super) fn title(ty: Type) -> String {
    name(ty).split(' ').map(|word| word[..1].to_uppercase() + &word[1..]).collect::<Vec<_>>().join(" ")
}

pub(super) fn oid(ty: Type) -> i32 {
    match ty {
        Type::Bool => 5,
        Type::Int { .. } => 6,
        Type::Float { .. } => 7,
        Type::Text { layout, .. } => [8, 9, 115][layout as usize],
        Type::Date => 10,
        Type::Time(_) => 11,
        Type::Timestamp(_) => 12,
        Type::TimestampTz(_) => 13,
        Type::Interval { first, .. } if first.counts_months() => 114,
        Type::Interval { .. } => 14,
        Type::TimeTz(_) => 15,
        Type::Numeric { .. } => 16,
        Type::Binary { layout, .. } => [117, 17, 116][layout as usize],
        Type::Uuid => 20,
    }
}

/// The most bytes that a value takes.
pub(super) fn max_bytes(ty: Type) -> usize {
    match ty {
        Type::Bool => 1,
        Type::Uuid => 16,
        Type::Numeric { precision, .. } => (precision as usize / 19 + 1) * 8,
        Type::Text { length, .. } | Type::Binary { length, .. } => length as usize,
        _ => 8,
    }
}

/// The size that a row description gives, where -1 is variable.
pub(super) fn size(ty: Type) -> i16 {
    if matches!(ty, Type::Numeric { .. } | Type::Text { .. } | Type::Binary { .. }) { -1 } else { max_bytes(ty) as i16 }
}

pub(super) fn modifier(ty: Type) -> i32 {
    const UNIT_BITS: [u32; 6] = [18, 17, 19, 26, 27, 28];
    let modifier = match ty {
        Type::Text { length, .. } | Type::Binary { length, .. } => length.saturating_add(4),
        Type::Numeric { precision, scale } => (precision << 16 | scale) + 4,
        Type::Time(digits) | Type::TimeTz(digits) | Type::Timestamp(digits) | Type::TimestampTz(digits)
            if digits < 6 =>
        {
            digits
        }
        Type::Interval { first, last, precision } => {
            UNIT_BITS[first as usize..=last as usize].iter().fold(precision, |modifier, bit| modifier | 1 << bit)
        }
        _ => return -1,
    };
    modifier as i32
}
