//! A session's loop of messages.

use std::sync::{Arc, Mutex};

use super::dialect::{Vertica, split};
use super::errors::{self, Severity};
use super::login;
use super::prepared::Prepared;
use super::results::{Format, Results};
use super::wire::{self, Body, Fields, Input, Output};
use crate::db::Session;
use crate::error::{Error, Result};
use crate::fault::Action;
use crate::server::{Client, Server};
use crate::socket::Socket;
use crate::sql::Reader;

pub(super) struct Connection<'a> {
    pub(super) input: Input,
    pub(super) output: &'a mut Output,
    pub(super) session: Session,
    pub(super) vertica: Arc<Vertica>,
    pub(super) format: Format,
    pub(super) prepared: Prepared,
    pub(super) autocommit: bool,
    pub(super) transaction: Transaction,
    /// The fault that strikes the current query.
    pub(super) fault: Option<Action>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transaction {
    None,
    /// Opened by a statement that reads or writes.
    Implied,
    /// Opened by BEGIN, which holds autocommit off.
    Begun,
}

pub(crate) fn serve(server: &Arc<Server>, client: &Client) -> Result<()> {
    let mut output = Output::new(Socket::new(Arc::clone(&client.tcp)));
    match Connection::open(server, client, &mut output).and_then(|mut connection| connection.converse()) {
        Ok(()) | Err(Error::Disconnected) => Ok(()),
        Err(error) => output.send_now(b'E', errors::response(&error, Severity::Fatal)),
    }
}

impl<'a> Connection<'a> {
    fn open(server: &Arc<Server>, client: &Client, output: &'a mut Output) -> Result<Self> {
        let (input, protocol_minor) = login::log_in(server, client, output)?;
        let vertica = Arc::new(Vertica {
            server: Arc::clone(server),
            client: client.clone(),
            protocol_minor,
            last_load: Mutex::default(),
        });
        Ok(Self {
            input,
            output,
            session: Session::open(&server.store, client.id, vertica.clone(), &client.interrupt)?,
            vertica,
            format: Format { binary: client.property("binary_data_protocol") == "1", protocol_minor, describes: true },
            prepared: Prepared::default(),
            autocommit: client.property("autocommit") == "on",
            transaction: Transaction::None,
            fault: None,
        })
    }

    fn converse(&mut self) -> Result<()> {
        self.send_ready()?;
        loop {
            let (tag, body) = self.input.message()?;
            match tag {
                b'Q' => {
                    let sql = Fields(&body).string()?;
                    self.reporting(|connection| connection.with_faults(sql, |connection| connection.query(sql)))?;
                    self.send_ready()?;
                }
                b'P' | b'D' | b'B' | b'E' | b'C' if !self.prepared.awaits_sync => {
                    self.prepared.awaits_sync =
                        !self.reporting(|connection| connection.extended(tag, Fields(&body)))?;
                }
                b'S' => {
                    self.prepared.awaits_sync = false;
                    self.send_ready()?;
                }
                b'H' => self.output.flush()?,
                b'X' => return Ok(()),
                // What is left of a COPY or of an extended query that has already failed.
                b'd' | b'c' | b'f' | b'e' | b'j' | b'F' | b'P' | b'D' | b'B' | b'E' | b'C' => {}
                _ => return Err(wire::unexpected(tag)),
            }
        }
    }

    fn send_ready(&mut self) -> Result<()> {
        self.output.send_now(b'Z', Body::new().bytes(if self.transaction == Transaction::None { b"I" } else { b"T" }))
    }

    /// Tells the client if `work` fails in a way that the session survives. Gives whether it succeeded.
    fn reporting(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<bool> {
        let Err(error) = work(self) else { return Ok(true) };
        let severity = Severity::of(&error);
        match severity {
            Severity::Fatal => return Err(error),
            Severity::Rollback => self.rollback(),
            Severity::Error => {}
        }
        self.output.send(b'E', errors::response(&error, severity)).map(|()| false)
    }

    /// Runs `work` as the answer to `sql`, unless a scripted fault has other plans.
    pub(super) fn with_faults(&mut self, sql: &str, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.fault = self.vertica.server.receive(sql, &self.output.socket, &self.vertica.client.interrupt)?;
        match self.fault {
            Some(Action::CommitThenDrop) => work(self).and_then(|()| self.commit()).and(Err(Error::Disconnected)),
            _ => work(self),
        }
    }

    fn query(&mut self, sql: &str) -> Result<()> {
        let statements = split(sql)?;
        if statements.is_empty() {
            return self.output.send(b'I', Body::new());
        }
        for tokens in statements {
            let tag = self.run(&mut Reader::new(tokens))?;
            self.output.send(b'C', Body::new().string(tag))?;
        }
        Ok(())
    }

    pub(super) fn results(&mut self) -> Results<'_> {
        Results(self.output, self.format)
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.transaction = Transaction::None;
        self.session.commit()
    }

    pub(super) fn rollback(&mut self) {
        self.transaction = Transaction::None;
        self.session.rollback();
    }
}
