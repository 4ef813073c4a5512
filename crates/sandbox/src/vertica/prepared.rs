//! The extended query protocol, done by putting each value into the statement as a literal.

use std::collections::HashMap;

use sqlparser::tokenizer::Token;

use super::connection::Connection;
use super::dialect::{split, storage_clause};
use super::statements::count_column;
use super::wire::{Body, Fields};
use crate::db::Sink;
use crate::error::{Error, Result};
use crate::sql::{Reader, Statement};

/// The sandbox does not work out the types of parameters.
const UNKNOWN_TYPE_OID: i32 = 4;

#[derive(Default)]
pub(super) struct Prepared {
    statements: HashMap<String, String>,
    /// The statement that was bound last, and its values.
    portal: Option<(String, Vec<Option<String>>)>,
    /// After an error, messages are dropped up to the next Sync.
    pub(super) awaits_sync: bool,
}

impl Prepared {
    fn sql(&self, name: &str) -> Result<String> {
        self.statements.get(name).cloned().ok_or_else(|| Error::Invalid(format!("no statement \"{name}\" is prepared")))
    }
}

impl Connection<'_> {
    pub(super) fn extended(&mut self, tag: u8, mut fields: Fields<'_>) -> Result<()> {
        match tag {
            b'P' => {
                let (name, sql) = (fields.string()?, fields.string()?);
                one_statement(sql)?;
                self.prepared.statements.insert(name.to_owned(), sql.to_owned());
                self.output.send(b'1', Body::new())
            }
            b'D' if fields.bytes(1)? == b"S" => self.describe(&self.prepared.sql(fields.string()?)?),
            b'D' => Err(Error::unsupported("describing a portal")),
            b'B' => self.bind(fields),
            b'E' => self.execute(),
            _ => {
                if fields.bytes(1)? == b"S" {
                    self.prepared.statements.remove(fields.string()?);
                }
                self.output.send(b'3', Body::new())
            }
        }
    }

    fn describe(&mut self, sql: &str) -> Result<()> {
        let tokens = one_statement(sql)?;
        let count = tokens.iter().filter(|token| is_placeholder(token)).count();
        let mut sql = Reader::new(filled(tokens, &vec![None; count])?);
        let verb = if *sql.peek() == Token::EOF { String::new() } else { sql.peek().to_string().to_uppercase() };
        let columns = match verb.as_str() {
            "COPY" | "SHOW" | "AT" => return Err(Error::unsupported(format!("preparing {verb}"))),
            "INSERT" | "UPDATE" | "DELETE" | "MERGE" => vec![count_column()],
            _ if sql.sees_query() => match Statement::read(&mut sql, storage_clause)? {
                Statement::Query(query) => self.session.statement(|session| session.describe(&query))?,
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        let parameter = |body: Body, _| body.bytes(&[0]).i32(UNKNOWN_TYPE_OID).i32(-1).i16(0);
        self.output.send(b't', (0..count).fold(Body::new().i16(count as i16).i32(0), parameter))?;
        if columns.is_empty() {
            self.output.send(b'n', Body::new())?
        } else {
            self.results().columns(&columns)?
        }
        self.output.send(b'm', Body::new().string(&verb).i16(0).string(""))
    }

    fn bind(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (_portal, sql) = (fields.string()?, self.prepared.sql(fields.string()?)?);
        let formats = usize::from(fields.u16()?);
        fields.bytes(2 * formats)?;
        let count = usize::from(fields.u16()?);
        let _type_oids = fields.bytes(4 * count)?;
        let value = |_| match fields.u32()? {
            u32::MAX => Ok(None),
            length => match str::from_utf8(fields.bytes(length as usize)?) {
                Ok(text) => Ok(Some(text.to_owned())),
                Err(_) => Err(Error::unsupported("a parameter that is not UTF-8")),
            },
        };
        self.prepared.portal = Some((sql, (0..count).map(value).collect::<Result<_>>()?));
        self.output.send(b'2', Body::new())
    }

    fn execute(&mut self) -> Result<()> {
        let (sql, values) = self.prepared.portal.take().ok_or_else(|| Error::Invalid("nothing is bound".to_owned()))?;
        let mut statement = Reader::new(filled(one_statement(&sql)?, &values)?);
        if statement.sees("COPY") {
            return Err(Error::unsupported("preparing COPY"));
        }
        self.format.describes = false;
        let result = self.with_faults(&sql, |connection| connection.run(&mut statement).map(drop));
        self.format.describes = true;
        // Vertica sends PortalSuspended where CommandComplete would be.
        result.and_then(|()| self.output.send(b's', Body::new()))
    }
}

fn one_statement(sql: &str) -> Result<Vec<Token>> {
    match split(sql)? {
        statements if statements.len() <= 1 => Ok(statements.concat()),
        _ => Err(Error::Syntax(
            "at a second command: Cannot insert multiple commands into a prepared statement".to_owned(),
        )),
    }
}

fn is_placeholder(token: &Token) -> bool {
    matches!(token, Token::Placeholder(mark) if mark == "?")
}

fn filled(mut tokens: Vec<Token>, values: &[Option<String>]) -> Result<Vec<Token>> {
    let places: Vec<_> = tokens.iter_mut().filter(|token| is_placeholder(token)).collect();
    if places.len() != values.len() {
        return Err(Error::Invalid(format!("{} values are bound to {} parameters", values.len(), places.len())));
    }
    for (place, value) in places.into_iter().zip(values) {
        *place = value.clone().map_or_else(|| Token::make_keyword("NULL"), Token::SingleQuotedString);
    }
    Ok(tokens)
}
