//! The lines of an nzlog that say why a row was rejected.

use bulkwire_transport::sanitize;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{digit1, space0, u64 as number, usize as index};
use nom::combinator::{opt, rest};
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

/// A diagnostic quotes the value, which may be 64,000 bytes.
const MAX_SHOWN_BYTES: usize = 300;

pub(super) struct BadRecord {
    /// Its place among the rejected rows, from 1.
    pub(super) number: u64,
    /// The field at fault, from 1.
    pub(super) field: Option<usize>,
    /// What is wrong, with the text that was read up to there, safe to print.
    pub(super) diagnostic: String,
}

impl BadRecord {
    /// `None` for headings, options and counts.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        bad_record(line.trim_ascii()).ok().map(|(_, record)| record)
    }
}

/// `1: 10(1) [1, INT4] diagnostic`, where 10 is the row and the number in brackets an offset in it.
fn bad_record(line: &[u8]) -> IResult<&[u8], BadRecord> {
    let place = terminated(number, (tag(":"), space0, digit1, tag("("), digit1, tag(")"), space0));
    let field = delimited(tag("["), index, (tag(","), take_until("]"), tag("]"), space0));
    let record = |(number, field, diagnostic)| BadRecord { number, field, diagnostic: shown(diagnostic) };
    (place, opt(field), rest).map(record).parse(line)
}

fn shown(text: &[u8]) -> String {
    match text.split_at_checked(MAX_SHOWN_BYTES) {
        Some((start, [_, ..])) => sanitize(start) + "...",
        _ => sanitize(text),
    }
}
