//! Files that their folder's manifest describes.

use bulkwire_core::csv::{Dialect, Layout, OnlyDelimiters};
use bulkwire_core::{Column, Table, Type};
use bulkwire_staging::Input;
use bulkwire_staging::manifest::{Description, Syntax};

use super::columns::match_names;
use super::head::Head;
use super::sample::Position;
use crate::error::Result;
use crate::text::{check_syntax, header, text_dialect};
use crate::{Error, FileFormat, FileSource, TextFormat};

/// The columns of all the inputs, if manifests give the same for each.
pub(super) fn columns(inputs: &[Input]) -> Option<Vec<Column>> {
    let first = &inputs.first()?.description()?.columns;
    inputs.iter().all(|input| input.description().is_some_and(|own| own.columns == *first)).then(|| first.clone())
}

/// Whether they are more than the text that a file was passed through as.
pub(super) fn are_typed(columns: &[Column]) -> bool {
    columns.iter().any(|column| column.ty != Type::TEXT)
}

/// Where a listed file's fields go, and the header that it starts with. A table without columns gets the file's.
pub(super) fn head(input: &Input, source: &FileSource, table: &mut Table) -> Result<(Head, Vec<u8>)> {
    let Some(Description { dialect: Some(syntax), columns, format, .. }) = input.description().map(|own| &**own) else {
        return Err(Error::data("its format can be written, but not read")
            .with_hint("the folder's manifest has the statement with which its database reads it"));
    };
    let is_csv = format == FileFormat::Csv.name();
    let dialect = Dialect { cr_ends_records: is_csv, ..dialect(syntax)? };
    let written = text_dialect(dialect.delimiter, dialect.quote, dialect.escape, syntax.null.clone());
    let top = if syntax.header { header(&written, columns) } else { Vec::new() };

    let names: Vec<_> = columns.iter().map(|column| source.column_for(&column.name).to_owned()).collect();
    if table.columns.is_empty() {
        table.columns = names.iter().map(|name| Column::new(name, Type::TEXT)).collect();
    }
    let leading = usize::from(syntax.line_numbers);
    let pairs = match_names(&names, table, source.ignore_extra_columns).map_err(|error| {
        error.with_hint(
            "--map FIELD=COLUMN says which column a field fills, and --ignore-extra-columns leaves out the rest",
        )
    })?;
    let pairs = pairs.into_iter().map(|(column, field)| (column, leading + field)).collect();
    let first_row = Position { offset: top.len(), line: 1 + dialect.cut(&top).lines };
    Ok((Head { dialect, pairs, fields: leading + names.len(), trailing_fields: 0, first_row, skipped: 0 }, top))
}

fn dialect(syntax: &Syntax) -> Result<Dialect> {
    let byte = |character: char| u8::try_from(character).unwrap_or(u8::MAX);
    let (delimiter, quote, escape) = (byte(syntax.delimiter), syntax.quote.map(byte), syntax.escape.map(byte));
    let format = TextFormat { delimiter: Some(delimiter), quote, escape, ..TextFormat::default() };
    check_syntax(&format).map_err(|error| error.within("its manifest"))?;
    Ok(Dialect { delimiter, quote, escape, ..Dialect::default() })
}

/// Settles what a file by itself would leave in doubt.
pub(super) fn settle(description: &Description, layout: &mut Layout) {
    layout.only_delimiters = OnlyDelimiters::Row;
    if description.format == FileFormat::Netezza.name() {
        for (field, column) in layout.fields.iter_mut().rev().zip(description.columns.iter().rev()) {
            if let Type::Text { charset, .. } = column.ty {
                field.charset = charset;
            }
        }
    }
}
