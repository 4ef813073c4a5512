//! Decides which rows to try next, until each row of a group that failed is either loaded or rejected.
//!
//! A row is rejected only when it fails alone, with every good row before it loaded. So the result is that of inserting
//! the rows one by one, and what the server says about where a COPY failed is only a shortcut.

use std::ops::Range;

#[derive(Debug)]
pub(super) struct Search {
    /// The rows that are not yet settled.
    left: Range<usize>,
    /// The rows among which one is thought to be bad.
    suspects: Range<usize>,
    /// How many rows to try when there is no suspect. It follows the distance between bad rows: a longer stride would
    /// send the same rows again and again, and a shorter one would leave a subtransaction behind for each few rows.
    stride: usize,
    loaded_since_reject: usize,
}

impl Search {
    /// A search whose first attempt is all of the rows.
    pub(super) fn new(rows: usize) -> Self {
        Self { left: 0..rows, suspects: 0..0, stride: rows, loaded_since_reject: 0 }
    }

    /// The rows to try next; empty once all are settled.
    pub(super) fn attempt(&self) -> Range<usize> {
        let start = self.left.start;
        let end = if self.suspects.is_empty() {
            self.left.end.min(start + self.stride)
        } else if start < self.suspects.start {
            self.suspects.start
        } else {
            start + (self.suspects.len() / 2).max(1)
        };
        start..end
    }

    pub(super) fn loaded(&mut self) {
        let attempt = self.attempt();
        self.left.start = attempt.end;
        self.loaded_since_reject += attempt.len();
        if self.suspects.is_empty() {
            self.stride += attempt.len();
        } else if attempt.end == self.suspects.end {
            // The suspicion was wrong, so the next may be too.
            self.stride = (self.stride / 4).max(1);
        }
        self.suspects.start = self.suspects.start.max(attempt.end);
    }

    /// Notes that the attempt failed, on its row `number` (from 1) if the server said so. Returns a row to reject.
    pub(super) fn failed(&mut self, number: Option<usize>) -> Option<usize> {
        let attempt = self.attempt();
        if attempt.len() > 1 {
            let named = number.and_then(|number| attempt.clone().nth(number.checked_sub(1)?));
            self.suspects = named.map_or(attempt, |row| row..row + 1);
            return None;
        }
        self.left.start = attempt.end;
        self.suspects = 0..0;
        self.stride = (self.stride / 2 + 2 * self.loaded_since_reject).max(1);
        self.loaded_since_reject = 0;
        Some(attempt.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: usize = 100_000;

    #[derive(Debug, Default)]
    struct Cost {
        attempts: usize,
        rows_sent: usize,
        subtransactions: usize,
    }

    /// Plays a server that reports `report(n)` when row `n` of an attempt is its first bad one.
    fn search(is_bad: impl Fn(usize) -> bool, report: impl Fn(usize) -> Option<usize>) -> Cost {
        let (mut search, mut cost, mut settled) = (Search::new(ROWS), Cost::default(), 0);
        while let attempt = search.attempt()
            && !attempt.is_empty()
        {
            assert_eq!(attempt.start, settled);
            cost.attempts += 1;
            cost.rows_sent += attempt.len();
            if let Some(position) = attempt.clone().position(&is_bad) {
                let rejected = search.failed(report(position + 1));
                assert!(rejected.is_none_or(|row| row == settled && is_bad(row)));
                settled += usize::from(rejected.is_some());
            } else {
                search.loaded();
                (settled, cost.subtransactions) = (attempt.end, cost.subtransactions + 1);
            }
        }
        assert_eq!(settled, ROWS);
        cost
    }

    fn one_in_a_hundred(row: usize) -> bool {
        let mixed = (row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32).is_multiple_of(100)
    }

    #[test]
    fn named_rows_cost_about_three_attempts_and_one_subtransaction_each() {
        let cost = search(one_in_a_hundred, Some);
        assert!(cost.attempts < 3500 && cost.subtransactions < 1300 && cost.rows_sent < 10 * ROWS, "{cost:?}");
    }

    #[test]
    fn halving_stays_linear() {
        let cost = search(one_in_a_hundred, |_| None);
        assert!(cost.attempts < 12_000 && cost.rows_sent < 16 * ROWS, "{cost:?}");
    }

    #[test]
    fn when_every_row_is_bad_each_is_tried_about_once() {
        let cost = search(|_| true, Some);
        assert!(cost.attempts < ROWS + 20 && cost.rows_sent < 4 * ROWS, "{cost:?}");
    }

    #[test]
    fn a_wrong_row_number_rejects_no_good_row() {
        for number in [0, 1, 2, usize::MAX] {
            let cost = search(one_in_a_hundred, |_| Some(number));
            assert!(cost.rows_sent < 20 * ROWS, "{number}: {cost:?}");
        }
    }
}
