//! Binary result rows into batches.

use bulkwire_core::calendar::MICROS_PER_DAY;
use bulkwire_core::{
    Batch, Cursor, Decode, DecodeError, INFINITY, Interval, IntervalUnit, NEGATIVE_INFINITY, TimeTz, Type, Value,
};
use bulkwire_transport::message::{HEADER_BYTES, peek_frame, split_data_row};
use bulkwire_transport::{ProtocolError, sanitize};

use crate::numeric::{self, Wide};
use crate::protocol::{Field, Format, max_body_bytes};
use crate::sql::MAX_PRECISION;

/// The Julian day number of 2000-01-01.
pub(crate) const JULIAN_2000: i64 = 2_451_545;

/// A server may send a word more than the precision needs. Printing takes quadratic time, so there is a limit.
const MAX_NUMERIC_BYTES: usize = 8 * (numeric::word_count(MAX_PRECISION) + 1);

/// Turns [`RowChunk`](crate::RowChunk)s into batches, exactly, with no allocation for a row or a cell.
///
/// Text passes as it is stored. Vertica does not check that it is UTF-8; a [`Checker`](bulkwire_core::Checker) does.
#[derive(Debug, Clone)]
pub struct RowDecoder {
    names: Vec<String>,
    types: Vec<Type>,
    wide: Wide,
}

impl RowDecoder {
    /// A decoder for rows of these fields.
    ///
    /// Sessions ask for binary results. A field that comes as text all the same becomes a text column of the batch,
    /// unless its text cannot be read back exactly (floats, intervals and binary strings), which is an error.
    pub fn new(fields: &[Field]) -> Result<Self, ProtocolError> {
        let names: Vec<_> = fields.iter().map(|field| sanitize(field.name.as_bytes())).collect();
        let types = fields.iter().zip(&names).map(|(field, name)| match (field.format, field.ty()) {
            (Format::Binary, ty) | (Format::Text, ty @ (Type::Text { .. } | Type::Other(_))) => Ok(ty),
            (Format::Text, ty @ (Type::Float64 | Type::Interval { .. } | Type::Binary { .. })) => {
                Err(ProtocolError::new(format!("it sent the {ty} column \"{name}\" as text, which is not exact")))
            }
            (Format::Text, _) => Ok(Type::TEXT),
        });
        Ok(Self { types: types.collect::<Result<_, _>>()?, names, wide: Wide::default() })
    }

    /// Adds the row that `input` starts with, and returns its size.
    #[inline]
    fn push_row(&mut self, input: &[u8], batch: &mut Batch) -> Result<usize, RowFault> {
        let Some((b'D', body)) = peek_frame(input, max_body_bytes)? else {
            return Err(ProtocolError::new("expected a whole DataRow").into());
        };
        split_data_row(body, self.types.len(), |column, bytes| match bytes {
            Some(bytes) => {
                push_value(batch, column, &self.types[column], bytes, &mut self.wide).ok_or(RowFault::Value(column))
            }
            None => {
                batch.push(column, Value::Null);
                Ok(())
            }
        })?;
        Ok(HEADER_BYTES + body.len())
    }

    #[cold]
    fn explain(&self, fault: RowFault) -> String {
        match fault {
            RowFault::Framing(fault) => fault.to_string(),
            RowFault::Value(column) => format!(
                "column \"{}\": the server sent a value that is malformed or out of range for {}",
                self.names[column], self.types[column]
            ),
        }
    }
}

impl Decode for RowDecoder {
    fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        batch.reset(&self.types);
        let stop_at = input.bytes.len().saturating_sub(Batch::TARGET_BYTES);
        while input.bytes.len() > stop_at {
            match self.push_row(input.bytes, batch) {
                Ok(size) => input.bytes = &input.bytes[size..],
                Err(fault) => return Err(DecodeError { line: input.line, reason: self.explain(fault) }),
            }
            batch.end_row(input.line);
            input.line += 1;
        }
        Ok(())
    }
}

enum RowFault {
    Framing(ProtocolError),
    Value(usize),
}

impl From<ProtocolError> for RowFault {
    fn from(fault: ProtocolError) -> Self {
        Self::Framing(fault)
    }
}

/// Each arm pushes for itself, so that the batch's own dispatch on the value folds away.
#[inline(always)]
pub(crate) fn push_value(batch: &mut Batch, column: usize, ty: &Type, bytes: &[u8], wide: &mut Wide) -> Option<()> {
    let integer = || bytes.try_into().ok().map(i64::from_be_bytes);
    let instant = || integer().filter(|&micros| micros >= NEGATIVE_INFINITY);
    match *ty {
        Type::Text { .. } | Type::Other(_) => batch.push(column, Value::Text(bytes)),
        Type::Binary { .. } => batch.push(column, Value::Binary(bytes)),
        Type::Boolean if matches!(bytes, [0 | 1]) => batch.push(column, Value::Boolean(bytes[0] == 1)),
        Type::Integer { .. } => batch.push(column, Value::Integer(integer()?)),
        Type::Float64 => batch.push(column, Value::Float64(f64::from_bits(integer()? as u64))),
        Type::Decimal { precision: ..=Type::MAX_NARROW_PRECISION, scale } => {
            batch.push(column, Value::Decimal { unscaled: numeric::narrow(bytes)?, scale });
        }
        Type::Decimal { scale, .. } if (1..=MAX_NUMERIC_BYTES).contains(&bytes.len()) => {
            batch.push(column, Value::WideDecimal(wide.print(bytes, scale)));
        }
        Type::Date => batch.push(column, Value::Date(date(integer()?)?)),
        Type::Time { .. } => {
            batch.push(column, Value::Time(integer().filter(|micros| (0..=MICROS_PER_DAY).contains(micros))?));
        }
        Type::TimeTz { .. } => batch.push(column, Value::TimeTz(time_tz(integer()?)?)),
        Type::Timestamp { .. } => batch.push(column, Value::Timestamp(instant()?)),
        Type::TimestampTz { .. } => batch.push(column, Value::TimestampTz(instant()?)),
        Type::Interval { from: IntervalUnit::Year | IntervalUnit::Month, .. } => {
            batch.push(column, Value::Interval(Interval::from_micros(integer()?.try_into().ok()?, 0)));
        }
        Type::Interval { .. } => batch.push(column, Value::Interval(Interval::from_micros(0, integer()?))),
        Type::Uuid => batch.push(column, Value::Uuid(u128::from_be_bytes(bytes.try_into().ok()?))),
        Type::Boolean | Type::Decimal { .. } | Type::Float32 | Type::AnyDecimal => return None,
    }
    Some(())
}

#[inline]
fn date(julian_day: i64) -> Option<i64> {
    match julian_day {
        INFINITY | NEGATIVE_INFINITY => Some(julian_day),
        _ => julian_day.checked_sub(JULIAN_2000).filter(|&days| days > NEGATIVE_INFINITY),
    }
}

/// The high 40 bits are the time in UTC, and the low 24 a day's seconds less the offset.
#[inline]
fn time_tz(packed: i64) -> Option<TimeTz> {
    let offset_seconds = 86_400 - (packed & 0xff_ffff) as i32;
    let micros = ((packed >> 24) + i64::from(offset_seconds) * 1_000_000).rem_euclid(MICROS_PER_DAY);
    (offset_seconds.abs() < 86_400).then_some(TimeTz { micros, offset_seconds })
}
