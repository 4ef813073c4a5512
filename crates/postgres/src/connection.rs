//! A session, and the statements that return no more than a count.

use bulkwire_core::sql::split_statements;
use bulkwire_transport::{CancelHandle, Wire};

use crate::copy::Screen;
use crate::login;
use crate::protocol::Message;
use crate::session::{Session, State};
use crate::{Config, ConnectError, CopyIn, CopyPlan, Error};

/// Makes the text of values exact and unambiguous whatever the server's defaults. These are not in Startup, which
/// connection poolers restrict, and where `DateStyle` would lose a role's own order of day and month.
const SESSION_SETTINGS: &str = "SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; \
                                SET bytea_output = hex; SET standard_conforming_strings = on";

/// One session with a PostgreSQL server. Each statement commits by itself, unless `BEGIN` came before it.
///
/// Dropping it closes the socket, and the server rolls back what was not committed. Dropping one of its futures or
/// handles is safe too: the next statement first aborts a COPY that was left open, or reads to the end of an answer.
#[derive(Debug)]
pub struct Connection {
    pub(crate) session: Session,
    pub(crate) database: String,
    cancel_handle: CancelHandle,
}

impl Connection {
    /// Connects and logs in. Every failure is an [`Error::Connect`].
    pub async fn connect(config: &Config) -> Result<Self, Error> {
        let wire = Wire::dial(&config.settings).await.map_err(ConnectError::from)?;
        let start = async {
            let (wire, cancel_handle) = login::log_in(wire, config).await?;
            tracing::debug!(address = %wire.address(), tls = wire.is_encrypted(), "connected to PostgreSQL");
            let mut connection =
                Self { session: Session::new(wire), database: config.database().into(), cancel_handle };
            connection.execute(SESSION_SETTINGS).await?;
            Ok(connection)
        };
        config.settings.within_timeout(start).await.map_err(|error| match error {
            Error::Refused(error) => ConnectError::Refused(error).into(),
            Error::Lost(cause) => ConnectError::from(bulkwire_transport::Error::Lost(cause)).into(),
            Error::Protocol(fault) => ConnectError::from(fault).into(),
            other => other,
        })
    }

    /// A handle that cancels this session's running statement from elsewhere. The statement then fails with an error
    /// that [`is_cancelled`](crate::ServerError::is_cancelled). A COPY that waits for data needs [`CopyIn::abort`].
    pub fn cancel_handle(&self) -> CancelHandle {
        self.cancel_handle.clone()
    }

    /// Whether a fault has closed the connection.
    pub fn is_closed(&self) -> bool {
        self.session.is_closed()
    }

    /// Runs one statement or several, up to the first error, and discards any rows. Returns how many rows the last
    /// one changed or selected, if it is of a kind that counts them.
    ///
    /// A COMMIT that the server answers by rolling back is [`Error::RolledBack`].
    pub async fn execute(&mut self, sql: &str) -> Result<Option<u64>, Error> {
        self.session.prepare_for(sql).await?;
        let mut is_first = true;
        self.session.queue(sql, State::Answering)?;
        let visit = |message: &Message| match message {
            // Only the first statement can meet a failed transaction, because an error ends a Query.
            Message::CommandComplete(tag) if std::mem::take(&mut is_first) && tag.verb() == "ROLLBACK" => {
                if starts_with_commit(sql) {
                    Err(Error::RolledBack)
                } else {
                    Ok(())
                }
            }
            Message::CopyOutResponse => Err(Error::Usage("COPY TO STDOUT has nowhere to write; use SELECT".into())),
            _ => Ok(()),
        };
        Ok(self.session.conclude(visit).await?.and_then(|tag| tag.rows()))
    }

    /// Starts a COPY, and returns once the server is ready for data.
    pub async fn copy(&mut self, plan: &CopyPlan) -> Result<CopyIn<'_>, Error> {
        let screen = Screen::new(self.forms_of(plan).await?);
        CopyIn::start(&mut self.session, plan, screen).await
    }

    /// Says goodbye and hangs up. What was not committed is rolled back.
    pub async fn close(self) {
        self.session.close().await;
    }
}

fn starts_with_commit(sql: &str) -> bool {
    let statements = split_statements(sql).unwrap_or_default();
    statements.first().is_some_and(|first| matches!(first.verb(), "COMMIT" | "END" | "PREPARE"))
}
