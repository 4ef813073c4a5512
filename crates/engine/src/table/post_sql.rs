//! The post-SQL of a load, and under a load id the record of how much of it has run.

use super::clear_up::{DROP_PATIENCE, drop_staging_table, within};
use super::ledger::Ledger;
use super::{Loading, Sessions};
use crate::attempt::State;
use crate::database::{Connector, Session};
use crate::error::Result;
use crate::hooks::{Commit, Step};

/// A statement that is to run once for a load id. The source's come first in the count, which starts at 1.
#[derive(Clone, Copy)]
struct Recorded<'a> {
    step: Step<'a>,
    number: usize,
    ledger: &'a Ledger,
}

impl<'a> Loading<'a> {
    /// The source's, and then the target's.
    pub(super) fn post_steps(self) -> Vec<Step<'a>> {
        [self.attempt.source_post_steps(), self.target_post_steps()].concat()
    }

    fn target_post_steps(self) -> Vec<Step<'a>> {
        self.target.hooks.post_steps("target post-SQL")
    }

    /// Runs all but the first `recorded` statements, which the ledger has as done.
    pub(super) async fn run_post_steps(
        self,
        mut sessions: Sessions,
        ledger: Option<&Ledger>,
        recorded: usize,
        state: &mut State,
    ) -> Result<()> {
        let (attempt, steps) = (self.attempt, self.post_steps());
        steps.iter().take(recorded).for_each(|step| step.confirm(&mut state.summary));
        if recorded >= steps.len() {
            return Ok(());
        }
        if let Some(session) = &mut sessions.target
            && within(DROP_PATIENCE, drop_staging_table(&mut **session, state)).await.is_err()
        {
            // Clearing up tries again.
            sessions.target = None;
        }

        attempt.control.step("running post-SQL");
        let source_steps = attempt.source_post_steps().len();
        for (step, number) in steps.into_iter().zip(1..).filter(|(step, n)| *n > recorded || step.is_setting()) {
            attempt.control.go_on()?;
            let source = attempt.source_database.filter(|_| number <= source_steps);
            let (session, connector, pre_steps) = match source {
                Some((_, connector)) => (&mut sessions.source, connector, attempt.source_pre_steps()),
                None => (&mut sessions.target, self.connector, super::all_pre_steps(self.target)),
            };
            let session = connected(session, connector).await?;
            // A rerun or a new session has not seen the pre-SQL's settings, which decide what a name means.
            for setting in pre_steps.iter().filter(|step| step.is_setting()) {
                attempt.run_once(setting, (connector, session), state).await?;
            }
            match ledger.filter(|_| !step.is_setting()).map(|ledger| Recorded { step, number, ledger }) {
                None => attempt.run_once(&step, (connector, session), state).await?,
                Some(recorded) if source.is_none() && step.only_changes_rows() => {
                    self.run_with_record(recorded, session, state).await?;
                }
                Some(recorded) => self.run_then_record(recorded, (connector, session), state).await?,
            }
        }
        Ok(())
    }

    /// The statement commits together with its record, so that no failure can make it run twice.
    async fn run_with_record(self, recorded: Recorded<'_>, session: &mut dyn Session, state: &mut State) -> Result<()> {
        let Recorded { step, number, ledger } = recorded;
        session.begin().await?;
        if ledger.claim_post_sql(number, session).await? {
            step.confirm(&mut state.summary);
            return session.rollback().await;
        }
        step.note(Commit::No, &mut state.summary);
        step.run_uncommitted(session).await?;
        ledger.record_post_sql(number, session).await?;
        step.note(Commit::Perhaps, &mut state.summary);
        let committed = self.attempt.control.committing(session.commit()).await;
        step.note(Commit::after(&committed), &mut state.summary);
        committed.map_err(|error| error.within(step))
    }

    /// For a statement that may not share a transaction. A second session's claim keeps a rival from running it too.
    async fn run_then_record(
        self,
        Recorded { step, number, ledger }: Recorded<'_>,
        on: (&Connector, &mut dyn Session),
        state: &mut State,
    ) -> Result<()> {
        let mut claimant = self.connector.connect().await?;
        claimant.begin().await?;
        if ledger.claim_post_sql(number, &mut *claimant).await? {
            return claimant.rollback().await;
        }
        self.attempt.run_once(&step, on, state).await?;
        let record = async {
            ledger.record_post_sql(number, &mut *claimant).await?;
            claimant.commit().await
        };
        self.attempt.control.committing(record).await.map_err(|error| error.within(format!("recording {step}")))
    }
}

async fn connected<'s>(
    session: &'s mut Option<Box<dyn Session>>,
    connector: &Connector,
) -> Result<&'s mut dyn Session> {
    Ok(match session {
        Some(session) => &mut **session,
        None => &mut **session.insert(connector.connect().await?),
    })
}
