//! Rows in Vertica's NATIVE format, read back.

use bulkwire_core::csv::Cut;
use bulkwire_core::{Batch, Column, Cursor, Decode, DecodeError, Type, Value};

use super::native::{self, Layout};
use crate::decode::{JULIAN_2000, push_value};
use crate::numeric::Wide;

/// Reads what a [`CopyPlan`](crate::CopyPlan)'s encoder wrote as NATIVE for the same columns.
///
/// UUIDs and year-month intervals come back as the text that they were written as.
#[derive(Debug, Clone)]
pub struct NativeDecoder {
    layouts: Vec<Layout>,
    types: Vec<Type>,
    wide: Wide,
    /// A number in the byte order of a result.
    reordered: Vec<u8>,
}

fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    usize::try_from(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)).ok()
}

impl NativeDecoder {
    /// A decoder for rows of these columns, whose types are Vertica's own.
    pub fn new(columns: &[Column]) -> Self {
        let layouts: Vec<_> = columns.iter().map(|column| Layout::of(&column.ty)).collect();
        let decoded = |(column, layout): (&Column, &Layout)| match layout {
            Layout::Printed => Type::TEXT,
            _ => column.ty.clone(),
        };
        let types = columns.iter().zip(&layouts).map(decoded).collect();
        Self { layouts, types, wide: Wide::default(), reordered: Vec::new() }
    }

    /// What such data starts with, before its first row.
    pub fn header(&self) -> Vec<u8> {
        native::header(&self.layouts)
    }

    /// The whole rows that `bytes` start with. Each counts as a line.
    pub fn cut(&self, bytes: &[u8]) -> Cut {
        let (mut rest, mut cut) = (bytes, Cut::default());
        while self.take_row(&mut rest).is_some() {
            cut = Cut { bytes: bytes.len() - rest.len(), lines: cut.lines + 1 };
        }
        cut
    }

    /// A row's bits for NULL, and its values.
    fn take_row<'a>(&self, bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let length = take_length(bytes)?;
        Some((bytes.split_off(..self.layouts.len().div_ceil(8))?, bytes.split_off(..length)?))
    }

    fn push_row(&mut self, input: &mut &[u8], batch: &mut Batch) -> Option<()> {
        let (nulls, mut values) = self.take_row(input)?;
        for (column, (layout, ty)) in self.layouts.iter().zip(&self.types).enumerate() {
            if nulls[column / 8] & (0x80 >> (column % 8)) != 0 {
                batch.push(column, Value::Null);
                continue;
            }
            let length = if let Layout::Fixed(bytes) = layout { *bytes as usize } else { take_length(&mut values)? };
            let mut bytes = values.split_off(..length)?;
            if !matches!(ty, Type::Text { .. } | Type::Binary { .. }) {
                self.reordered.clear();
                match ty {
                    Type::Date => {
                        let days = i64::from_le_bytes(bytes.try_into().ok()?);
                        self.reordered.extend(days.checked_add(JULIAN_2000)?.to_be_bytes());
                    }
                    _ => self.reordered.extend(bytes.chunks(8).flat_map(|word| word.iter().rev())),
                }
                bytes = &self.reordered;
            }
            push_value(batch, column, ty, bytes, &mut self.wide)?;
        }
        values.is_empty().then_some(())
    }
}

impl Decode for NativeDecoder {
    fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        batch.reset(&self.types);
        let stop_at = input.bytes.len().saturating_sub(Batch::TARGET_BYTES);
        while input.bytes.len() > stop_at {
            let damaged = DecodeError { line: input.line, reason: String::new() };
            self.push_row(&mut input.bytes, batch)
                .ok_or_else(|| DecodeError { reason: "the row is cut off or damaged".into(), ..damaged })?;
            batch.end_row(input.line);
            input.line += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use bulkwire_core::{Checker, Encode, Limits};

    use super::*;
    use crate::sql;

    #[test]
    fn no_damage_to_a_row_causes_a_panic() {
        let values =
            [("NUMERIC(70,1)", "-1e60"), ("DATE", "1999-01-08"), ("VARCHAR(9)", "é"), ("TIMETZ", "15:12:34-05")];
        let columns = values.map(|(name, _)| Column::new("c", sql::parse_type(name).unwrap()));
        let (mut batch, mut row, mut decoder) = (Batch::default(), Vec::new(), NativeDecoder::new(&columns));
        batch.reset(&[const { Type::TEXT }; 4]);
        batch.push_row(1, &values.map(|(_, text)| Value::Text(text.as_bytes())));
        let mut checker = Checker::new(&columns, Limits::NONE);
        native::NativeEncoder::new(decoder.layouts.clone()).encode(&checker.check(&mut batch), &mut row);
        assert_eq!(decoder.cut(&row), Cut { bytes: row.len(), lines: 1 });

        for at in 1..row.len() {
            assert_eq!(decoder.cut(&row[..at]), Cut::default());
            assert!(decoder.decode(&mut Cursor::new(&row[..at], 1), &mut batch).is_err());
            for byte in [0, 0x7f, 0x80, 0xff] {
                let mut damaged = row.clone();
                damaged[at] = byte;
                if decoder.decode(&mut Cursor::new(&damaged, 1), &mut batch).is_ok() {
                    assert_eq!(checker.check(&mut batch).count(), 1);
                }
            }
        }
    }
}
