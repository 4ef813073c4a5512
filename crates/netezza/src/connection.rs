//! A session, and the statements that return no more than a count.

use bulkwire_transport::{CancelHandle, ProtocolError, Wire};

use crate::session::Session;
use crate::sql::Case;
use crate::{Config, ConnectError, Error, Load, LoadPlan, Logs, RowStream, Site, Unload, UnloadPlan, login};

/// One session with Netezza. Each statement commits by itself until BEGIN.
///
/// Dropping it closes the socket, and the server rolls back what was not committed. Dropping one of its futures is
/// safe too: the next statement first reads to the end of the answer, or closes the connection if that was a load's or
/// an unload's.
#[derive(Debug)]
pub struct Connection {
    session: Session,
    cancel_handle: CancelHandle,
    site: Site,
    case: Case,
}

impl Connection {
    /// Connects and logs in. Every failure is an [`Error::Connect`].
    pub async fn connect(config: &Config) -> Result<Self, Error> {
        let wire = Wire::dial(&config.settings).await.map_err(ConnectError::from)?;
        let open = async {
            let (wire, cancel_handle) = login::log_in(wire, config).await?;
            tracing::debug!(address = %wire.address(), tls = wire.is_encrypted(), "connected to Netezza");
            let mut connection =
                Self { session: Session::new(wire), cancel_handle, site: config.site, case: Case::Upper };
            connection.set_up().await.map_err(failure_to_connect)?;
            Ok::<_, ConnectError>(connection)
        };
        Ok(config.settings.within_timeout(open).await?)
    }

    async fn set_up(&mut self) -> Result<(), Error> {
        self.execute("set nz_encoding to 'utf8'").await?;
        self.execute("set DateStyle to 'ISO'").await?;
        self.session.command_number = Some(0);
        let probe = self.query("SELECT 1 AS Aa").await?;
        let is_lower = probe.columns().first().is_some_and(|column| column.name == "aa");
        probe.collect_text().await?;
        self.case = if is_lower { Case::Lower } else { Case::Upper };
        Ok(())
    }

    /// A handle that cancels this session's running statement from elsewhere. The statement then fails with an error
    /// that [`is_cancelled`](crate::ServerError::is_cancelled). A late request may hit the next statement instead, so
    /// do not use the connection again. A load that waits for data needs [`Load::abort`].
    pub fn cancel_handle(&self) -> CancelHandle {
        self.cancel_handle.clone()
    }

    /// The settings that plans and types depend on.
    pub fn site(&self) -> Site {
        self.site
    }

    /// How this server folds names that are not in quotes.
    pub fn case(&self) -> Case {
        self.case
    }

    /// Whether a fault has closed the connection.
    pub fn is_closed(&self) -> bool {
        self.session.is_closed()
    }

    /// Whether a transaction is open, doomed or not.
    pub fn is_in_transaction(&self) -> bool {
        !self.is_closed() && self.session.transaction.is_open()
    }

    /// Runs one statement or several, and discards any rows. Returns how many rows the last one changed, if it says.
    ///
    /// A statement that the server ignores because its transaction is doomed, and a COMMIT that rolls back, are
    /// [`Error::Aborted`].
    pub async fn execute(&mut self, sql: &str) -> Result<Option<u64>, Error> {
        self.session.start(sql).await?;
        self.session.finish().await
    }

    /// Runs one statement, and returns once its columns are known. A statement with no result has no columns.
    pub async fn query(&mut self, sql: &str) -> Result<RowStream<'_>, Error> {
        RowStream::start(&mut self.session, self.site, sql).await
    }

    /// Starts a load, and returns once the server is ready for data. It opens a transaction unless one is open, and
    /// nothing is committed until the caller says so.
    pub async fn load(&mut self, plan: &LoadPlan) -> Result<Load<'_>, Error> {
        Load::start(&mut self.session, plan).await
    }

    /// What the server sent about the last load, whether that finished or failed: its rejected rows among the rest.
    pub fn take_logs(&mut self) -> Logs {
        self.session.logs.take().unwrap_or_else(|| Logs::new(false))
    }

    /// Starts an unload, in the open transaction or else in one of its own.
    pub async fn unload(&mut self, plan: &UnloadPlan) -> Result<Unload<'_>, Error> {
        Unload::start(&mut self.session, self.cancel_handle.clone(), plan).await
    }

    /// Says goodbye and hangs up. What was not committed is rolled back.
    pub async fn close(self) {
        self.session.close().await;
    }
}

fn failure_to_connect(error: Error) -> ConnectError {
    match error {
        Error::Refused(error) => ConnectError::Refused(error),
        Error::Lost(cause) => bulkwire_transport::Error::Lost(cause).into(),
        Error::Protocol(fault) => fault.into(),
        other => ProtocolError::new(format!("setting the session up failed: {other}")).into(),
    }
}
