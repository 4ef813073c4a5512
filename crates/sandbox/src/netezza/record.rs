//! Binary rows. Their descriptor is big-endian, and everything inside a record is little-endian.

use std::cmp::Reverse;

use super::errors;
use super::text::EPOCH_SECONDS;
use super::types::{self, ABSTIME, Facts};
use crate::db::{Column, MAX_COLUMNS};
use crate::error::{Error, Result};
use crate::value::{Excess, Type, Value, fit, time};
use crate::wire::Body;

const MAX_ROW_BYTES: usize = 65_535;
const SIZE_WORD_BYTES: usize = 2;

/// Where the columns of a row lie in its record.
pub(super) struct Record {
    /// In physical order: the fixed fields from widest to narrowest, and then the varying ones.
    fields: Vec<Field>,
    nulls_allowed: bool,
    head_bytes: usize,
    fixed_bytes: usize,
    max_bytes: usize,
}

struct Field {
    column: usize,
    ty: Type,
    nullable: bool,
    facts: Facts,
    /// In bytes for a fixed field. For a varying one, its place among those.
    offset: usize,
}

impl Record {
    /// Fails if the widest row would be too large, which holds for tables and results alike.
    pub(super) fn new(columns: &[Column]) -> Result<Self> {
        let field = |(column, &Column { ty, nullable, .. }): (usize, &Column)| Field {
            column,
            ty: types::narrowed(ty),
            nullable,
            facts: types::facts(ty),
            offset: 0,
        };
        let mut fields: Vec<_> = columns.iter().enumerate().map(field).collect();
        fields.sort_by_key(|field| Reverse(field.facts.is_fixed.then_some(field.facts.bytes)));
        let head_bytes = (SIZE_WORD_BYTES + fields.len().div_ceil(8)).next_multiple_of(4);
        let (mut fixed_bytes, mut varying_fields, mut varying_bytes) = (head_bytes, 0, 0);
        for Field { facts, offset, .. } in &mut fields {
            if facts.is_fixed {
                (*offset, fixed_bytes) = (fixed_bytes, fixed_bytes + facts.bytes);
            } else {
                (*offset, varying_fields) = (varying_fields, varying_fields + 1);
                varying_bytes += 2 + facts.bytes.next_multiple_of(2);
            }
        }
        let fixed_bytes = fixed_bytes.next_multiple_of(2);
        let max_bytes = fixed_bytes + varying_bytes;
        if max_bytes > MAX_ROW_BYTES {
            return Err(errors::vendor(format!("{max_bytes} : Record size limit exceeded")));
        }
        if fields.len() > MAX_COLUMNS {
            return Err(Error::Invalid(format!("a row can have at most {MAX_COLUMNS} columns")));
        }
        let nulls_allowed = fields.iter().any(|field| field.nullable);
        Ok(Self { fields, nulls_allowed, head_bytes, fixed_bytes, max_bytes })
    }

    pub(super) fn descriptor(&self) -> Body {
        let (all, fixed) = (self.fields.len(), self.fields.iter().filter(|field| field.facts.is_fixed).count());
        let (version, size_word) = (1, 0);
        let mut numbers = vec![version, self.nulls_allowed.into(), size_word, SIZE_WORD_BYTES, fixed, all - fixed];
        numbers.extend([self.fixed_bytes, self.max_bytes, all]);
        let mut fields: Vec<_> = self.fields.iter().enumerate().collect();
        fields.sort_by_key(|(_, field)| field.column);
        for (physical, Field { column, ty, nullable, facts, offset }) in fields {
            let size = match *ty {
                Type::Numeric { precision, scale } => (precision << 8 | scale) as usize,
                Type::Text { length, .. } => length as usize,
                _ => facts.bytes,
            };
            let (fixed_size, spring_field) = (if facts.is_fixed { facts.bytes } else { 0 }, 0);
            numbers.extend([facts.code as usize, size, facts.bytes, *offset, physical, *column]);
            numbers.extend([(*nullable).into(), fixed_size, spring_field]);
        }
        let date_and_charset_settings = [1, 0, 0, 0];
        numbers.into_iter().chain(date_and_charset_settings).fold(Body::new(), |body, number| body.i32(number as i32))
    }

    pub(super) fn encode(&self, values: &[Value]) -> Result<Vec<u8>> {
        let mut record = vec![0; self.head_bytes];
        for (physical, field) in self.fields.iter().enumerate() {
            let value = &values[field.column];
            record[SIZE_WORD_BYTES + physical / 8] |= u8::from(*value == Value::Null) << (physical % 8);
            let mut bytes = encode(value, field)?;
            if field.facts.is_fixed {
                bytes.resize(field.facts.bytes, 0);
            } else {
                record.resize(record.len().next_multiple_of(2), 0);
                record.extend((bytes.len() as u16 + 2).to_le_bytes());
            }
            record.extend(bytes);
        }
        let size = record.len().next_multiple_of(2);
        record.resize(size, 0);
        record[..SIZE_WORD_BYTES].copy_from_slice(&(size as u16).to_le_bytes());
        Ok(record)
    }
}

/// An integer comes out in 8 bytes, of which its field keeps the low ones.
fn encode(value: &Value, &Field { ty, ref facts, .. }: &Field) -> Result<Vec<u8>> {
    let pair = |micros: i64, rest: i64| [&micros.to_le_bytes()[..], &(rest as i32).to_le_bytes()].concat();
    Ok(match (fit(value.clone(), ty, Excess::Refuse)?, ty) {
        (Value::Null, _) => Vec::new(),
        (Value::Bytes(bytes), _) => bytes,
        (Value::Int(moment), ABSTIME) => (moment / time::SECOND + EPOCH_SECONDS).to_le_bytes().into(),
        (Value::Int(packed), Type::TimeTz(_)) => {
            let (local, seconds_east) = time::unzoned(packed);
            pair(local, -seconds_east)
        }
        (Value::Int(number), _) => number.to_le_bytes().into(),
        (Value::Float(number), Type::DOUBLE) => number.to_le_bytes().into(),
        (Value::Float(number), _) => (number as f32).to_le_bytes().into(),
        (Value::Interval { months, micros }, _) => pair(micros, months),
        // The words run from the most significant, though each is little-endian.
        (Value::Decimal(number), _) => {
            let unscaled = i128::try_from(&number.unscaled).map_err(|_| Error::OutOfRange(ty, number.to_string()))?;
            unscaled.to_le_bytes()[..facts.bytes].rchunks(4).flatten().copied().collect()
        }
    })
}
