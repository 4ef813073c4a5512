//! Netezza's names and numbers for types.

use crate::sql::TypeName;
use crate::value::{Layout, Type, Unit};

pub(super) const MAX_PRECISION: u32 = 38;
const MAX_STRING_BYTES: u32 = 64_000;
const MAX_NATIONAL_CHARACTERS: u32 = 16_000;
/// A longer CHAR is stored as a varying field.
const MAX_FIXED_CHAR_BYTES: u32 = 16;

pub(super) const INTEGER: Type = Type::Int { bits: 32 };
/// Whole seconds of Unix time. No other timestamp has a precision of its own, so this one cannot be mistaken.
pub(super) const ABSTIME: Type = Type::Timestamp(0);

pub(super) fn resolve(name: &TypeName) -> Option<Type> {
    let text = |layout, national| {
        let longest = if national { MAX_NATIONAL_CHARACTERS } else { MAX_STRING_BYTES };
        // A varying string must be given its length.
        Some(Type::Text { length: name.size((layout == Layout::Padded).into(), 1..=longest)?, layout, national })
    };
    let plain = |ty| name.sizes.is_empty().then_some(ty);
    match name.words.as_str() {
        "BOOLEAN" | "BOOL" => plain(Type::Bool),
        "BYTEINT" | "INT1" => plain(Type::Int { bits: 8 }),
        "SMALLINT" | "INT2" => plain(Type::Int { bits: 16 }),
        "INTEGER" | "INT" | "INT4" => plain(INTEGER),
        "BIGINT" | "INT8" => plain(Type::BIGINT),
        "REAL" | "FLOAT4" => plain(Type::Float { bits: 32 }),
        "DOUBLE PRECISION" | "DOUBLE" | "FLOAT8" => plain(Type::DOUBLE),
        "FLOAT" => name.size(15, 1..=15).map(|digits| Type::Float { bits: if digits <= 6 { 32 } else { 64 } }),
        "NUMERIC" | "DECIMAL" => name.numeric((18, 0), MAX_PRECISION),
        "CHAR" | "CHARACTER" => text(Layout::Padded, false),
        "VARCHAR" | "CHARACTER VARYING" | "CHAR VARYING" => text(Layout::Varying, false),
        "NCHAR" | "NATIONAL CHARACTER" | "NATIONAL CHAR" => text(Layout::Padded, true),
        "NVARCHAR" | "NATIONAL CHARACTER VARYING" | "NATIONAL CHAR VARYING" => text(Layout::Varying, true),
        "VARBINARY" | "BINARY VARYING" => name.size(0, 1..=MAX_STRING_BYTES).map(Type::varbinary),
        "DATE" => plain(Type::Date),
        "TIME" | "TIME WITHOUT TIME ZONE" => plain(Type::Time(6)),
        "TIMETZ" | "TIME WITH TIME ZONE" => plain(Type::TimeTz(6)),
        "TIMESTAMP" | "DATETIME" => plain(Type::Timestamp(6)),
        "ABSTIME" => plain(ABSTIME),
        // The fields that SQL lets an interval name are taken and ignored.
        words if words.split(' ').next() == Some("INTERVAL") => {
            plain(Type::Interval { first: Unit::Year, last: Unit::Second, precision: 6 })
        }
        _ => None,
    }
}

/// All that the server says of a type.
pub(super) struct Facts {
    /// As the catalog spells it, without sizes.
    words: &'static str,
    /// As a load's log spells it, without sizes.
    short_name: &'static str,
    pub(super) oid: i32,
    /// Its number in a binary row's descriptor.
    pub(super) code: i32,
    /// The most bytes that a value takes.
    pub(super) bytes: usize,
    pub(super) is_fixed: bool,
}

pub(super) fn facts(ty: Type) -> Facts {
    let fixed = |words, short_name, oid, code, bytes| Facts { words, short_name, oid, code, bytes, is_fixed: true };
    let varying = |words, short_name, oid, code, bytes: u32| Facts {
        is_fixed: false,
        ..fixed(words, short_name, oid, code, bytes as usize)
    };
    match ty {
        Type::Bool => fixed("BOOLEAN", "BOOL", 16, 12, 1),
        Type::Int { bits: 8 } => fixed("BYTEINT", "INT1", 2500, 13, 1),
        Type::Int { bits: 16 } => fixed("SMALLINT", "INT2", 21, 19, 2),
        Type::Int { bits: 32 } => fixed("INTEGER", "INT4", 23, 3, 4),
        Type::Int { .. } => fixed("BIGINT", "INT8", 20, 20, 8),
        Type::Float { bits: 32 } => fixed("REAL", "FLOAT4", 700, 4, 4),
        Type::Float { .. } => fixed("DOUBLE PRECISION", "FLOAT8", 701, 2, 8),
        Type::Numeric { precision: ..=9, .. } => fixed("NUMERIC", "NUMERIC", 1700, 7, 4),
        Type::Numeric { precision: ..=18, .. } => fixed("NUMERIC", "NUMERIC", 1700, 7, 8),
        Type::Numeric { .. } => fixed("NUMERIC", "NUMERIC", 1700, 7, 16),
        Type::Text { length, layout, national } => match (layout, national) {
            (Layout::Padded, false) if length <= MAX_FIXED_CHAR_BYTES => {
                fixed("CHARACTER", "CHAR", 1042, 15, length as usize)
            }
            (Layout::Padded, false) => varying("CHARACTER", "CHAR", 1042, 21, length),
            (_, false) => varying("CHARACTER VARYING", "VARCHAR", 1043, 16, length),
            (Layout::Padded, true) => varying("NATIONAL CHARACTER", "NCHAR", 2522, 25, length.saturating_mul(4)),
            (_, true) => varying("NATIONAL CHARACTER VARYING", "NVARCHAR", 2530, 26, length.saturating_mul(4)),
        },
        Type::Binary { length, .. } => varying("BINARY VARYING", "VARBINARY", 2568, 23, length),
        Type::Uuid => facts(Type::varbinary(16)),
        Type::Date => fixed("DATE", "DATE", 1082, 6, 4),
        Type::Time(_) => fixed("TIME", "TIME", 1083, 8, 8),
        Type::TimeTz(_) => fixed("TIME WITH TIME ZONE", "TIMETZ", 1266, 11, 12),
        ABSTIME => fixed("ABSTIME", "ABSTIME", 702, 3, 4),
        Type::Timestamp(_) | Type::TimestampTz(_) => fixed("TIMESTAMP", "TIMESTAMP", 1184, 9, 8),
        Type::Interval { .. } => fixed("INTERVAL", "INTERVAL", 1186, 10, 12),
    }
}

pub(super) fn name(ty: Type) -> String {
    sized(facts(ty).words, ty)
}

pub(super) fn short_name(ty: Type) -> String {
    sized(facts(ty).short_name, ty)
}

fn sized(words: &str, ty: Type) -> String {
    match ty {
        Type::Numeric { precision, scale } => format!("{words}({precision},{scale})"),
        Type::Text { length, .. } | Type::Binary { length, .. } => format!("{words}({length})"),
        _ => words.to_owned(),
    }
}

pub(super) fn modifier(ty: Type) -> i32 {
    match ty {
        Type::Text { length, .. } | Type::Binary { length, .. } => length.saturating_add(16).cast_signed(),
        Type::Numeric { precision, scale } => ((precision << 16 | scale) + 16).cast_signed(),
        _ => -1,
    }
}

/// The type in which a result is given, since the shared arithmetic has more digits than Netezza.
pub(super) fn narrowed(ty: Type) -> Type {
    match ty {
        Type::Numeric { precision, scale } => {
            Type::Numeric { precision: precision.min(MAX_PRECISION), scale: scale.min(MAX_PRECISION) }
        }
        other => other,
    }
}
