//! RowDescription, in the layout of protocol 3.5 and later, without complex types.

use bulkwire_core::{Charset, Column, IntervalUnit, Length, Type};
use bulkwire_transport::ProtocolError;
use bulkwire_transport::message::{expect_end, take_cstr};
use bytes::Buf;

use super::oid;
use crate::sql::{MAX_BYTES, MAX_LONG_BYTES, MAX_PRECISION};

/// How a field's values are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// As text.
    Text,
    /// In big-endian binary.
    Binary,
}

/// One column of a result, as the server describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// The schema and table that it comes straight from, if any.
    pub origin: Option<(String, String)>,
    /// Its type. For GEOMETRY and GEOGRAPHY this is the type that carries them.
    pub type_oid: u32,
    /// The type's length, precision or range; -1 when unknown.
    pub type_modifier: i32,
    /// Whether it can be NULL.
    pub is_nullable: bool,
    /// Whether the server numbers it.
    pub is_identity: bool,
    /// How its values are written.
    pub format: Format,
}

impl Field {
    /// The column in shared terms. Only the catalog knows of defaults, so only an identity column has one here.
    pub fn column(&self) -> Column {
        Column {
            nullable: self.is_nullable,
            has_default: self.is_identity,
            generated: self.is_identity,
            ..Column::new(&self.name, self.ty())
        }
    }

    pub(crate) fn ty(&self) -> Type {
        let modifier = u32::try_from(self.type_modifier).ok();
        let size = modifier.and_then(|modifier| modifier.checked_sub(4));
        let digits = modifier.map_or(6, |modifier| (modifier & 0xf).min(6) as u8);
        // NATIVE pads each value to its column's size, so a server must not be able to name any size it likes.
        let bytes = |max: u32| size.map_or(max, |size| size.min(max));
        let text = |max, padded| Type::Text { length: Length::Bytes(bytes(max)), padded, charset: Charset::Utf8 };
        let binary = |max, padded| Type::Binary { max_bytes: Some(bytes(max)), padded };
        let interval = |units: &[(IntervalUnit, u32)]| {
            let mut named = units.iter().filter(|(_, bit)| modifier.is_some_and(|modifier| modifier >> bit & 1 == 1));
            let (from, to) = match named.next() {
                Some(first) => (first.0, named.next_back().unwrap_or(first).0),
                None => (units[0].0, units[units.len() - 1].0),
            };
            Type::Interval { from, to, digits: if to == IntervalUnit::Second { digits } else { 0 } }
        };
        match self.type_oid {
            oid::BOOLEAN => Type::Boolean,
            oid::INTEGER => Type::BIGINT,
            oid::FLOAT => Type::Float64,
            oid::NUMERIC => size.map_or(Type::Decimal { precision: MAX_PRECISION, scale: 15 }, decimal),
            oid::CHAR => text(MAX_BYTES, size.is_some()),
            oid::VARCHAR => text(MAX_BYTES, false),
            oid::LONG_VARCHAR => text(MAX_LONG_BYTES, false),
            oid::BINARY => binary(MAX_BYTES, size.is_some()),
            oid::VARBINARY => binary(MAX_BYTES, false),
            oid::LONG_VARBINARY => binary(MAX_LONG_BYTES, false),
            oid::DATE => Type::Date,
            oid::TIME => Type::Time { digits },
            oid::TIMETZ => Type::TimeTz { digits },
            oid::TIMESTAMP => Type::Timestamp { digits },
            oid::TIMESTAMPTZ => Type::TimestampTz { digits },
            oid::INTERVAL_YEAR_MONTH => interval(&[(IntervalUnit::Year, 18), (IntervalUnit::Month, 17)]),
            oid::INTERVAL_DAY_TIME => interval(&[
                (IntervalUnit::Day, 19),
                (IntervalUnit::Hour, 26),
                (IntervalUnit::Minute, 27),
                (IntervalUnit::Second, 28),
            ]),
            oid::UUID => Type::Uuid,
            // The type of a bare literal or NULL.
            4 => Type::varchar(Length::Bytes(MAX_BYTES)),
            300 => Type::Other("ROW".into()),
            301 | 1505..=1522 => Type::Other("ARRAY".into()),
            302 => Type::Other("MAP".into()),
            2705..=2722 => Type::Other("SET".into()),
            other => Type::Other(format!("type {other}").into()),
        }
    }
}

fn decimal(packed: u32) -> Type {
    let (precision, low) = (((packed >> 16) as u16).clamp(1, MAX_PRECISION), packed as u16);
    // The vendor's drivers read 8 bits of scale, which would misplace the point from a scale of 256 on.
    let scale = if low <= precision { low } else { low & 0xff };
    Type::Decimal { precision: precision.max(scale), scale }
}

pub(super) fn parse(body: &mut &[u8]) -> Result<Vec<Field>, ProtocolError> {
    let field_count = body.try_get_u16()?;
    if field_count == 0 {
        return Ok(Vec::new());
    }
    let mut pool = Vec::new();
    for _ in 0..body.try_get_u32()? {
        pool.push(body.try_get_u32()?);
        take_cstr(body)?;
    }
    let fields = (0..field_count).map(|_| parse_field(body, &pool)).collect::<Result<_, _>>()?;
    expect_end(body)?;
    Ok(fields)
}

fn parse_field(body: &mut &[u8], pool: &[u32]) -> Result<Field, ProtocolError> {
    let name = take_name(body)?;
    let table_oid = body.try_get_u64()?;
    let origin = if table_oid == 0 { None } else { Some((take_name(body)?, take_name(body)?)) };
    let _attribute_number = body.try_get_i16()?;
    let is_user_defined = body.try_get_u8()? != 0;
    let type_oid = match body.try_get_u32()? {
        index if is_user_defined => {
            *pool.get(index as usize).ok_or_else(|| ProtocolError::new("a column's type is outside the type pool"))?
        }
        oid => oid,
    };
    let _size = body.try_get_i16()?;
    let is_nullable = body.try_get_i16()? != 0;
    let is_identity = body.try_get_i16()? != 0;
    let type_modifier = body.try_get_i32()?;
    let format = match body.try_get_i16()? {
        0 => Format::Text,
        1 => Format::Binary,
        code => return Err(ProtocolError::new(format!("a column has the unknown format {code}"))),
    };
    Ok(Field { name, origin, type_oid, type_modifier, is_nullable, is_identity, format })
}

fn take_name(body: &mut &[u8]) -> Result<String, ProtocolError> {
    Ok(String::from_utf8_lossy(take_cstr(body)?).into_owned())
}
