//! Turning the server's REJECTED DATA and EXCEPTIONS streams into rejected rows with reasons.
//!
//! The two come as pieces of separate files, in no promised order, and only the rejected data is relied on. Whichever
//! runs ahead waits for the other within a fixed budget; past it, rows go on without their reasons.

use std::collections::{BTreeMap, VecDeque};

use bulkwire_transport::{ProtocolError, sanitize};
use memchr::{memchr2, memmem};

use crate::protocol::MAX_ROW_BYTES;

/// The names in the statement. The server only echoes them, and no file is ever opened by either.
pub(super) const REJECTED_DATA_LABEL: &str = "bulkwire-rejected-data";
pub(super) const EXCEPTIONS_LABEL: &str = "bulkwire-exceptions";

const MAX_WAITING_BYTES: usize = 8 << 20;
/// Charged for each waiting row or reason, besides its text.
const OVERHEAD_BYTES: usize = 64;
const MAX_EXCEPTION_BYTES: usize = 256 << 10;
/// A load that is parsed by several threads may have a pair of files for each, told apart by a suffix.
const MAX_FILE_PAIRS: usize = 1024;
const MAX_SUFFIX_BYTES: usize = 256;

const EXCEPTION_END: &[u8] = b" for the rejected record.\n";

/// A row that the server would not load.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reject {
    /// The number that led the row: its line in the source. `None` if the server returned it without one.
    pub line: Option<u64>,
    /// The row as it was sent, with that number and its escapes, without the final line feed.
    pub data: Vec<u8>,
    /// The server's reason, safe to print, if one could be matched to the row.
    pub reason: Option<String>,
}

/// Reassembles rejects from WriteFile messages, in bounded memory. It does no I/O.
#[derive(Debug)]
pub struct RejectReader {
    escape: u8,
    pairs: BTreeMap<Vec<u8>, FilePair>,
}

impl RejectReader {
    /// Takes the COPY's escape character, which tells a line feed inside a value from the end of a row.
    pub fn new(escape: u8) -> Self {
        Self { escape, pairs: BTreeMap::new() }
    }

    /// Takes one WriteFile, and emits the rejects that it completes. A `name` that is not ours is an error.
    pub fn push(&mut self, name: &[u8], data: &[u8], emit: &mut dyn FnMut(Reject)) -> Result<(), ProtocolError> {
        let rows_suffix = name.strip_prefix(REJECTED_DATA_LABEL.as_bytes());
        let suffix = rows_suffix
            .or_else(|| name.strip_prefix(EXCEPTIONS_LABEL.as_bytes()))
            .filter(|suffix| suffix.len() <= MAX_SUFFIX_BYTES)
            .ok_or_else(|| ProtocolError::new("it sent a file that the statement did not ask for"))?;
        let others = self.pairs.iter().filter(|(key, _)| *key != suffix).map(|(_, pair)| pair);
        let (waiting, partial) = others
            .fold((0, 0), |(waiting, partial), pair| (waiting + pair.waiting_bytes, partial + pair.partial_bytes()));
        let budget = MAX_WAITING_BYTES.saturating_sub(waiting);

        let pair = self.pairs.entry(suffix.to_vec()).or_default();
        if rows_suffix.is_some() {
            pair.push_rows(data, self.escape);
        } else {
            pair.push_exceptions(data, budget);
        }
        pair.release(budget, emit);
        if partial + pair.partial_bytes() > MAX_ROW_BYTES || self.pairs.len() > MAX_FILE_PAIRS {
            return Err(ProtocolError::new("it sent a rejected row over 256 MiB, or too many files of them"));
        }
        Ok(())
    }

    /// Emits every row that still waits for its reason.
    pub fn finish(&mut self, emit: &mut dyn FnMut(Reject)) {
        for mut pair in std::mem::take(&mut self.pairs).into_values() {
            if !pair.partial_row.is_empty() {
                pair.end_row();
            }
            pair.release(0, emit);
        }
    }

    /// Emits the rows that are whole, after a failure that may have cut the last one short.
    pub(super) fn finish_early(&mut self, emit: &mut dyn FnMut(Reject)) {
        self.pairs.values_mut().for_each(|pair| pair.partial_row.clear());
        self.finish(emit);
    }
}

#[derive(Debug, Default)]
struct FilePair {
    partial_row: Vec<u8>,
    after_escape: bool,
    rows: VecDeque<Vec<u8>>,
    rows_released: u64,
    partial_exception: Vec<u8>,
    /// Each with the position, from 1, of its row in the rejected data.
    reasons: VecDeque<(u64, String)>,
    reasons_seen: u64,
    /// The exceptions are not what was expected, and a missing reason is better than another row's.
    gave_up_on_reasons: bool,
    waiting_bytes: usize,
}

impl FilePair {
    fn partial_bytes(&self) -> usize {
        self.partial_row.len() + self.partial_exception.len()
    }

    fn push_rows(&mut self, mut data: &[u8], escape: u8) {
        while !data.is_empty() {
            let skip = usize::from(std::mem::take(&mut self.after_escape));
            let Some(at) = memchr2(escape, b'\n', &data[skip..]).map(|at| at + skip) else { break };
            if data[at] == escape {
                self.partial_row.extend_from_slice(&data[..=at]);
                self.after_escape = true;
            } else {
                self.partial_row.extend_from_slice(&data[..at]);
                self.end_row();
            }
            data = &data[at + 1..];
        }
        self.partial_row.extend_from_slice(data);
    }

    fn end_row(&mut self) {
        self.waiting_bytes += self.partial_row.len() + OVERHEAD_BYTES;
        self.rows.push_back(std::mem::take(&mut self.partial_row));
    }

    fn push_exceptions(&mut self, data: &[u8], budget: usize) {
        let mut text = std::mem::take(&mut self.partial_exception);
        text.extend_from_slice(data);
        let mut start = 0;
        for end in memmem::find_iter(&text, EXCEPTION_END) {
            self.add_reason(&sanitize(&text[start..end]), budget);
            start = end + EXCEPTION_END.len();
        }
        text.drain(..start);
        self.gave_up_on_reasons |= text.len() > MAX_EXCEPTION_BYTES;
        if !self.gave_up_on_reasons {
            self.partial_exception = text;
        }
    }

    /// Takes `COPY: Input record 3 has been rejected (why).  Please see LABEL, record 2`.
    fn add_reason(&mut self, exception: &str, budget: usize) {
        self.reasons_seen += 1;
        let parsed = exception.rsplit_once(".  Please see ").and_then(|(rejection, place)| {
            Some((place.rsplit_once(", record ")?.1.parse::<u64>().ok()?, parse_rejection(rejection)?.1))
        });
        match parsed {
            Some((position, reason)) if position == self.reasons_seen && !self.gave_up_on_reasons => {
                let has_row = position <= self.rows_released + self.rows.len() as u64;
                if position > self.rows_released && (has_row || self.waiting_bytes < budget) {
                    self.waiting_bytes += reason.len() + OVERHEAD_BYTES;
                    self.reasons.push_back((position, reason.to_owned()));
                }
            }
            _ => self.gave_up_on_reasons = true,
        }
    }

    /// Emits rows in order: those whose reason has come or never will, and as many more as the budget demands.
    fn release(&mut self, budget: usize, emit: &mut dyn FnMut(Reject)) {
        while (self.rows_released < self.reasons_seen || self.gave_up_on_reasons || self.waiting_bytes > budget)
            && let Some(data) = self.rows.pop_front()
        {
            self.rows_released += 1;
            let reason =
                self.reasons.pop_front_if(|(position, _)| *position == self.rows_released).map(|(_, text)| text);
            self.waiting_bytes -=
                data.len() + OVERHEAD_BYTES + reason.as_ref().map_or(0, |text| text.len() + OVERHEAD_BYTES);
            emit(Reject { line: leading_number(&data), data, reason });
        }
    }
}

fn leading_number(row: &[u8]) -> Option<u64> {
    let digits = row.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&row[..digits]).ok()?.parse().ok()
}

/// Reads `COPY: Input record 2 has been rejected (why)` as the number and the reason.
pub(crate) fn parse_rejection(text: &str) -> Option<(u64, &str)> {
    let (record, rest) = text.split_once("COPY: Input record ")?.1.split_once(" has been rejected (")?;
    Some((record.parse().ok()?, rest.rsplit_once(')').map_or(rest, |(reason, _)| reason)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: &[u8] = REJECTED_DATA_LABEL.as_bytes();
    const REASONS: &[u8] = EXCEPTIONS_LABEL.as_bytes();

    fn exception(position: u64, reason: &str) -> String {
        format!(
            "COPY: Input record 9 has been rejected ({reason}).  Please see x, record {position} \
             for the rejected record.\n"
        )
    }

    fn read<'a>(pieces: impl IntoIterator<Item = (&'a [u8], &'a [u8])>) -> Vec<Reject> {
        let (mut reader, mut rejects) = (RejectReader::new(b'\\'), Vec::new());
        for (name, data) in pieces {
            reader.push(name, data, &mut |reject| rejects.push(reject)).unwrap();
        }
        reader.finish(&mut |reject| rejects.push(reject));
        rejects
    }

    fn reject(line: u64, data: &str, reason: Option<&str>) -> Reject {
        Reject { line: Some(line), data: data.into(), reason: reason.map(str::to_owned) }
    }

    #[test]
    fn rows_meet_their_reasons_in_either_order_and_at_any_split() {
        let rows = b"7|'a\\\nb'\n12|'\\\\'\n";
        let reasons =
            exception(1, "Bad 'a\nb' (c)") + &exception(2, "Too long") + "COPY: Loaded 1 rows, rejected 2 rows.\n";
        let expected = [reject(7, "7|'a\\\nb'", Some("Bad 'a\nb' (c)")), reject(12, "12|'\\\\'", Some("Too long"))];
        for size in 1..reasons.len() {
            let rows = || rows.chunks(size).map(|piece| (ROWS, piece));
            let reasons = || reasons.as_bytes().chunks(size).map(|piece| (REASONS, piece));
            assert_eq!(read(rows().chain(reasons())), expected, "{size}");
            assert_eq!(read(reasons().chain(rows())), expected, "{size}");
        }
    }

    #[test]
    fn files_of_different_parser_threads_stay_apart() {
        let (rows_1, reasons_1) = ([ROWS, b".1"].concat(), [REASONS, b".1"].concat());
        let (first, second) = (exception(1, "first"), exception(1, "second"));
        let pieces: [(&[u8], &[u8]); 5] = [
            (ROWS, b"1|"),
            (&rows_1, b"2|b\n"),
            (ROWS, b"a\n"),
            (&reasons_1, second.as_bytes()),
            (REASONS, first.as_bytes()),
        ];
        assert_eq!(read(pieces), [reject(2, "2|b", Some("second")), reject(1, "1|a", Some("first"))]);
    }

    #[test]
    fn unfamiliar_exceptions_cost_only_the_reasons() {
        for reasons in ["Zeile abgelehnt\n".to_owned(), exception(2, "second") + &exception(1, "first")] {
            let pieces = [(REASONS, reasons.as_bytes()), (ROWS, b"1|a\n2|b")];
            assert_eq!(read(pieces), [reject(1, "1|a", None), reject(2, "2|b", None)]);
        }
    }

    #[test]
    fn any_other_name_is_refused() {
        for name in ["", "notes.txt", "./bulkwire-exceptions"] {
            assert!(RejectReader::new(b'\\').push(name.as_bytes(), b"x", &mut |_| {}).is_err(), "{name}");
        }
    }

    #[test]
    fn a_flood_of_either_file_stays_within_the_budget_and_keeps_reasons_right() {
        const COUNT: u64 = 200_000;
        let rows: String = (1..=COUNT).map(|line| format!("{line}|x\n")).collect();
        let reasons: String = (1..=COUNT).map(|line| exception(line, &line.to_string())).collect();
        for files in [[(ROWS, &rows), (REASONS, &reasons)], [(REASONS, &reasons), (ROWS, &rows)]] {
            let (mut reader, mut seen, mut explained) = (RejectReader::new(b'\\'), 0, 0);
            let mut check = |reject: Reject| {
                seen += 1;
                explained += u64::from(reject.reason.is_some());
                assert_eq!(reject.line, Some(seen));
                assert!(reject.reason.is_none_or(|reason| reason == seen.to_string()));
            };
            for (name, text) in files {
                for piece in text.as_bytes().chunks(8192) {
                    reader.push(name, piece, &mut check).unwrap();
                    let held = reader.pairs.values().map(|pair| pair.rows.len() + pair.reasons.len()).sum::<usize>();
                    assert!(held <= MAX_WAITING_BYTES / OVERHEAD_BYTES);
                }
            }
            reader.finish(&mut check);
            assert_eq!(seen, COUNT);
            assert!((100_000..COUNT).contains(&explained), "{explained}");
        }
    }
}
