//! Binary result rows into batches.

use bulkwire_core::calendar::MICROS_PER_DAY;
use bulkwire_core::{
    Batch, Column, Cursor, Decode, DecodeError, INFINITY, Interval, NEGATIVE_INFINITY, TimeTz, Type, Value,
};
use bulkwire_transport::message::{HEADER_BYTES, peek_frame, split_data_row};
use bulkwire_transport::{ProtocolError, sanitize};

use crate::numeric::Numeric;
use crate::protocol::{MAX_ROW_BYTES, max_body_bytes};
use crate::sql::LIMITS;

/// From version 17 on, these two are `infinity` and `-infinity`, which no batch can hold.
const INFINITE_INTERVALS: [Interval; 2] = [
    Interval { months: i32::MAX, days: i32::MAX, micros: i64::MAX },
    Interval { months: i32::MIN, days: i32::MIN, micros: i64::MIN },
];

/// Turns [`RowChunk`](crate::RowChunk)s into batches, exactly, with no allocation for a row or a cell.
/// A [`Type::Other`] comes as the server's text for it.
#[derive(Debug, Clone)]
pub struct RowDecoder {
    columns: Vec<Column>,
    digits: Vec<u8>,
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

impl RowDecoder {
    /// A decoder for rows of these columns.
    pub fn new(columns: &[Column]) -> Self {
        Self { columns: columns.to_vec(), digits: Vec::new() }
    }

    /// Adds the row that `input` starts with. Returns its size there, and the size of the decimals printed for it.
    #[inline]
    fn push_row(&mut self, input: &[u8], batch: &mut Batch) -> Result<(usize, usize), RowFault> {
        let Some((b'd' | b'D', body)) = peek_frame(input, max_body_bytes)? else {
            return Err(ProtocolError::new("expected a whole row").into());
        };
        let mut printed_bytes = 0;
        split_data_row(body, self.columns.len(), |column, bytes| {
            let value =
                bytes.map_or(Some(Value::Null), |bytes| value(&self.columns[column].ty, bytes, &mut self.digits));
            if let Some(Value::WideDecimal(text)) = value {
                printed_bytes += text.len();
            }
            value
                .filter(|_| printed_bytes <= MAX_ROW_BYTES)
                .map(|value| batch.push(column, value))
                .ok_or(RowFault::Value(column))
        })?;
        Ok((HEADER_BYTES + body.len(), printed_bytes))
    }

    #[cold]
    fn explain(&self, fault: RowFault) -> String {
        match fault {
            RowFault::Framing(fault) => fault.to_string(),
            RowFault::Value(column) => {
                let Column { name, ty, .. } = &self.columns[column];
                let name = sanitize(name.as_bytes());
                format!("column \"{name}\": the server sent a value that cannot be read as {ty}; cast it to text")
            }
        }
    }
}

impl Decode for RowDecoder {
    fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        batch.reset(self.columns.iter().map(|column| &column.ty));
        let mut batch_bytes = 0;
        while !input.bytes.is_empty() && batch_bytes < Batch::TARGET_BYTES {
            let pushed = self.push_row(input.bytes, batch);
            let (size, printed) =
                pushed.map_err(|fault| DecodeError { line: input.line, reason: self.explain(fault) })?;
            batch.end_row(input.line);
            // Ten bytes of NUMERIC can stand for 131,072 digits, so those count toward the batch's size.
            batch_bytes += size + printed;
            (input.bytes, input.line) = (&input.bytes[size..], input.line + 1);
        }
        Ok(())
    }
}

#[inline(always)]
fn value<'a>(ty: &Type, bytes: &'a [u8], digits: &'a mut Vec<u8>) -> Option<Value<'a>> {
    let int32 = |bytes: &[u8]| bytes.try_into().ok().map(i32::from_be_bytes);
    let int64 = |bytes: &[u8]| bytes.try_into().ok().map(i64::from_be_bytes);
    let time = |bytes: &[u8]| int64(bytes).filter(|micros| (0..=MICROS_PER_DAY).contains(micros));
    Some(match *ty {
        Type::Boolean => Value::Boolean(u8::from_be_bytes(bytes.try_into().ok()?) != 0),
        Type::Integer { bits: ..=16 } => Value::Integer(i16::from_be_bytes(bytes.try_into().ok()?).into()),
        Type::Integer { bits: 32 } => Value::Integer(int32(bytes)?.into()),
        Type::Integer { .. } => Value::Integer(int64(bytes)?),
        Type::Float32 => Value::Float32(f32::from_be_bytes(bytes.try_into().ok()?)),
        Type::Float64 => Value::Float64(f64::from_be_bytes(bytes.try_into().ok()?)),
        Type::Decimal { precision: ..=Type::MAX_NARROW_PRECISION, scale } => Numeric::parse(bytes)?.to_scaled(scale)?,
        Type::Decimal { .. } | Type::AnyDecimal => Numeric::parse(bytes)?.to_text(digits)?,
        Type::Text { .. } | Type::Other(_) => Value::Text(bytes),
        Type::Binary { .. } => Value::Binary(bytes),
        Type::Date => Value::Date(match int32(bytes)? {
            i32::MAX => INFINITY,
            i32::MIN => NEGATIVE_INFINITY,
            days => days.into(),
        }),
        Type::Time { .. } => Value::Time(time(bytes)?),
        Type::TimeTz { .. } => {
            let (micros, west) = bytes.split_at_checked(8)?;
            let west = int32(west).filter(|west| west.unsigned_abs() <= LIMITS.max_offset_seconds.unsigned_abs())?;
            Value::TimeTz(TimeTz { micros: time(micros)?, offset_seconds: -west })
        }
        Type::Timestamp { .. } => Value::Timestamp(int64(bytes)?.max(NEGATIVE_INFINITY)),
        Type::TimestampTz { .. } => Value::TimestampTz(int64(bytes)?.max(NEGATIVE_INFINITY)),
        Type::Interval { .. } => {
            let (micros, days, months) = (bytes.get(..8)?, bytes.get(8..12)?, bytes.get(12..)?);
            let interval = Interval { months: int32(months)?, days: int32(days)?, micros: int64(micros)? };
            (!INFINITE_INTERVALS.contains(&interval)).then_some(Value::Interval(interval))?
        }
        Type::Uuid => Value::Uuid(u128::from_be_bytes(bytes.try_into().ok()?)),
    })
}
