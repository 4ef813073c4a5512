//! Pairing the rows of an nzbad with the reasons of an nzlog.

use std::io::{self, BufRead, Read};

use super::nzlog::BadRecord;
use crate::external::{DELIMITER, MAX_ROW_TEXT_BYTES, escapes_next};

/// A row that the server would not load.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reject {
    /// The number that led the row: its line in the source. `None` if it has none.
    pub line: Option<u64>,
    /// The row as it was sent, with that number and its escapes, without the final line feed.
    pub data: Vec<u8>,
    /// The index, among the plan's columns, of the one at fault, if the server said.
    pub column: Option<usize>,
    /// The server's reason, safe to print, if one could be matched to the row.
    pub reason: Option<String>,
}

/// Reads rejects one at a time from a load's two files, in bounded memory.
///
/// The line comes from the row itself. The nzlog's own row numbers are not used, since nobody has confirmed how they
/// count a row that holds a line feed.
#[derive(Debug)]
pub struct RejectReader<B, L> {
    nzbad: B,
    nzlog: L,
    has_line_numbers: bool,
    rows_read: u64,
}

impl<B: BufRead, L: BufRead> RejectReader<B, L> {
    /// A reader of the two files. `has_line_numbers` is [the plan's](crate::LoadPlan::has_line_numbers).
    pub fn new(nzbad: B, nzlog: L, has_line_numbers: bool) -> Self {
        Self { nzbad, nzlog, has_line_numbers, rows_read: 0 }
    }

    fn next_reject(&mut self) -> io::Result<Option<Reject>> {
        let Some(data) = self.next_row()? else { return Ok(None) };
        self.rows_read += 1;
        let record = self.next_record()?;
        let first_field = data.split(|byte| *byte == DELIMITER).next().filter(|_| self.has_line_numbers);
        let first_column = 1 + usize::from(self.has_line_numbers);
        Ok(Some(Reject {
            line: first_field.and_then(|field| str::from_utf8(field).ok()?.parse().ok()),
            column: record.as_ref().and_then(|record| record.field?.checked_sub(first_column)),
            reason: record.map(|record| record.diagnostic),
            data,
        }))
    }

    fn next_row(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut row = Vec::new();
        while read_line(&mut self.nzbad, &mut row)? {
            if row.strip_suffix(b"\n").is_some_and(|text| !escapes_next(text)) {
                row.pop();
                return Ok(Some(row));
            }
        }
        if row.len() >= MAX_ROW_TEXT_BYTES {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the nzbad holds a row longer than any that loads"));
        }
        Ok((!row.is_empty()).then_some(row))
    }

    /// The reason that is numbered for the row just read. The log quotes data, line feeds and all, so a line that looks
    /// like a reason under any other number is passed over.
    fn next_record(&mut self) -> io::Result<Option<BadRecord>> {
        let mut line = Vec::new();
        while read_line(&mut self.nzlog, &mut line)? {
            match BadRecord::parse(&line) {
                Some(record) if record.number == self.rows_read => return Ok(Some(record)),
                _ => line.clear(),
            }
        }
        Ok(None)
    }
}

/// Appends up to the next LF, or until `out` is full. Returns whether there was anything.
fn read_line(file: &mut impl BufRead, out: &mut Vec<u8>) -> io::Result<bool> {
    Ok(file.take((MAX_ROW_TEXT_BYTES - out.len()) as u64).read_until(b'\n', out)? > 0)
}

impl<B: BufRead, L: BufRead> Iterator for RejectReader<B, L> {
    type Item = io::Result<Reject>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_reject().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_gets_its_line_and_its_own_reason() {
        let nzbad = b"7|a\\\nb|x\n9|c\\\\\n12|d";
        let nzlog = b"Found bad records\n\
            1: 2(7) [3, INT4] expected digit, \"\n\
            9: 1(1) [2, INT4] from the data\"[x]\n\
            2: 5(4) [2, NUMERIC(4,1)] too many digits, \"c\"[\\]\n";
        let rejects: Vec<_> = RejectReader::new(&nzbad[..], &nzlog[..], true).map(Result::unwrap).collect();
        let seen: Vec<_> = rejects.iter().map(|it| (it.line, &it.data[..], it.column, it.reason.as_deref())).collect();
        assert_eq!(
            seen,
            [
                (Some(7), &b"7|a\\\nb|x"[..], Some(1), Some("expected digit, \"")),
                (Some(9), b"9|c\\\\", Some(0), Some("too many digits, \"c\"[\\]")),
                (Some(12), b"12|d", None, None),
            ]
        );
    }

    #[test]
    fn a_first_value_is_no_line_where_rows_have_none() {
        let reject = RejectReader::new(&b"7|x\n"[..], &b"1: 1(2) [2, INT4] no\n"[..], false).next().unwrap().unwrap();
        assert_eq!((reject.line, reject.column), (None, Some(1)));
    }

    #[test]
    fn a_row_without_end_is_an_error() {
        let mut rejects = RejectReader::new(io::BufReader::new(io::repeat(b'a')), io::empty(), true);
        assert_eq!(rejects.next().unwrap().unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
