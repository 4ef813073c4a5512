//! Rows that share a savepoint, kept until the server has taken them so that they can be sent again.

use std::ops::{ControlFlow, Range};

use bulkwire_core::Fault;

use super::search::Search;
use super::{CopyCounts, CopyPlan, statement};
use crate::session::{Session, State};
use crate::{Error, ServerError};

/// Each group costs a subtransaction and a pause, and is held in memory.
const GROUP_BYTES: usize = 8 << 20;
const GROUP_ROWS: usize = 256 << 10;

const SAVEPOINT: &str = "SAVEPOINT bulkwire_rows";

/// A row that the server would not load, or not as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reject {
    /// The row's [line](bulkwire_core::Rows::line) in its source.
    pub line: u64,
    /// The index of the plan's column that is at fault, if the server named one.
    pub column: Option<usize>,
    /// What is wrong with it.
    pub reason: Reason,
    /// The row as it was sent, for the plan's [`reject_decoder`](CopyPlan::reject_decoder).
    pub data: Vec<u8>,
}

/// Why a row was left out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    /// What the server said when it was given this row alone.
    #[error(transparent)]
    Refused(ServerError),
    /// The server would have rounded or cut a value, so the row was not sent.
    #[error(transparent)]
    Inexact(Fault),
}

pub(super) type OnReject<'a> = dyn FnMut(Reject) -> ControlFlow<()> + Send + 'a;

#[derive(Debug, Default)]
pub(super) struct Group {
    data: Vec<u8>,
    /// Each row's line, and where it starts.
    rows: Vec<(u64, usize)>,
    /// Why the server has refused the group's COPY, if it has.
    failure: Option<ServerError>,
    /// Whether the last COPY failed, which leaves its savepoint behind.
    needs_rollback: bool,
}

impl Group {
    /// Queues a COPY that can fail without taking the transaction with it.
    pub(super) fn open(&mut self, session: &mut Session, plan: &CopyPlan) -> Result<(), Error> {
        let rollback = if std::mem::take(&mut self.needs_rollback) { "ROLLBACK TO " } else { "" };
        let sql = format!("{rollback}{SAVEPOINT}; {}; RELEASE {SAVEPOINT}", plan.statement());
        statement::open(session, &sql, plan.format())
    }

    /// Keeps a chunk's rows, and sends them on unless the group has already failed.
    pub(super) async fn send(&mut self, session: &mut Session, plan: &CopyPlan, mut chunk: &[u8]) -> Result<(), Error> {
        if self.failure.is_none() && session.state == State::Idle {
            self.open(session, plan)?;
        }
        let start = self.data.len();
        while !chunk.is_empty() {
            let (line, row) = plan.format().take_numbered_row(&mut chunk)?;
            self.rows.push((line, self.data.len()));
            self.data.extend_from_slice(row);
        }
        if self.failure.is_some() {
            return Ok(());
        }
        let sent = statement::send(session, &self.data[start..]).await;
        self.absorb(sent)
    }

    /// Holds back an error that leaving rows out may cure, for [`close`](Self::close) to deal with.
    pub(super) fn absorb(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        match outcome {
            Err(Error::Refused(error)) if error.is_about_data() && !self.rows.is_empty() => {
                self.failure = Some(error);
                Ok(())
            }
            other => other,
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn is_due(&self) -> bool {
        self.has_failed() || self.data.len() >= GROUP_BYTES || self.rows.len() >= GROUP_ROWS
    }

    /// Loads or rejects each row of the group, and leaves it empty.
    pub(super) async fn close(
        &mut self,
        session: &mut Session,
        plan: &CopyPlan,
        counts: &mut CopyCounts,
        on_reject: &mut OnReject<'_>,
    ) -> Result<(), Error> {
        let mut outcome = match self.failure.take() {
            Some(error) => Err(Error::Refused(error)),
            None if session.state == State::Idle => return Ok(()),
            None => statement::close(session, plan.format()).await,
        };
        let mut search = Search::new(self.rows.len());
        loop {
            match outcome {
                Ok(count) => {
                    counts.accepted = counts.accepted.saturating_add(count);
                    search.loaded();
                }
                Err(Error::Refused(error)) if error.is_about_data() && !self.rows.is_empty() => {
                    session.settle("").await?;
                    self.needs_rollback = true;
                    if let Some(row) = search.failed(plan.row_named(&error)) {
                        counts.rejected += 1;
                        if on_reject(self.reject(row, &error, plan)).is_break() {
                            return Err(error.into());
                        }
                    }
                }
                Err(error) => return Err(error),
            }
            if search.attempt().is_empty() {
                return self.clear(session).await;
            }
            outcome = self.resend(session, plan, search.attempt()).await;
        }
    }

    async fn resend(&mut self, session: &mut Session, plan: &CopyPlan, rows: Range<usize>) -> Result<u64, Error> {
        self.open(session, plan)?;
        statement::send(session, self.bytes_of(rows)).await?;
        statement::close(session, plan.format()).await
    }

    async fn clear(&mut self, session: &mut Session) -> Result<(), Error> {
        self.data.clear();
        self.rows.clear();
        if std::mem::take(&mut self.needs_rollback) {
            session.queue(&format!("ROLLBACK TO {SAVEPOINT}; RELEASE {SAVEPOINT}"), State::Answering)?;
            session.conclude(|_| Ok(())).await?;
        }
        Ok(())
    }

    fn reject(&self, row: usize, error: &ServerError, plan: &CopyPlan) -> Reject {
        let data = plan.format().to_data_row(self.bytes_of(row..row + 1));
        Reject {
            line: self.rows[row].0,
            column: plan.column_named(error),
            reason: Reason::Refused(error.clone()),
            data,
        }
    }

    fn bytes_of(&self, rows: Range<usize>) -> &[u8] {
        let start_of = |row: usize| self.rows.get(row).map_or(self.data.len(), |(_, start)| *start);
        &self.data[start_of(rows.start)..start_of(rows.end)]
    }
}
