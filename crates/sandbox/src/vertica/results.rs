//! Sending rows.

use super::wire::{Body, Output};
use super::{binary, text, types};
use crate::db::{Column, Sink};
use crate::error::Result;
use crate::value::{Layout, Type, Value};

/// Real tables have object ids of this size, which do not fit in 32 bits.
pub(super) const FIRST_TABLE_OID: i64 = 45_035_996_273_700_000;

/// How a session wants its results.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub(super) binary: bool,
    pub(super) protocol_minor: u16,
    /// Off while a prepared statement runs, since its columns were described beforehand.
    pub(super) describes: bool,
}

impl Format {
    /// Before protocol 3.8 a UUID travels as CHAR.
    fn wire_type(self, ty: Type) -> Type {
        if ty == Type::Uuid && self.protocol_minor < 8 {
            Type::Text { length: 36, layout: Layout::Padded, national: false }
        } else {
            ty
        }
    }
}

pub(super) struct Results<'a>(pub(super) &'a mut Output, pub(super) Format);

impl Results<'_> {
    /// Sends a whole result of one row.
    pub(super) fn single(&mut self, columns: &[Column], values: &[Value]) -> Result<()> {
        self.columns(columns)?;
        self.row(values, columns)
    }
}

impl Sink for Results<'_> {
    fn columns(&mut self, columns: &[Column]) -> Result<()> {
        let Self(output, format) = self;
        if !format.describes {
            return Ok(());
        }
        let pooled_types = 0;
        let mut body = Body::new().i16(columns.len() as i16).i32(pooled_types);
        for column in columns {
            body = body.string(&column.name);
            body = match &column.origin {
                Some(origin) => {
                    let table = body.bytes(&(FIRST_TABLE_OID + origin.id.cast_signed()).to_be_bytes());
                    table.string(&origin.schema).string(&origin.table).i16(origin.index as i16 + 1)
                }
                None => body.bytes(&[0; 8]).i16(0),
            };
            let (ty, is_pooled) = (format.wire_type(column.ty), 0);
            body = body.bytes(&[is_pooled]).i32(types::oid(ty)).i16(types::size(ty));
            body = body.i16(column.nullable.into()).i16(column.identity.is_some().into());
            body = body.i32(types::modifier(ty)).i16(format.binary.into());
        }
        output.send(b'T', body)
    }

    fn row(&mut self, values: &[Value], columns: &[Column]) -> Result<()> {
        let Self(output, format) = self;
        let add = |body: Body, (value, &Column { ty, .. }): (&Value, &Column)| match value {
            Value::Null => body.i32(-1),
            _ if format.binary && format.wire_type(ty) == ty => body.counted(&binary::encode(value, ty)),
            _ => body.counted(&text::print(value, ty)),
        };
        output.send(b'D', values.iter().zip(columns).fold(Body::new().i16(values.len() as i16), add))
    }
}
