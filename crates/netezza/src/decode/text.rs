//! Text rows: a bitmap of the values that are present, then each of them after a length that counts itself.

use bulkwire_core::{Batch, Charset, Checker, Column, Cursor, DecodeError, Length, Limits, Type, Value};
use bulkwire_transport::sanitize;
use bytes::Buf;

use super::fill;
use crate::padding::Padding;
use crate::protocol::RowFormat;

#[derive(Debug)]
pub(super) struct TextRows {
    columns: Vec<Column>,
    parser: Checker,
    unparsed: Batch,
    scratch: Vec<u8>,
}

impl Clone for TextRows {
    fn clone(&self) -> Self {
        Self::new(self.columns.clone())
    }
}

impl TextRows {
    pub(super) fn new(mut columns: Vec<Column>) -> Self {
        // The server has converted every string to the session's UTF-8, so a length in bytes no longer holds.
        for column in &mut columns {
            if let Type::Text { length, charset, .. } = &mut column.ty {
                *charset = Charset::Utf8;
                if let Length::Bytes(count) = *length {
                    *length = Length::Chars(count);
                }
            }
        }
        let unlimited = |column: &Column| match column.ty {
            Type::Text { .. } => Column::new("", Type::TEXT),
            _ => column.clone(),
        };
        let parser = Checker::new(&columns.iter().map(unlimited).collect::<Vec<_>>(), Limits::NONE);
        Self { columns, parser, unparsed: Batch::default(), scratch: Vec::new() }
    }

    pub(super) fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        let Self { columns, parser, unparsed, scratch } = self;
        unparsed.reset(std::iter::repeat_n(&Type::TEXT, columns.len()));
        fill(input, RowFormat::Text, unparsed, |record, unparsed| push_row(record, columns, scratch, unparsed))?;
        batch.reset(columns.iter().map(|column| &column.ty));
        let rows = parser.check(unparsed);
        for row in rows.kept() {
            rows.columns().enumerate().for_each(|(column, cells)| batch.push(column, cells.value(row)));
            batch.end_row(rows.line(row));
        }
        unparsed.rejects().first().map_or(Ok(()), |reject| {
            let name = sanitize(reject.column.map_or("", |column| &columns[column].name).as_bytes());
            let reason = format!("column \"{name}\" cannot be read: {}; cast it to VARCHAR in a query", reject.fault);
            Err(DecodeError { line: reject.line, reason })
        })
    }
}

/// Returns the size of the values with their padding.
fn push_row(mut record: &[u8], columns: &[Column], scratch: &mut Vec<u8>, batch: &mut Batch) -> Option<usize> {
    let (bitmap, mut bytes) = (record.split_off(..columns.len().div_ceil(8))?, 0);
    for (index, column) in columns.iter().enumerate() {
        if bitmap[index / 8] & (0x80 >> (index % 8)) == 0 {
            batch.push(index, Value::Null);
            continue;
        }
        let length = usize::try_from(record.try_get_i32().ok()?).ok()?.checked_sub(4)?;
        let text = record.split_off(..length)?;
        let text = Padding::of(&column.ty).map_or(text, |padding| padding.complete(text, scratch));
        bytes += text.len();
        batch.push(index, Value::Text(text));
    }
    record.is_empty().then_some(bytes)
}
