//! What the physical values of another writer's column stand for.

use bulkwire_core::calendar::{MICROS_PER_DAY, days_from_date};
use bulkwire_core::{IntervalUnit, Type};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type as Node;

/// The most digits of any database's decimals: Vertica's.
const MAX_PRECISION: i32 = 1024;

/// Where writers depart from the format, or fill a gap in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Habits {
    /// It writes infinite dates and timestamps as the outermost numbers, and a time with zone as one in UTC.
    pub(super) is_duckdb: bool,
    /// Its INT96 is an instant, where that of Impala and pandas is in no particular zone.
    is_spark: bool,
    /// It counted old days by the Julian calendar, and old timestamps by Java's old zone rules too.
    pub(super) has_old_calendar: bool,
    old_int96: bool,
}

impl Habits {
    pub(super) const FIRST_SURE_DAY: i64 = days_from_date(1582, 10, 15);
    pub(super) const FIRST_SURE_MICROS: i64 = days_from_date(1900, 1, 1) * MICROS_PER_DAY;

    pub(super) fn of(file: &FileMetaData) -> Habits {
        let entry = |key: &str| file.key_value_metadata()?.iter().find(|entry| entry.key == key);
        let version = entry("org.apache.spark.version").and_then(|entry| entry.value.as_deref());
        let is_spark = entry("org.apache.spark.sql.parquet.row.metadata").is_some();
        let is_before = |prefixes: &[&str]| {
            is_spark && version.is_none_or(|version| prefixes.iter().any(|prefix| version.starts_with(prefix)))
        };
        Habits {
            is_duckdb: file.created_by().is_some_and(|writer| writer.starts_with("DuckDB")),
            is_spark,
            has_old_calendar: is_before(&["2."]) || entry("org.apache.spark.legacyDateTime").is_some(),
            old_int96: is_before(&["2.", "3.0."]) || entry("org.apache.spark.legacyINT96").is_some(),
        }
    }
}

/// A flat column of a file.
#[derive(Clone, Debug)]
pub(super) struct Meaning {
    pub(super) name: String,
    pub(super) ty: Type,
    pub(super) physical: Physical,
    pub(super) is_unsigned: bool,
    /// The unit of a time or a timestamp.
    pub(super) nanos_per_tick: i64,
    pub(super) habits: Habits,
}

impl Meaning {
    /// Fails with the reason why the column cannot be read.
    pub(super) fn of(node: &Node, mut habits: Habits) -> Result<Meaning, String> {
        let info = node.get_basic_info();
        if node.is_group() || (info.has_repetition() && info.repetition() == Repetition::REPEATED) {
            return Err("it is nested, and only flat columns are read".into());
        }
        let physical = node.get_physical_type();
        let logical = info.logical_type_ref().cloned().or_else(|| logical_of(node));
        let (mut is_unsigned, mut nanos_per_tick) = (false, 1);
        let mut digits_of = |unit: &TimeUnit| {
            let digits;
            (nanos_per_tick, digits) = match unit {
                TimeUnit::MILLIS => (1_000_000, 3),
                TimeUnit::MICROS => (1000, 6),
                TimeUnit::NANOS => (1, 6),
            };
            digits
        };
        let width = if let Node::PrimitiveType { type_length, .. } = node { *type_length } else { 0 };
        let is_integer = matches!(physical, Physical::INT32 | Physical::INT64);
        let ty = match (physical, &logical) {
            (_, Some(LogicalType::Decimal(decimal)))
                if !matches!(physical, Physical::BOOLEAN | Physical::INT96 | Physical::FLOAT | Physical::DOUBLE) =>
            {
                if !(1..=MAX_PRECISION).contains(&decimal.precision)
                    || !(0..=decimal.precision).contains(&decimal.scale)
                {
                    return Err(format!(
                        "a decimal of {} digits at scale {} is not read",
                        decimal.precision, decimal.scale
                    ));
                }
                Type::Decimal { precision: decimal.precision as u16, scale: decimal.scale as u16 }
            }
            (_, Some(LogicalType::Integer(integer))) if is_integer => {
                is_unsigned = !integer.is_signed;
                match (integer.bit_width, integer.is_signed) {
                    (64, false) => Type::Decimal { precision: 20, scale: 0 },
                    (bits @ (8 | 16 | 32), false) => Type::Integer { bits: 2 * bits as u8 },
                    (bits @ (8 | 16 | 32), true) => Type::Integer { bits: bits as u8 },
                    _ => Type::BIGINT,
                }
            }
            (Physical::INT32, Some(LogicalType::Date)) => Type::Date,
            (_, Some(LogicalType::Time(time))) if is_integer => match digits_of(&time.unit) {
                // Other writers have long marked every time as adjusted.
                digits if time.is_adjusted_to_u_t_c && habits.is_duckdb => Type::TimeTz { digits },
                digits => Type::Time { digits },
            },
            (Physical::INT64, Some(LogicalType::Timestamp(timestamp))) => match digits_of(&timestamp.unit) {
                digits if timestamp.is_adjusted_to_u_t_c => Type::TimestampTz { digits },
                digits => Type::Timestamp { digits },
            },
            (Physical::BYTE_ARRAY, Some(LogicalType::String | LogicalType::Enum | LogicalType::Json)) => Type::TEXT,
            (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid)) if width == 16 => Type::Uuid,
            (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Float16)) if width == 2 => Type::Float32,
            (Physical::FIXED_LEN_BYTE_ARRAY, None)
                if info.converted_type() == ConvertedType::INTERVAL && width == 12 =>
            {
                Type::Interval { from: IntervalUnit::Year, to: IntervalUnit::Second, digits: 3 }
            }
            (
                Physical::BYTE_ARRAY,
                None | Some(LogicalType::Bson | LogicalType::Geometry(_) | LogicalType::Geography(_)),
            ) => Type::Binary { max_bytes: None, padded: false },
            (_, Some(logical)) if *logical != LogicalType::Unknown => {
                return Err(format!("{physical} marked as {logical:?} is not a type that is read"));
            }
            // What is left has no mark, or the one for a column that is always NULL.
            (Physical::BOOLEAN, _) => Type::Boolean,
            (Physical::INT32, _) => Type::Integer { bits: 32 },
            (Physical::INT64, _) => Type::BIGINT,
            (Physical::FLOAT, _) => Type::Float32,
            (Physical::DOUBLE, _) => Type::Float64,
            (Physical::INT96, _) => {
                habits.has_old_calendar = habits.old_int96;
                if habits.is_spark { Type::TimestampTz { digits: 6 } } else { Type::Timestamp { digits: 6 } }
            }
            (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, _) => {
                Type::Binary { max_bytes: u32::try_from(width).ok().filter(|width| *width > 0), padded: false }
            }
        };
        Ok(Meaning { name: node.name().into(), ty, physical, is_unsigned, nanos_per_tick, habits })
    }
}

/// What the marks of older writers stand for.
fn logical_of(node: &Node) -> Option<LogicalType> {
    Some(match node.get_basic_info().converted_type() {
        ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => LogicalType::String,
        ConvertedType::DECIMAL => LogicalType::decimal(node.get_scale(), node.get_precision()),
        ConvertedType::DATE => LogicalType::Date,
        ConvertedType::TIME_MILLIS => LogicalType::time(false, TimeUnit::MILLIS),
        ConvertedType::TIME_MICROS => LogicalType::time(false, TimeUnit::MICROS),
        ConvertedType::TIMESTAMP_MILLIS => LogicalType::timestamp(true, TimeUnit::MILLIS),
        ConvertedType::TIMESTAMP_MICROS => LogicalType::timestamp(true, TimeUnit::MICROS),
        ConvertedType::INT_8 => LogicalType::integer(8, true),
        ConvertedType::INT_16 => LogicalType::integer(16, true),
        ConvertedType::UINT_8 => LogicalType::integer(8, false),
        ConvertedType::UINT_16 => LogicalType::integer(16, false),
        ConvertedType::UINT_32 => LogicalType::integer(32, false),
        ConvertedType::UINT_64 => LogicalType::integer(64, false),
        _ => return None,
    })
}
