//! Hive's text and SequenceFiles as a target, with the statements that declare their table.

use bulkwire_core::{Column, Encode};
use bulkwire_staging::format::hive::{self, Storage, Table};
use bulkwire_staging::format::sequence;
use bulkwire_staging::manifest::Description;
use bulkwire_staging::{Compression, Place};

use super::format::{Format, RowCodec};
use crate::error::Result;
use crate::{Error, FileFormat, FileTarget};

/// Holds a folder's statements. Hive passes over names that start with an underscore.
pub(super) const SCRIPT: &str = "_hive.sql";

pub(super) fn check(target: &FileTarget) -> Result<()> {
    match (target.format, target.compression) {
        (_, None | Some(Compression::Gzip)) => Ok(()),
        _ => Err(Error::usage("files for Hive can be compressed with gzip only, since zstd needs a native library")),
    }
}

pub(super) fn plan(target: &FileTarget, columns: Vec<Column>) -> Result<Format> {
    let place = Place::parse(&target.path)?.absolute();
    let statement = table(target, &columns, &place)?.create(&location(&place));
    let mut format = if target.format == FileFormat::Hive {
        let encoder = || Box::new(hive::Encoder::default()) as Box<dyn Encode>;
        Format::new(target, columns, "txt", RowCodec { header: Vec::new(), encoder })
    } else {
        let level = target.compression.map(|format| target.level.unwrap_or(format.levels().1));
        let first = sequence::Encoder::new(rand::random::<u128>().to_le_bytes(), level);
        let codec = RowCodec { header: first.header(), encoder: move || Box::new(first.clone()) as Box<dyn Encode> };
        Format::new(target, columns, "seq", codec).compressed_inside()
    };
    format.description.statements.push(statement);
    Ok(Format { limits: hive::LIMITS, ..format })
}

/// It is named as the user says, or else after its folder or file.
fn table(target: &FileTarget, columns: &[Column], place: &Place) -> Result<Table> {
    let named = target.table.as_ref().or(target.definition.as_ref().map(|definition| &definition.name));
    let name = named.map(|name| name.table.text.as_str()).or(place.name()).unwrap_or("target");
    Ok(Table::new(name, columns, storage(target.format).unwrap_or(Storage::Text))?)
}

/// `None` unless it is one of Hive's formats.
pub(super) fn storage(format: FileFormat) -> Option<Storage> {
    match format {
        FileFormat::Hive => Some(Storage::Text),
        FileFormat::Sequence => Some(Storage::Sequence),
        _ => None,
    }
}

/// The folder that holds the files, as Hadoop spells it.
pub(super) fn location(place: &Place) -> String {
    let folder = if place.is_folder() { Some(place.clone()) } else { place.parent() };
    match folder.filter(|_| !place.is_stdio()).map(|folder| folder.to_string()) {
        Some(url) if url.starts_with("s3://") => url.replacen("s3", "s3a", 1),
        Some(url) if place.is_remote() => url,
        Some(path) => format!("file://{path}"),
        None => "FOLDER".into(),
    }
}

/// What [`SCRIPT`] is to hold, if the files are for Hive.
pub(super) fn script(description: &Description) -> Option<String> {
    let is_for_hive = [FileFormat::Hive, FileFormat::Sequence].iter().any(|format| format.name() == description.format);
    is_for_hive.then(|| description.statements.iter().map(|statement| format!("{statement};\n")).collect())
}
