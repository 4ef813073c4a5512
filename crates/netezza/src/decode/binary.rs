//! Binary rows, which are the storage engine's own records. Every number in them is little-endian.
//!
//! A record is a size word, a bitmap of NULLs, the fixed fields at their offsets, and then a chain of varying ones.

use std::ops::Range;

use bulkwire_core::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, days_from_date};
use bulkwire_core::{Batch, Charset, Column, Cursor, DecodeError, Interval, TimeTz, Type, Value};
use bulkwire_transport::ProtocolError;

use super::{fill, unreadable};
use crate::padding::Padding;
use crate::protocol::{ABSTIME_OID, Field, OID_OID, RecordField, RecordLayout, RowFormat};
use crate::sql::MAX_PRECISION;
use crate::{Error, Site};

const BITMAP_START: usize = 2;
const UNIX_EPOCH_MICROS: i64 = days_from_date(1970, 1, 1) * MICROS_PER_DAY;

#[derive(Debug, Clone, Copy)]
enum Storage {
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    Oid,
    Float32,
    Float64,
    Numeric { bytes: usize, scale: u16 },
    Date,
    Time,
    TimeTz,
    Timestamp,
    Abstime,
    Interval,
    FixedText { bytes: usize, padding: Option<Padding> },
    VaryingText { padding: Option<Padding> },
    VaryingBytes,
}

#[derive(Debug, Clone)]
pub(super) struct BinaryRows {
    types: Vec<Type>,
    fields: Vec<(RecordField, Storage)>,
    has_nulls: bool,
    fixed_bytes: usize,
    /// Where the present row keeps its varying fields, as far as the last one that is wanted.
    varying: Vec<Range<usize>>,
    scratch: Vec<u8>,
}

impl BinaryRows {
    pub(super) fn new(fields: &[Field], columns: &[Column], layout: &RecordLayout, site: Site) -> Result<Self, Error> {
        if layout.fields.len() != columns.len() {
            return Err(ProtocolError::new("the layout of its rows does not match their columns").into());
        }
        let (mut types, mut stored, mut varying) = (Vec::new(), Vec::new(), 0);
        for ((field, column), record_field) in fields.iter().zip(columns).zip(&layout.fields) {
            let (storage, ty) = storage(field, &column.ty, record_field, site).ok_or_else(|| unreadable(column))?;
            if !record_field.is_fixed {
                varying = varying.max(record_field.offset + 1);
            }
            types.push(ty);
            stored.push((*record_field, storage));
        }
        let (has_nulls, fixed_bytes) = (layout.has_nulls, layout.fixed_bytes);
        Ok(Self { types, fields: stored, has_nulls, fixed_bytes, varying: vec![0..0; varying], scratch: Vec::new() })
    }

    pub(super) fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        batch.reset(&self.types);
        fill(input, RowFormat::Binary, batch, |record, batch| self.push_row(record, batch))
    }

    /// Returns the size of the strings with their padding. Each arm pushes for itself, so that the batch's own
    /// dispatch on the value folds away.
    #[inline]
    fn push_row(&mut self, record: &[u8], batch: &mut Batch) -> Option<usize> {
        self.find_varying(record);
        let mut string_bytes = 0;
        for (column, (field, storage)) in self.fields.iter().enumerate() {
            if self.has_nulls && record.get(BITMAP_START + field.null_bit / 8)? >> (field.null_bit % 8) & 1 == 1 {
                batch.push(column, Value::Null);
                continue;
            }
            let bytes = match field.is_fixed {
                true => record.get(field.offset..)?,
                false => record.get(self.varying[field.offset].clone())?,
            };
            let int32 = |at: usize| Some(i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
            let int64 = || Some(i64::from_le_bytes(*bytes.first_chunk()?));
            let time = || int64().filter(|micros| (0..=MICROS_PER_DAY).contains(micros));
            let mut push_text = |text: &[u8], padding: Option<Padding>, batch: &mut Batch| {
                let text = padding.map_or(text, |padding| padding.complete(text, &mut self.scratch));
                string_bytes += text.len();
                batch.push(column, Value::Text(text));
            };
            match *storage {
                Storage::Boolean => batch.push(column, Value::Boolean(*bytes.first()? == 1)),
                Storage::Int8 => batch.push(column, Value::Integer(bytes.first()?.cast_signed().into())),
                Storage::Int16 => batch.push(column, Value::Integer(i16::from_le_bytes(*bytes.first_chunk()?).into())),
                Storage::Int32 => batch.push(column, Value::Integer(int32(0)?.into())),
                Storage::Int64 => batch.push(column, Value::Integer(int64()?)),
                Storage::Oid => batch.push(column, Value::Integer(int32(0)?.cast_unsigned().into())),
                Storage::Float32 => batch.push(column, Value::Float32(f32::from_le_bytes(*bytes.first_chunk()?))),
                Storage::Float64 => batch.push(column, Value::Float64(f64::from_le_bytes(*bytes.first_chunk()?))),
                Storage::Numeric { bytes: size, scale } => {
                    batch.push(column, Value::Decimal { unscaled: numeric(bytes.get(..size)?)?, scale });
                }
                Storage::Date => batch.push(column, Value::Date(int32(0)?.into())),
                Storage::Time => batch.push(column, Value::Time(time()?)),
                Storage::TimeTz => {
                    // The zone is in seconds west.
                    let offset_seconds = -int32(8).filter(|zone| zone.unsigned_abs() < 24 * 3600)?;
                    batch.push(column, Value::TimeTz(TimeTz { micros: time()?, offset_seconds }));
                }
                Storage::Timestamp => batch.push(column, Value::Timestamp(int64()?)),
                Storage::Abstime => {
                    batch.push(column, Value::Timestamp(UNIX_EPOCH_MICROS + i64::from(int32(0)?) * MICROS_PER_SECOND));
                }
                Storage::Interval => batch.push(column, Value::Interval(Interval::from_micros(int32(8)?, int64()?))),
                Storage::FixedText { bytes: size, padding } => push_text(bytes.get(..size)?, padding, batch),
                Storage::VaryingText { padding } => push_text(bytes, padding, batch),
                Storage::VaryingBytes => {
                    string_bytes += bytes.len();
                    batch.push(column, Value::Binary(bytes));
                }
            }
        }
        Some(string_bytes)
    }

    /// Each is a length that counts itself, its bytes, and a pad byte if they are odd. One that the chain does not
    /// reach gets a range outside the record, which matters only if it is not NULL.
    #[inline]
    fn find_varying(&mut self, record: &[u8]) {
        let mut at = self.fixed_bytes;
        for range in &mut self.varying {
            let length = record.get(at..).and_then(<[u8]>::first_chunk).map(|length| u16::from_le_bytes(*length));
            (*range, at) = match length.map(usize::from) {
                Some(length @ 2..) => (at + 2..at + length, at + length + length % 2),
                _ => (usize::MAX..usize::MAX, usize::MAX),
            };
        }
    }
}

/// Two's complement in 32-bit words, the most significant first, though each word is little-endian.
#[inline]
fn numeric(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.as_chunks::<4>().0.split_first()?;
    let append = |sum: i128, word: &[u8; 4]| sum << 32 | i128::from(u32::from_le_bytes(*word));
    let unscaled = rest.iter().fold(i32::from_le_bytes(*first).into(), append);
    (unscaled.unsigned_abs() < const { 10_u128.pow(MAX_PRECISION as u32) }).then_some(unscaled)
}

/// How a column is stored, and the type of its values in a batch. `None` if the two descriptions disagree.
fn storage(field: &Field, ty: &Type, stored: &RecordField, site: Site) -> Option<(Storage, Type)> {
    let storage = match (stored.type_code, stored.is_fixed, ty) {
        (12, true, Type::Boolean) => Storage::Boolean,
        (3, true, _) if field.type_oid == ABSTIME_OID => Storage::Abstime,
        (3, true, _) if field.type_oid == OID_OID => Storage::Oid,
        (13, true, Type::Integer { .. }) => Storage::Int8,
        (19, true, Type::Integer { .. }) => Storage::Int16,
        (3, true, Type::Integer { .. }) => Storage::Int32,
        (20, true, Type::Integer { .. }) => Storage::Int64,
        (4, true, Type::Float32) => Storage::Float32,
        (2, true, Type::Float64) => Storage::Float64,
        (6, true, Type::Date) => Storage::Date,
        (8, true, Type::Time { .. }) => Storage::Time,
        (11, true, Type::TimeTz { .. }) => Storage::TimeTz,
        (9, true, Type::Timestamp { .. }) if field.type_oid != ABSTIME_OID => Storage::Timestamp,
        (10, true, Type::Interval { .. }) => Storage::Interval,
        (23, false, Type::Binary { .. }) => Storage::VaryingBytes,
        (7, true, Type::Decimal { .. } | Type::AnyDecimal) => {
            let (precision, scale) = ((stored.size >> 8 & 0x7f) as u16, (stored.size & 0xff) as u16);
            let is_sound = (1..=MAX_PRECISION).contains(&precision) && scale <= precision;
            let storage = Storage::Numeric { bytes: stored.true_size, scale };
            return (is_sound && matches!(stored.true_size, 4 | 8 | 16))
                .then_some((storage, Type::Decimal { precision, scale }));
        }
        // IBM's clients go by the type alone to tell whether a length comes first, so any other pairing is in doubt.
        (15, true, &Type::Text { length, padded, .. })
        | (16 | 18 | 21 | 25 | 26, false, &Type::Text { length, padded, .. }) => {
            let charset = if matches!(stored.type_code, 25 | 26) { Charset::Utf8 } else { site.varchar_charset };
            let ty = Type::Text { length, padded, charset };
            let padding = Padding::of(&ty);
            let fixed = Storage::FixedText { bytes: stored.size, padding };
            return Some((if stored.is_fixed { fixed } else { Storage::VaryingText { padding } }, ty));
        }
        _ => return None,
    };
    Some((storage, ty.clone()))
}
