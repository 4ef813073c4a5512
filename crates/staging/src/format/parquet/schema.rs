//! How our columns are stored.

use std::sync::Arc;

use bulkwire_core::{Column, Limits, Type};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type as Node, TypePtr};

use super::{EPOCH_DAYS, EPOCH_MICROS, Encoder, decimal};
use crate::Error;
use crate::format::{check_distinct, refusal};

/// What Parquet holds. The outermost numbers are left out, since DuckDB reads them as infinite.
pub const LIMITS: Limits = Limits {
    dates: EPOCH_DAYS - i32::MAX as i64 + 1..=EPOCH_DAYS + i32::MAX as i64 - 1,
    timestamps: -i64::MAX + 1..=EPOCH_MICROS + (i64::MAX - 1),
    infinite_dates: false,
    infinite_timestamps: false,
    end_of_day: false,
    decimal_nan: false,
    ..Limits::NONE
};

/// Arrow reads no file with a wider decimal.
const MAX_PRECISION: u16 = 76;

/// The physical type, the logical type, and the width if that is for the schema to say.
fn stored_as(ty: &Type) -> (Physical, Option<LogicalType>, Option<usize>) {
    let (physical, logical) = match *ty {
        Type::Boolean => (Physical::BOOLEAN, None),
        Type::Integer { bits: bits @ ..=16 } => (Physical::INT32, Some(LogicalType::integer(bits as i8, true))),
        Type::Integer { bits: ..=32 } => (Physical::INT32, None),
        Type::Integer { .. } => (Physical::INT64, None),
        Type::Float32 => (Physical::FLOAT, None),
        Type::Float64 => (Physical::DOUBLE, None),
        Type::Decimal { precision: precision @ ..=MAX_PRECISION, scale } => {
            let logical = Some(LogicalType::decimal(scale.into(), precision.into()));
            match precision {
                ..=9 => (Physical::INT32, logical),
                10..=18 => (Physical::INT64, logical),
                _ => return (Physical::FIXED_LEN_BYTE_ARRAY, logical, Some(decimal::width(precision))),
            }
        }
        Type::Binary { .. } => (Physical::BYTE_ARRAY, None),
        Type::Date => (Physical::INT32, Some(LogicalType::Date)),
        Type::Time { .. } => (Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS))),
        Type::Timestamp { .. } => (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))),
        Type::TimestampTz { .. } => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        Type::Uuid => return (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid), Some(16)),
        // Parquet's own INTERVAL has neither a sign nor microseconds.
        Type::Decimal { .. }
        | Type::AnyDecimal
        | Type::TimeTz { .. }
        | Type::Interval { .. }
        | Type::Text { .. }
        | Type::Other(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    (physical, logical, None)
}

/// The columns of files to be written. Their rows must have been checked under [`LIMITS`], with text in UTF-8.
///
/// A type that Parquet lacks is stored as a string, spelled as in our CSV.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(super) root: TypePtr,
    stored: Vec<(Physical, usize)>,
}

impl Schema {
    /// Fails if two columns have the same name.
    pub fn new(columns: &[Column]) -> Result<Schema, Error> {
        check_distinct(columns, "Parquet", str::to_owned)?;
        let (mut nodes, mut stored) = (Vec::new(), Vec::new());
        for column in columns {
            let (physical, logical, width) = stored_as(&column.ty);
            let mut node = Node::primitive_type_builder(&column.name, physical)
                .with_repetition(if column.nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED })
                .with_length(width.map_or(-1, |width| width as i32));
            if let Some(LogicalType::Decimal(decimal)) = &logical {
                node = node.with_precision(decimal.precision).with_scale(decimal.scale);
            }
            let node = node.with_logical_type(logical).build();
            nodes.push(Arc::new(node.map_err(|error| refusal(&column.name, error.to_string()))?));
            stored.push((physical, width.unwrap_or(0)));
        }
        let root = Node::group_type_builder("schema").with_fields(nodes).build().map_err(super::writer::failed)?;
        Ok(Schema { root: Arc::new(root), stored })
    }

    /// An encoder for one thread.
    pub fn encoder(&self) -> Encoder {
        Encoder::new(self.stored.clone())
    }
}
