//! Files that hold just what a load would send to Vertica or Netezza.

use bulkwire_core::{Column, Encode, Identifier, Limits, TableName, Type};
use bulkwire_netezza::{self as netezza, LoadOptions, LoadPlan, Site};
use bulkwire_staging::manifest::{Description, Syntax};
use bulkwire_staging::{Compression, Members};
use bulkwire_transport::Product;
use bulkwire_vertica::{self as vertica, CopyOptions, CopyPlan, WireCompression, WireDialect, WireFormat};

use super::format::{Format, RowCodec};
use crate::error::Result;
use crate::{Error, FileFormat, FileTarget, TableTarget};

pub(super) fn check(target: &FileTarget) -> Result<()> {
    match (target.format, target.compression) {
        (_, None) | (FileFormat::Vertica | FileFormat::VerticaNative, Some(Compression::Gzip)) => Ok(()),
        (FileFormat::Netezza, Some(_)) => Err(Error::usage("Netezza's external tables cannot read compressed text")),
        (_, Some(_)) => Err(Error::usage("files for Vertica can be compressed with gzip only")),
    }
}

pub(super) fn vertica(target: &FileTarget, columns: Vec<Column>) -> Result<Format> {
    let columns = with_types(columns, target, vertica::sql::nearest_type)?;
    let is_native = target.format == FileFormat::VerticaNative;
    let options = CopyOptions {
        format: if is_native { WireFormat::Native } else { WireFormat::Text },
        compression: target.compression.map_or(WireCompression::None, |_| WireCompression::Gzip),
        // Whoever runs the statement is not counting rejects.
        attributes: "ABORT ON ERROR".parse().map_err(Error::data)?,
        ..CopyOptions::default()
    };
    let plan = CopyPlan::new(&table(target), &columns, &options).map_err(Error::data)?;
    let (statement, header) = (plan.statement().to_owned(), plan.header());
    let codec = RowCodec { header, encoder: move || plan.encoder() };
    let mut format = Format::new(target, columns, if is_native { "bin" } else { "txt" }, codec);
    if is_native {
        format.squeeze.iter_mut().for_each(|squeeze| squeeze.members = Members::One);
    } else {
        format = format.with_dialect(vertica_syntax(options.dialect));
    }
    Ok(for_database(format, vertica::sql::LIMITS, statement))
}

pub(super) fn netezza(target: &FileTarget, mut columns: Vec<Column>) -> Result<Format> {
    let site = Site::default();
    let mut types: Vec<_> = columns.iter().map(|column| column.ty.clone()).collect();
    netezza::sql::share_a_row(&mut types, site);
    columns.iter_mut().zip(types).for_each(|(column, ty)| column.ty = ty);
    let columns = with_types(columns, target, |ty| netezza::sql::nearest_type(ty, site))?;

    // The statement quotes every name, so bare ones are spelled as the server stores them.
    let fold = |name: &str| netezza::sql::Case::Upper.fold(name);
    let stored = |column: &Column| {
        let mut defined = target.definition.iter().flat_map(|table| &table.columns).map(|column| column.name.clone());
        let name = defined.find(|name| name.text == column.name).unwrap_or_else(|| Identifier::bare(&column.name));
        Column { name: name.folded(fold).text, ..column.clone() }
    };
    let (table, stored): (_, Vec<_>) = (table(target).folded(fold), columns.iter().map(stored).collect());
    let plan = LoadPlan::new(&table, &stored, &LoadOptions::default(), site).map_err(Error::data)?;
    let syntax = netezza_syntax(&plan);
    let statement = plan.statement().to_owned();
    let codec = RowCodec { header: Vec::new(), encoder: move || Box::new(plan.encoder()) as Box<dyn Encode> };
    let format = Format::new(target, columns, "txt", codec).with_dialect(syntax);
    Ok(for_database(format, netezza::sql::LIMITS, statement))
}

fn vertica_syntax(WireDialect { delimiter, escape, quote, null }: WireDialect) -> Syntax {
    let (delimiter, quote, escape) = (delimiter.into(), Some(quote.into()), Some(escape.into()));
    Syntax { delimiter, quote, escape, null, header: false, line_numbers: true }
}

fn netezza_syntax(plan: &LoadPlan) -> Syntax {
    Syntax {
        delimiter: netezza::DELIMITER.into(),
        quote: None,
        escape: Some(netezza::ESCAPE.into()),
        null: String::from_utf8_lossy(netezza::NULL).into_owned(),
        header: false,
        line_numbers: plan.has_line_numbers(),
    }
}

/// What a manifest says of the rows that a load sends, before any compression.
pub(crate) fn describe_load(target: &TableTarget, columns: &[Column], statement: &str) -> Description {
    let (product, copy) = (target.database.driver.settings().product, target.wire.vertica.clone().unwrap_or_default());
    let (format, dialect) = match product {
        Product::Vertica if copy.format == WireFormat::Native => (FileFormat::VerticaNative.name(), None),
        Product::Vertica => (FileFormat::Vertica.name(), Some(vertica_syntax(copy.dialect))),
        Product::Netezza => {
            let plan = LoadPlan::new(&target.table, columns, &LoadOptions::default(), Site::default());
            (FileFormat::Netezza.name(), plan.ok().as_ref().map(netezza_syntax))
        }
        Product::Postgres => (product.scheme(), None),
    };
    let (columns, statements) = (columns.to_vec(), vec![statement.to_owned()]);
    Description { format: format.into(), compression: None, dialect, columns, untyped: false, statements }
}

fn for_database(mut format: Format, limits: Limits, statement: String) -> Format {
    format.description.statements.push(statement);
    Format { checked: format.description.columns.clone(), limits, ..format }
}

fn table(target: &FileTarget) -> TableName {
    let defined = || Some(target.definition.as_ref()?.name.clone());
    let unnamed = || TableName { database: None, schema: None, table: Identifier::bare("target") };
    target.table.clone().or_else(defined).unwrap_or_else(unnamed)
}

fn with_types(
    columns: Vec<Column>,
    target: &FileTarget,
    nearest: impl Fn(&Type) -> Option<Type>,
) -> Result<Vec<Column>> {
    let stored = |column: Column| match nearest(&column.ty) {
        Some(ty) => Ok(Column { ty, ..column }),
        None => {
            let (name, ty, format) = (column.name, column.ty, target.format.name());
            Err(Error::data(format!("column {name:?} is {ty}, which the {format} format has no type for"))
                .with_hint("give it another with --ddl; a value that does not fit is then rejected"))
        }
    };
    columns.into_iter().map(stored).collect()
}
