//! Finding transactions that fit in no serial order. Whole tables are compared, not rows.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

const MAX_COMMITS: usize = 4096;

/// What one transaction touched.
pub(super) struct Footprint {
    /// The earliest epoch at which it read each table.
    pub(super) read: BTreeMap<u64, i64>,
    pub(super) written: BTreeSet<u64>,
    /// The epoch of its commit.
    pub(super) epoch: i64,
}

impl Footprint {
    /// Whether it missed a write of the other's, or the other saw one of its own.
    fn precedes(&self, other: &Self) -> bool {
        let missed = |table| self.read.get(table).is_some_and(|&epoch| epoch < other.epoch);
        let seen = |table| other.read.get(table).is_some_and(|&epoch| epoch >= self.epoch);
        other.written.iter().any(missed) || self.written.iter().any(seen)
    }
}

/// The latest commits, oldest first.
#[derive(Default)]
pub(super) struct History {
    commits: VecDeque<Footprint>,
    /// The epoch of the newest commit that is no longer kept.
    forgotten_epoch: i64,
}

impl History {
    pub(super) fn add(&mut self, commit: Footprint) {
        if self.commits.len() == MAX_COMMITS {
            self.forgotten_epoch = self.commits.pop_front().map_or(0, |oldest| oldest.epoch);
        }
        self.commits.push_back(commit);
    }

    /// Whether `candidate` can commit without having to come, by some chain of commits, before itself.
    pub(super) fn admits(&self, candidate: &Footprint) -> bool {
        let mut unreached: Vec<_> = self.commits.iter().collect();
        let mut to_visit = vec![candidate];
        while let Some(earlier) = to_visit.pop() {
            for later in unreached.extract_if(.., |commit| earlier.precedes(commit)) {
                if later.precedes(candidate) {
                    return false;
                }
                to_visit.push(later);
            }
        }
        candidate.read.values().all(|&epoch| epoch >= self.forgotten_epoch)
    }
}
