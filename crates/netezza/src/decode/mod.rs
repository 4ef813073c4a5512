//! A result's rows into batches.

mod binary;
mod text;

use bulkwire_core::{Batch, Column, Cursor, Decode, DecodeError, Type};
use bulkwire_transport::sanitize;

use crate::protocol::{Field, RecordLayout, RowFormat, peek_row};
use crate::{Error, Site};
use binary::BinaryRows;
use text::TextRows;

/// Turns the [`RowChunk`](crate::RowChunk)s of a [`RowStream`](crate::RowStream) into typed batches, exactly, with no
/// allocation for a row or a cell.
///
/// Binary rows bring CHAR and VARCHAR as they are stored, and text rows bring them as UTF-8: the batch's own types say
/// which. CHAR and NCHAR are always padded to their length.
#[derive(Debug, Clone)]
pub struct RowDecoder(Format);

#[derive(Debug, Clone)]
enum Format {
    Text(Box<TextRows>),
    Binary(BinaryRows),
}

impl RowDecoder {
    /// A decoder for rows of these fields: binary if there is a `layout`, and otherwise text.
    /// Fails, naming the column, for a type that cannot be read.
    pub fn new(fields: &[Field], layout: Option<&RecordLayout>, site: Site) -> Result<Self, Error> {
        let columns: Vec<_> = fields.iter().map(|field| field.column(site)).collect();
        if let Some(column) = columns.iter().find(|column| matches!(column.ty, Type::Other(_))) {
            return Err(unreadable(column));
        }
        Ok(Self(match layout {
            Some(layout) => Format::Binary(BinaryRows::new(fields, &columns, layout, site)?),
            None => Format::Text(Box::new(TextRows::new(columns))),
        }))
    }
}

fn unreadable(column: &Column) -> Error {
    Error::Usage(format!(
        "column \"{}\" is of a type that cannot be read ({}); cast it to VARCHAR in a query",
        sanitize(column.name.as_bytes()),
        column.ty
    ))
}

impl Decode for RowDecoder {
    fn decode(&mut self, input: &mut Cursor<'_>, batch: &mut Batch) -> Result<(), DecodeError> {
        match &mut self.0 {
            Format::Text(rows) => rows.decode(input, batch),
            Format::Binary(rows) => rows.decode(input, batch),
        }
    }
}

/// Gives `push` the record of each of the next rows, about a batch's worth, and ends each row of the batch.
#[inline]
fn fill(
    input: &mut Cursor<'_>,
    format: RowFormat,
    batch: &mut Batch,
    mut push: impl FnMut(&[u8], &mut Batch) -> Option<usize>,
) -> Result<(), DecodeError> {
    let mut bytes = 0;
    while bytes < Batch::TARGET_BYTES && !input.bytes.is_empty() {
        let malformed = || DecodeError { line: input.line, reason: "the server sent a malformed row".into() };
        let row = peek_row(input.bytes).ok().flatten().filter(|row| row.format == format).ok_or_else(malformed)?;
        // Padding counts too, or short rows of wide columns would make a batch of any size.
        bytes += row.message_bytes + push(row.record, batch).ok_or_else(malformed)?;
        batch.end_row(input.line);
        *input = Cursor::new(&input.bytes[row.message_bytes..], input.line + 1);
    }
    Ok(())
}
