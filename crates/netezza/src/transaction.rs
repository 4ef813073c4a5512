//! Whether a transaction is open or doomed, which the server never says.
//!
//! After an error inside a transaction, the server answers each statement with the tag `*ABORT STATE*`, and rolls back
//! on COMMIT, in both cases without an error. A client that did not keep track would report success.

use bulkwire_core::sql::split_statements;

use crate::protocol::CommandTag;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    None,
    Open,
    Doomed,
}

#[derive(Debug, Default)]
pub(crate) struct Transaction {
    state: State,
    /// Whether the statement that is running is a COMMIT.
    is_committing: bool,
}

impl Transaction {
    pub(crate) fn is_open(&self) -> bool {
        self.state != State::None
    }

    pub(crate) fn note_statement(&mut self, sql: &str) {
        let first = split_statements(sql).ok().and_then(|statements| statements.into_iter().next());
        self.is_committing = first.is_some_and(|first| matches!(first.verb(), "COMMIT" | "END"));
    }

    pub(crate) fn note_error(&mut self) {
        self.state = if self.is_open() && !self.is_committing { State::Doomed } else { State::None };
    }

    /// Returns whether the statement did what it was asked to.
    pub(crate) fn note_tag(&mut self, tag: &CommandTag) -> bool {
        let is_committing = std::mem::take(&mut self.is_committing);
        let is_doomed = self.state == State::Doomed;
        let (state, had_effect) = match tag.as_str() {
            "*ABORT STATE*" => (State::Doomed, false),
            "COMMIT" | "END" => (State::None, !is_doomed),
            "ROLLBACK" | "ABORT" => (State::None, !is_committing),
            "BEGIN" if !is_doomed => (State::Open, true),
            _ => (self.state, !is_doomed),
        };
        self.state = state;
        had_effect
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a statement and its tag, or `!` for an error. Gives the last step's effect, and what is left open.
    fn run(steps: &[(&str, &str)]) -> (bool, bool) {
        let (mut transaction, mut had_effect) = (Transaction::default(), false);
        for (sql, tag) in steps {
            transaction.note_statement(sql);
            had_effect = *tag != "!" && transaction.note_tag(&CommandTag(tag.to_string()));
            if *tag == "!" {
                transaction.note_error();
            }
        }
        (had_effect, transaction.is_open())
    }

    #[test]
    fn a_commit_counts_only_if_nothing_failed() {
        let (begin, bad) = (("BEGIN", "BEGIN"), ("SELEC", "!"));
        assert_eq!(run(&[begin, ("commit", "COMMIT")]), (true, false));
        assert_eq!(run(&[bad, begin, ("commit", "COMMIT")]), (true, false));
        assert_eq!(run(&[begin, bad, ("DELETE FROM t", "*ABORT STATE*")]), (false, true));
        assert_eq!(run(&[begin, bad, ("commit", "COMMIT")]), (false, false));
        assert_eq!(run(&[begin, bad, ("ROLLBACK", "ROLLBACK")]), (true, false));
        assert_eq!(run(&[begin, ("/* now */ END", "ROLLBACK")]), (false, false));
        assert_eq!(run(&[begin, ("COMMIT", "!")]), (false, false));
    }
}
