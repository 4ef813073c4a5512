//! The lines of an nzlog that say something about rows.
//!
//! ```
//! use bulkwire_netezza::nzlog::Entry;
//!
//! let Some(Entry::BadRecord(record)) = Entry::parse(b"1: 10(1) [2, INT4] expected digit, \"\"[x]\n") else { panic!() };
//! assert_eq!((record.row, record.field, record.declaration.as_str()), (10, Some(2), "INT4"));
//! assert_eq!(Entry::parse(b"  number of records loaded:    24\n"), Some(Entry::RecordsLoaded(24)));
//! ```

use bulkwire_transport::sanitize;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{space0, u64 as number, usize as index};
use nom::combinator::{opt, rest, value};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

/// A diagnostic quotes the value, which may be 64,000 bytes.
const MAX_SHOWN_BYTES: usize = 300;

/// One line of an nzlog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    /// A load begins. A log may hold several, and any of them may stop half-way.
    Started,
    /// A row was rejected.
    BadRecord(BadRecord),
    /// How many rows the server read.
    RecordsRead(u64),
    /// How many bytes, line ends included.
    BytesRead(u64),
    /// How many rows it rejected.
    BadRecords(u64),
    /// How many it loaded: none if the load failed.
    RecordsLoaded(u64),
}

/// Why the server rejected a row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadRecord {
    /// Its place among the rejected rows, from 1.
    pub number: u64,
    /// Its place in the input, from 1.
    pub row: u64,
    /// The offset in the row of the last byte that was examined, from 0.
    pub offset: u64,
    /// The field at fault, from 1.
    pub field: Option<usize>,
    /// That field's type, safe to print; empty if there is no field.
    pub declaration: String,
    /// What is wrong, with the text that was read up to there, safe to print.
    pub diagnostic: String,
}

impl Entry {
    /// Reads one line. `None` for headings, options and whatever else says nothing about rows.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let count = |label: &'static str| preceded((tag("number of "), tag(label), space0), number);
        let mut entry = alt((
            value(Self::Started, tag("Load started at")),
            bad_record.map(Self::BadRecord),
            count("records read:").map(Self::RecordsRead),
            count("bytes read:").map(Self::BytesRead),
            count("bad records:").map(Self::BadRecords),
            count("records loaded:").map(Self::RecordsLoaded),
        ));
        entry.parse(line.trim_ascii()).ok().map(|(_, entry)| entry)
    }
}

/// `1: 10(1) [1, INT4] diagnostic`.
fn bad_record(line: &[u8]) -> IResult<&[u8], BadRecord> {
    let field = delimited(tag("["), (terminated(index, (tag(","), space0)), take_until("]")), (tag("]"), space0));
    let place = (terminated(number, (tag(":"), space0)), number, delimited(tag("("), number, (tag(")"), space0)));
    let record = |((number, row, offset), field, diagnostic): (_, Option<(usize, &[u8])>, _)| BadRecord {
        number,
        row,
        offset,
        field: field.map(|(index, _)| index),
        declaration: field.map(|(_, declaration)| shown(declaration)).unwrap_or_default(),
        diagnostic: shown(diagnostic),
    };
    (place, opt(field), rest).map(record).parse(line)
}

fn shown(text: &[u8]) -> String {
    match text.split_at_checked(MAX_SHOWN_BYTES) {
        Some((start, [_, ..])) => sanitize(start) + "...",
        _ => sanitize(text),
    }
}
