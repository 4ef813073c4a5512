//! Sending rows: in binary from users' tables, and as text from anywhere else.

use super::record::Record;
use super::wire::Link;
use super::{text, types};
use crate::db::{Column, Session, Sink};
use crate::error::Result;
use crate::value::{Type, Value, latin9};
use crate::wire::Body;

pub(super) struct Results<'a> {
    link: &'a mut Link,
    session: &'a Session,
    binary: Option<Record>,
}

impl<'a> Results<'a> {
    pub(super) fn new(link: &'a mut Link, session: &'a Session) -> Self {
        Self { link, session, binary: None }
    }
}

impl Sink for Results<'_> {
    fn columns(&mut self, columns: &[Column]) -> Result<()> {
        let record = Record::new(columns)?;
        let describe = |body: Body, column: &Column| {
            let ty = types::narrowed(column.ty);
            let (facts, modifier) = (types::facts(ty), types::modifier(ty));
            let length = if modifier < 0 { facts.bytes as i16 } else { -1 };
            body.string(&column.name).i32(facts.oid).i16(length).i32(modifier).bytes(&[(!column.nullable).into()])
        };
        self.link.send(b'P', Body::new().string("blank"))?;
        self.link.send(b'T', columns.iter().fold(Body::new().i16(columns.len() as i16), describe))?;
        if self.session.scans_table.get() {
            self.link.send(b'X', self.binary.insert(record).descriptor())?;
        }
        Ok(())
    }

    fn row(&mut self, values: &[Value], columns: &[Column]) -> Result<()> {
        if let Some(record) = &self.binary {
            return self.link.send(b'Y', Body::new().counted(&record.encode(values)?));
        }
        let mut body = Body(vec![0; values.len().div_ceil(8)]);
        for (index, (value, column)) in values.iter().zip(columns).enumerate() {
            let text = match (value, column.ty) {
                (Value::Null, _) => continue,
                (Value::Bytes(bytes), Type::Text { national: false, .. }) => latin9::decode(bytes).into_bytes(),
                _ => text::print(value, column.ty),
            };
            body.0[index / 8] |= 0x80 >> (index % 8);
            body = body.i32(text.len() as i32 + 4).bytes(&text);
        }
        self.link.send(b'D', body)
    }
}
