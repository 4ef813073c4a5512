//! Sends the source's rows to one table, over one session or several.

use bulkwire_core::{Column, TableName};
use bulkwire_staging::{Compression, Members, Squeeze};
use futures_util::future::try_join_all;

use crate::attempt::Attempt;
use crate::control::lock;
use crate::database::{Load, LoadRequest, ServerReject, Session};
use crate::error::Result;
use crate::source::{Feeding, Rows};
use crate::transfer::{Demands, Transfer};
use crate::{Error, ErrorKind, TableTarget};

/// The table that the rows are sent to: the target itself, or its staging table.
pub(super) struct Destination<'a> {
    pub(super) attempt: Attempt<'a>,
    pub(super) target: &'a TableTarget,
    pub(super) table: &'a TableName,
    pub(super) columns: &'a [Column],
    pub(super) is_staging: bool,
}

impl Destination<'_> {
    pub(super) fn plan<'s>(&self, session: &'s mut dyn Session, stream: usize) -> Result<Box<dyn Load + 's>> {
        let (max_rejects, wire) = (self.attempt.job.options.max_rejects, &self.target.wire);
        session.plan_load(&LoadRequest {
            table: self.table,
            target: &self.target.table,
            columns: self.columns,
            max_rejects,
            wire,
            stream,
        })
    }

    /// Sends every row inside the session's transaction, and returns how many the server took.
    pub(super) async fn write(&self, rows: &mut Rows<'_>, session: &mut dyn Session) -> Result<u64> {
        let load = self.plan(session, 0)?;
        let (transfer, reading) = self.start(rows, &*load)?;
        let ((), taken) = tokio::try_join!(biased; reading, self.send(&transfer, load))?;
        self.attempt.books.check_taken(taken).map(|()| taken)
    }

    /// Spreads the rows over sessions that each commit their share, and returns how many the server took.
    pub(super) async fn write_and_commit(
        &self,
        rows: &mut Rows<'_>,
        mut sessions: Vec<Box<dyn Session>>,
    ) -> Result<u64> {
        let (transfer, reading) = self.start(rows, &*self.plan(&mut *sessions[0], 0)?)?;
        let shares = sessions.iter_mut().enumerate().map(|(stream, session)| {
            let transfer = &transfer;
            async move {
                session.begin().await?;
                let taken = self.send(transfer, self.plan(&mut **session, stream)?).await?;
                session.commit().await.map(|()| taken)
            }
        });
        let ((), shares) = tokio::try_join!(biased; reading, try_join_all(shares))?;
        let taken = shares.iter().sum();
        self.attempt.books.check_taken(taken).map(|()| taken)
    }

    fn start<'r>(&self, rows: &'r mut Rows<'_>, load: &dyn Load) -> Result<(Transfer<'_>, Feeding<'r>)> {
        let Attempt { control, books, .. } = self.attempt;
        control.step("loading");
        lock(&books.rejects).expect_server_rows(&load.reject_decoders(), self.columns.len());
        let limits = self.target.database.driver.limits();
        let demands = Demands { columns: self.columns, limits, with_ordinals: self.is_staging };
        let gzip = |level| Squeeze { format: Compression::Gzip, level, members: Members::One };
        let squeeze = self.target.wire.gzip_level.map(gzip);
        let (chunks, reading) = rows.start()?;
        Ok((Transfer::start(chunks, &demands, (&|| load.encoder(), squeeze), self.attempt)?, reading))
    }

    async fn send(&self, transfer: &Transfer<'_>, load: Box<dyn Load + '_>) -> Result<u64> {
        let rejects = &self.attempt.books.rejects;
        let mut stream = transfer.stream(load.header())?;
        let sent = load.run(&mut stream, &|reject| lock(rejects).add_from_server(reject)).await;
        sent.map_err(|error| match error.kind() {
            // The server has given up on the whole load, so no limit can let it go on.
            ErrorKind::RefusedRow(number) => {
                let reject =
                    ServerReject { line: stream.ordinal_of(number), reason: error.to_string(), row: Vec::new() };
                let place = reject.line.and_then(|ordinal| Some(lock(rejects).parts.holding(ordinal)?.place(ordinal)));
                let place = place.unwrap_or_else(|| format!("row {number} of those sent"));
                _ = lock(rejects).add_from_server(reject);
                Error::new(
                    ErrorKind::Refused,
                    format!("{place}: the server rejected it, and with it the load: {error}"),
                )
            }
            _ => error,
        })
    }
}
