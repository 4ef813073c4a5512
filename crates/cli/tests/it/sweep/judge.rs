//! What must hold after a run, whatever went wrong in it.

use super::bench::{Bench, Found};
use super::case::{Job, NEW_ROWS, OLD_ROWS};
use super::proxy::Blow;
use crate::support::{Outcome, numbered_rows};

pub(super) struct Run<'a> {
    pub(super) bench: &'a Bench,
    pub(super) job: Job,
    pub(super) blow: Option<Blow>,
    pub(super) may_retry: bool,
    pub(super) outcome: &'a Outcome,
}

/// Fails with the rule that is broken, and all that was seen.
macro_rules! require {
    ($seen:expr, $holds:expr, $rule:literal) => {
        assert!($holds, "{}\n{:#?}", $rule, $seen)
    };
}

impl Run<'_> {
    pub(super) fn judge(&self) {
        let found = self.bench.look();
        self.judge_tables(&found);
        if self.outcome.code.is_some() {
            self.judge_exit_code(&found);
            self.judge_list_of_commits(&found);
        } else {
            require!(self.outcome, self.blow == Some(Blow::Kill), "only SIGKILL ends the process without a summary");
        }
        // After a clean success, the first of a job's runs shows all that a rerun can.
        if self.job.has_id && (self.outcome.code != Some(0) || self.blow.is_none()) {
            self.judge_rerun(&found);
        }
    }

    fn is_new(&self, found: &Found) -> bool {
        found.rows == self.job.new_rows()
    }

    fn judge_tables(&self, found: &Found) {
        let seen = (found, self.outcome);
        let (is_old, is_new, [pre, post, last]) = (found.rows == OLD_ROWS, self.is_new(found), found.hooks);
        let is_kept = |table: &&String| self.bench.kept_rows(table) == Some(numbered_rows(NEW_ROWS));
        let kept = found.staging_tables.iter().find(is_kept);
        let is_emptied = self.job.truncates_for_good() && found.rows.is_empty() && kept.is_some();
        require!(seen, is_old || is_new || is_emptied, "the table holds the old rows or the new");
        require!(seen, kept.is_none() || is_emptied, "rows are kept only while the table lacks them");

        let ran_early = self.job.pre_sql_commits && pre == 1;
        require!(seen, pre == usize::from(!is_old) || ran_early, "the pre-SQL commits once, with the rows");
        require!(seen, last <= post && post <= usize::from(is_new), "the post-SQL runs once, in order, after the rows");

        if self.outcome.code.is_some() {
            let said = self.outcome.stderr.to_lowercase();
            let is_named = |table: &String, words: &str| said.lines().any(|l| l.contains(table) && l.contains(words));
            for table in &found.staging_tables {
                let is_on_purpose = self.job.truncates_for_good() && is_named(table, "are kept in");
                let is_out_of_reach = self.blow == Some(Blow::Outage) && is_named(table, "may be left behind");
                require!(seen, is_on_purpose || is_out_of_reach, "no staging table is left without a reason given");
            }
            require!(
                seen,
                !is_emptied || said.contains("to finish, run"),
                "an emptied table comes with a way to finish"
            );
        }
    }

    fn judge_exit_code(&self, found: &Found) {
        let (seen, summary) = ((found, self.outcome), self.outcome.summary());
        let (is_new, written) = (self.is_new(found), summary["rows"]["written"].as_u64());
        let is_true = match (self.outcome.code, summary["status"].as_str().unwrap()) {
            (Some(0), "committed") => is_new && found.hooks == [1; 3] && summary["rows"]["read"] == NEW_ROWS,
            (Some(1), "failed") => found.rows == OLD_ROWS && found.hooks == [0; 3],
            (Some(3), "unknown") => !self.job.has_id || self.blow == Some(Blow::Outage),
            (Some(5), "partial") => summary["committed"][0].is_string(),
            _ => false,
        };
        require!(seen, is_true, "the exit code and the status tell the truth");
        let is_counted = written == Some(if is_new { NEW_ROWS as u64 } else { 0 });
        require!(seen, is_counted || self.outcome.code == Some(3), "the rows written are those committed");

        let is_cut = matches!(self.blow, Some(Blow::CutBefore | Blow::CutMidway | Blow::CutAfter));
        if is_cut && self.may_retry {
            require!(seen, self.outcome.code != Some(1), "a failure that committed nothing is retried");
            let has_excuse = self.outcome.stderr.contains(", perhaps") || self.outcome.stderr.contains("are kept in");
            let goes_on = self.outcome.code == Some(0) || has_excuse;
            require!(seen, goes_on || !self.job.has_id, "with a load id, only doubt about a statement ends the job");
        }
    }

    fn judge_list_of_commits(&self, found: &Found) {
        let (seen, summary) = ((found, self.outcome), self.outcome.summary());
        let list: Vec<_> = summary["committed"].as_array().unwrap().iter().map(|note| note.as_str().unwrap()).collect();
        let effects = [
            ("pre-SQL statement 1", found.hooks[0] == 1),
            ("TRUNCATE", self.job.truncates_for_good() && found.rows != OLD_ROWS),
            (" rows in ", self.is_new(found)),
            ("post-SQL statement 1", found.hooks[1] == 1),
            ("post-SQL statement 2", found.hooks[2] == 1),
        ];
        for (words, has_happened) in effects {
            let is_true = match list.iter().filter(|note| note.contains(words)).collect::<Vec<_>>()[..] {
                [] => !has_happened || self.outcome.code == Some(3),
                [note] if note.ends_with(", perhaps") => self.outcome.code != Some(0),
                [_] => has_happened,
                _ => false,
            };
            require!((words, seen), is_true, "the summary lists what was committed, and nothing else");
        }
    }

    fn judge_rerun(&self, before: &Found) {
        let outcome = self.bench.rerun(self.job);
        let found = self.bench.look();
        let seen = (self.outcome, before, &outcome, &found);
        let status = if self.is_new(before) { "already-loaded" } else { "committed" };
        require!(seen, outcome.code == Some(0) && outcome.summary()["status"] == status, "a rerun succeeds");
        require!(seen, self.is_new(&found), "after a rerun the table has each row once");
        // Pre-SQL that committed without the rows runs again with them.
        let pre = before.hooks[0] + usize::from(!self.is_new(before));
        require!(seen, found.hooks == [pre, 1, 1], "a rerun runs the hooks that are left, and no others");
        require!(seen, found.staging_tables == before.staging_tables, "a rerun leaves no staging table of its own");
    }
}
