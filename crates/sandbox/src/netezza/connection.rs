//! A session's loop of queries.

use std::sync::Arc;

use super::dialect::{self, Netezza};
use super::external::Aftermath;
use super::wire::Link;
use super::{errors, grammar, login};
use crate::db::Session;
use crate::error::{Error, Result};
use crate::fault::Action;
use crate::server::{Client, Server};
use crate::socket::Socket;
use crate::wire::{Body, Output};

pub(super) struct Connection<'a> {
    pub(super) server: &'a Server,
    pub(super) client: &'a Client,
    pub(super) link: Link,
    pub(super) session: Session,
    pub(super) netezza: Arc<Netezza>,
    pub(super) transaction: Transaction,
    pub(super) speaks_utf8: bool,
    /// The fault that strikes the current query.
    pub(super) fault: Option<Action>,
    pub(super) aftermath: Aftermath,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transaction {
    None,
    Open,
    /// A statement has failed, so the rest are ignored.
    Aborted,
}

pub(crate) fn serve(server: &Arc<Server>, client: &Client) -> Result<()> {
    let mut output = Output::new(Socket::new(Arc::clone(&client.tcp)));
    let identity = match login::log_in(server, &mut output) {
        Ok(identity) => identity,
        Err(Error::Disconnected) => return Ok(()),
        Err(refusal) => {
            output.write(&Body::new().bytes(b"E").string(&format!("FATAL 1:  {}\n", errors::describe(&refusal))).0)?;
            return output.flush();
        }
    };
    let netezza = Arc::new(Netezza::new(dialect::rules(&server.config.netezza_readings), identity));
    let mut connection = Connection {
        server,
        client,
        link: Link::new(output),
        session: Session::open(&server.store, client.id, netezza.clone(), &client.interrupt)?,
        netezza,
        transaction: Transaction::None,
        speaks_utf8: false,
        fault: None,
        aftermath: Aftermath::default(),
    };
    match connection.converse() {
        Ok(()) | Err(Error::Disconnected) => Ok(()),
        Err(error) => {
            connection.session.rollback();
            connection.link.send(b'E', errors::response(&error))?;
            connection.link.output.flush()
        }
    }
}

impl Connection<'_> {
    fn converse(&mut self) -> Result<()> {
        self.link.send(b'K', Body::new().i32(self.client.id.cast_signed()).i32(self.client.key.cast_signed()))?;
        loop {
            self.link.ready()?;
            self.aftermath.drain(&mut self.link, &self.client.interrupt)?;
            let sql = self.link.query()?;
            match self.answer(&sql) {
                Ok(()) => {}
                Err(error) if errors::ends_session(&error) => return Err(error),
                Err(error) => self.fail(error)?,
            }
        }
    }

    fn answer(&mut self, sql: &[u8]) -> Result<()> {
        let sql = str::from_utf8(sql).ok().filter(|sql| self.speaks_utf8 || sql.is_ascii());
        let sql =
            sql.ok_or_else(|| Error::unsupported("SQL that is neither ASCII, nor UTF-8 after SET nz_encoding"))?;
        self.fault = self.server.receive(sql, &self.link.output.socket, &self.client.interrupt)?;
        let answered = self.query(sql);
        match self.fault {
            Some(Action::CommitThenDrop) => answered.and_then(|()| self.session.commit()).and(Err(Error::Disconnected)),
            _ => answered,
        }
    }

    fn query(&mut self, sql: &str) -> Result<()> {
        let statements = grammar::split(sql, self.netezza.rules)?;
        if statements.is_empty() {
            return self.link.send(b'I', Body::new().string(""));
        }
        for tokens in statements {
            let tag = self.run(tokens)?;
            self.link.send(b'C', Body::new().string(&tag))?;
            self.aftermath.send_logs(&mut self.link)?;
        }
        Ok(())
    }

    /// Any error dooms the whole transaction.
    fn fail(&mut self, mut error: Error) -> Result<()> {
        self.session.rollback();
        if self.transaction == Transaction::Open {
            self.transaction = Transaction::Aborted;
        }
        if let Error::UnknownTable(name) = &mut error {
            let schema =
                if name.contains('.') { String::new() } else { format!("{}.", self.netezza.rules.default_schema) };
            *name = format!("{}.{schema}{name}", self.netezza.identity.database);
        }
        self.link.send(b'E', errors::response(&error))?;
        self.aftermath.send_logs(&mut self.link)
    }
}
