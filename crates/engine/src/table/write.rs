//! Sends the source's rows to one table, over one session or several.

use std::sync::Arc;

use bulkwire_core::{Column, TableName};
use bulkwire_staging::{Compression, Members, Squeeze};
use futures_util::future::try_join_all;

use crate::attempt::Attempt;
use crate::control::lock;
use crate::convert::SpareBuffers;
use crate::database::{Load, LoadRequest, ServerReject, Session};
use crate::error::Result;
use crate::file::{StagePlan, Staged, describe_load};
use crate::source::{Feeding, Rows};
use crate::transfer::{Demands, Flow, Supply, Transfer};
use crate::{Error, ErrorKind, Product, StageDir, TableTarget, WireOptions};

/// The table that the rows are sent to: the target itself, or its staging table.
pub(super) struct Destination<'a> {
    pub(super) attempt: Attempt<'a>,
    pub(super) target: &'a TableTarget,
    pub(super) table: &'a TableName,
    pub(super) columns: &'a [Column],
    pub(super) is_staging: bool,
    /// The rows, if they are in `--stage-dir`.
    pub(super) on_disk: Option<&'a Arc<Staged>>,
}

fn gzip(level: u32, members: Members) -> Squeeze {
    Squeeze { format: Compression::Gzip, level, members }
}

impl Destination<'_> {
    pub(super) fn plan<'s>(&self, session: &'s mut dyn Session, stream: usize) -> Result<Box<dyn Load + 's>> {
        let max_rejects = self.attempt.job.options.max_rejects;
        let wire = &WireOptions { gzip_level: self.wire_squeeze().map(|gzip| gzip.level), ..self.target.wire.clone() };
        session.plan_load(&LoadRequest {
            table: self.table,
            target: &self.target.table,
            columns: self.columns,
            max_rejects,
            leniency: self.attempt.job.options.leniency,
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

    /// Reads every row into `--stage-dir`. `filled` are the target's columns among those that are sent.
    pub(super) async fn stage(
        &self,
        dir: &StageDir,
        filled: Vec<Column>,
        rows: &mut Rows<'_>,
        session: &mut dyn Session,
    ) -> Result<Staged> {
        self.attempt.control.step("staging");
        let load = self.plan(session, 0)?;
        let squeeze = self.wire_squeeze().or(dir.gzip_level.map(|level| gzip(level, Members::Many)));
        let mut description = describe_load(self.target, self.columns, load.statement());
        description.compression = squeeze.map(|squeeze| squeeze.format);
        let is_sent_as_stored = squeeze == self.wire_squeeze();
        let plan = StagePlan { description, header: load.header(), squeeze, is_sent_as_stored, filled };
        let (chunks, reading) = rows.start()?;
        let flow = Flow::for_server(chunks, &self.demands(), (&|| load.encoder(), squeeze), self.attempt)?;
        Ok(tokio::try_join!(biased; reading, Staged::write(dir, plan, flow, self.attempt.books))?.1)
    }

    fn wire_squeeze(&self) -> Option<Squeeze> {
        let takes_gzip = self.target.database.driver.settings().product == Product::Vertica;
        let staged = self.target.stage_dir.as_ref().and_then(|dir| dir.gzip_level).filter(|_| takes_gzip);
        self.target.wire.gzip_level.or(staged).map(|level| gzip(level, Members::One))
    }

    fn demands(&self) -> Demands<'_> {
        Demands { columns: self.columns, limits: self.target.database.driver.limits(), with_ordinals: self.is_staging }
    }

    fn start<'r>(&self, rows: &'r mut Rows<'_>, load: &dyn Load) -> Result<(Transfer<'_>, Feeding<'r>)> {
        let Attempt { control, books, .. } = self.attempt;
        control.step("loading");
        lock(&books.rejects).expect_server_rows(&load.reject_decoders(), self.columns.len());
        let squeeze = self.wire_squeeze();
        if let Some(staged) = self.on_disk {
            let spare = SpareBuffers::default();
            let supply = Supply::Staged(staged.replay(books, spare.clone())?);
            return Ok((Transfer::new(supply, squeeze, spare), Box::pin(async { Ok(()) })));
        }
        let (chunks, reading) = rows.start()?;
        let (flow, spare) = Flow::for_server(chunks, &self.demands(), (&|| load.encoder(), squeeze), self.attempt)?;
        Ok((Transfer::new(Supply::Source(flow), squeeze, spare), reading))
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
