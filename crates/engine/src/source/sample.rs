//! The start of a file, from which its delimiter and header are found.

use bulkwire_core::Cursor;
use bulkwire_core::csv::{Dialect, Record};
use bulkwire_staging::{MAX_RECORD_BYTES, TextReader};

use crate::error::Result;
use crate::{Error, FileSource};

/// Where a line starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub(super) offset: usize,
    pub(super) line: u64,
}

pub(super) struct Sample {
    pub(super) text: Vec<u8>,
    is_whole: bool,
    /// After the lines that the user skips, and any `sep=` line.
    pub(super) start: Position,
    /// One for each delimiter that the file may have.
    pub(super) dialects: Vec<Dialect>,
}

impl Sample {
    pub(super) fn read(reader: &mut TextReader, source: &FileSource) -> Result<Sample> {
        const ENOUGH_FOR_TWO_RECORDS_BYTES: usize = 4 << 20;
        let mut bytes = 32 * 1024;
        loop {
            let (text, is_whole) = reader.peek(bytes)?;
            let sample = Sample::of(text.to_vec(), is_whole, source);
            let records = sample.dialects.iter().map(|dialect| sample.records(dialect, sample.start).take(2).count());
            let has_enough =
                if bytes < ENOUGH_FOR_TWO_RECORDS_BYTES { records.min() == Some(2) } else { records.max() > Some(0) };
            if is_whole || has_enough || bytes >= MAX_RECORD_BYTES {
                return Ok(sample);
            }
            bytes = (8 * bytes).min(MAX_RECORD_BYTES);
        }
    }

    fn of(text: Vec<u8>, is_whole: bool, source: &FileSource) -> Sample {
        let mut sample = Sample { text, is_whole, start: Position { offset: 0, line: 1 }, dialects: Vec::new() };
        let end = Position { offset: sample.text.len(), line: 1 + source.skip as u64 };
        let after_skipped = sample.lines().nth(source.skip);
        sample.start = after_skipped.unwrap_or(end);

        let mut delimiter = source.format.delimiter;
        let first =
            sample.text[sample.start.offset..].strip_prefix(b"\"").unwrap_or(&sample.text[sample.start.offset..]);
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named @ ..0x80, b'"' | b'\r' | b'\n', ..] = *first {
            delimiter = delimiter.or(Some(named));
            let next = sample.lines().nth(1);
            sample.start = next.unwrap_or(end);
        }
        let (quote, escape) = (source.format.quote, source.format.escape);
        let delimiters = delimiter.map_or(b",\t;|".to_vec(), |delimiter| vec![delimiter]);
        let usable = delimiters.into_iter().filter(|delimiter| ![quote, escape].contains(&Some(*delimiter)));
        sample.dialects = usable.map(|delimiter| Dialect { delimiter, quote, escape, ..Dialect::default() }).collect();
        sample
    }

    /// Where each line starts, from `start` on. Quotes do not count, since a title may have one that never closes.
    pub(super) fn lines(&self) -> impl Iterator<Item = Position> + use<'_> {
        std::iter::successors(Some(self.start), |at| {
            let rest = &self.text[at.offset..];
            let end = memchr::memchr2(b'\n', b'\r', rest)?;
            let offset = at.offset + end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 };
            Some(Position { offset, line: at.line + 1 })
        })
    }

    /// The first line that holds more than white space and delimiters.
    pub(super) fn first_filled_line(&self) -> Option<Position> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || self.dialects.iter().any(|d| d.delimiter == *byte);
        let filled = self.start.offset + self.text[self.start.offset..].iter().position(|byte| !is_filler(byte))?;
        self.lines().take_while(|line| line.offset <= filled).last()
    }

    /// The whole records from a line on, up to the first that cannot be read.
    pub(super) fn records(&self, dialect: &Dialect, from: Position) -> impl Iterator<Item = Record<'_>> + use<'_> {
        let text = &self.text[from.offset..];
        let mut left = text.len();
        dialect.records(Cursor::new(text, from.line)).map_while(Result::ok).take_while(move |record| {
            left -= record.raw.len();
            self.is_whole || left > 0
        })
    }

    /// The first few records from a line on that hold a value.
    pub(super) fn filled_records(&self, dialect: &Dialect, from: Position) -> Vec<Record<'_>> {
        self.records(dialect, from).filter(|record| filled_fields(record) > 0).take(50).collect()
    }

    /// Where the line after a record starts.
    pub(super) fn after(&self, record: &Record<'_>, at: Position) -> Position {
        let content = record.raw.trim_ascii_end();
        let line = at.line + 1 + memchr::memchr_iter(b'\n', content).count() as u64;
        Position { offset: at.offset + record.raw.len(), line }
    }

    /// Why a file that is not blank has no first record.
    pub(super) fn unreadable(&self) -> Error {
        let mut records = self.dialects[0].records(Cursor::new(&self.text[self.start.offset..], self.start.line));
        match records.find_map(Result::err) {
            Some(error) if self.is_whole => Error::data(format!("line {}: {error}", error.line)),
            _ => {
                Error::data(format!("the first record is over {} MiB; a quote may be missing", MAX_RECORD_BYTES >> 20))
            }
        }
    }
}

pub(super) fn filled_fields(record: &Record<'_>) -> usize {
    record.fields.iter().filter(|field| !field.trim_ascii().is_empty()).count()
}

/// The names in a header, after `--map`, without the empty ones at its end. Other empty ones go by their position.
pub(super) fn header_names(record: &Record<'_>, source: &FileSource) -> Vec<String> {
    let named = record.fields.iter().rposition(|field| !field.trim_ascii().is_empty()).map_or(0, |last| last + 1);
    let name = |(field, position): (&Vec<u8>, usize)| {
        let text = String::from_utf8_lossy(field);
        let name = Some(text.trim()).filter(|name| !name.is_empty()).map_or(format!("column{position}"), str::to_owned);
        source.column_for(&name).to_owned()
    };
    record.fields[..named].iter().zip(1..).map(name).collect()
}
