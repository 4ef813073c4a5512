//! The two messages that describe a result: its columns, and the layout of its binary rows.

use bulkwire_core::{Charset, Column, Length, Type};
use bulkwire_transport::ProtocolError;
use bulkwire_transport::message::{take_bytes, take_cstr};
use bytes::Buf;

use crate::Site;
use crate::sql::{self, MAX_COLUMNS, MAX_PRECISION};

pub(crate) const ABSTIME_OID: i32 = 702;
pub(crate) const OID_OID: i32 = 26;

/// A column as a `T` message gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub type_oid: i32,
    /// Its length, or its precision and scale, plus 16.
    pub type_modifier: i32,
}

impl Field {
    /// Parses the body of a `T` message.
    pub fn parse_all(mut body: &[u8]) -> Result<Vec<Self>, ProtocolError> {
        let count = column_count(body.try_get_i16()?.into())?;
        let field = |_| {
            let name = String::from_utf8_lossy(take_cstr(&mut body)?).into_owned();
            let (type_oid, _size, type_modifier) = (body.try_get_i32()?, body.try_get_i16()?, body.try_get_i32()?);
            take_bytes(&mut body, 1)?;
            Ok(Self { name, type_oid, type_modifier })
        };
        (0..count).map(field).collect()
    }

    /// The column. A type that this client cannot read is a [`Type::Other`], so that the table's other columns can
    /// still be used.
    pub fn column(&self, site: Site) -> Column {
        let unknown = || Type::Other(format!("type {}", self.type_oid).into());
        Column::new(&self.name, self.known_type(site).unwrap_or_else(unknown))
    }

    fn known_type(&self, site: Site) -> Option<Type> {
        let size = self.type_modifier.checked_sub(16).and_then(|size| u32::try_from(size).ok());
        let length = size.filter(|length| (1..=u32::from(u16::MAX)).contains(length));
        let national = |padded| Type::Text {
            length: length.map_or(Length::Unlimited, Length::Chars),
            padded,
            charset: Charset::Utf8,
        };
        Some(match self.type_oid {
            16 => Type::Boolean,
            2500 => Type::Integer { bits: 8 },
            21 => Type::Integer { bits: 16 },
            23 => Type::Integer { bits: 32 },
            20 | OID_OID => Type::BIGINT,
            700 => Type::Float32,
            701 => Type::Float64,
            1700 => match size.map(|size| ((size >> 16) as u16, size as u16)) {
                Some((precision @ 1..=MAX_PRECISION, scale)) if scale <= precision => {
                    Type::Decimal { precision, scale }
                }
                _ => Type::AnyDecimal,
            },
            1082 => Type::Date,
            1083 => Type::Time { digits: 6 },
            1266 => Type::TimeTz { digits: 6 },
            // PostgreSQL's number for a timestamp with a zone. Netezza's have none.
            1184 => Type::Timestamp { digits: 6 },
            ABSTIME_OID => sql::ABSTIME,
            1186 => sql::INTERVAL,
            1042 => sql::varchar(length, true, site),
            // The second is a literal of no type yet.
            1043 | 705 => sql::varchar(length, false, site),
            2522 => national(true),
            2530 => national(false),
            // The catalog's "char", name and text.
            18 | 19 | 25 => Type::TEXT,
            2568 => Type::Binary { max_bytes: length, padded: false },
            2552 => Type::Other("ST_GEOMETRY".into()),
            2652 => Type::Other("JSON".into()),
            2653 => Type::Other("JSONB".into()),
            2654 => Type::Other("JSONPATH".into()),
            _ => return None,
        })
    }
}

fn column_count(count: i32) -> Result<usize, ProtocolError> {
    // A result may add the hidden columns to a table's own.
    let plausible = usize::try_from(count).ok().filter(|count| (1..=2 * MAX_COLUMNS).contains(count));
    plausible.ok_or_else(|| ProtocolError::new(format!("a result has {count} columns")))
}

/// Where a binary row keeps one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RecordField {
    /// The storage engine's number for its type.
    pub type_code: i32,
    /// The length of a string, or the precision and scale of a NUMERIC.
    pub size: usize,
    /// The bytes that a NUMERIC takes.
    pub true_size: usize,
    /// Where a fixed field starts, or the place of a varying one among the varying ones.
    pub offset: usize,
    /// Its bit in the bitmap of NULLs.
    pub null_bit: usize,
    /// Whether its size is the same in every row.
    pub is_fixed: bool,
}

/// How a result's binary rows are laid out, from an `X` message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordLayout {
    /// Whether the bitmap of NULLs counts.
    pub has_nulls: bool,
    /// Where the varying fields start.
    pub fixed_bytes: usize,
    /// The columns, in the order of the select list.
    pub fields: Vec<RecordField>,
}

impl RecordLayout {
    /// Parses the body of an `X` message. Its offsets are checked against each row as that is decoded.
    pub fn parse(mut body: &[u8]) -> Result<Self, ProtocolError> {
        let [_, nulls_allowed, _, _, _, _, fixed_bytes, _, count] = take_nine(&mut body)?;
        let field = |_| {
            let [type_code, size, true_size, offset, null_bit, _, _, fixed_size, _] = take_nine(&mut body)?;
            Ok::<_, ProtocolError>(RecordField {
                type_code,
                // A type without a length may have -1 here.
                size: size.try_into().unwrap_or(0),
                true_size: true_size.try_into().unwrap_or(0),
                offset: position(offset)?,
                null_bit: position(null_bit)?,
                is_fixed: fixed_size != 0,
            })
        };
        let fields = (0..column_count(count)?).map(field).collect::<Result<_, _>>()?;
        Ok(Self { has_nulls: nulls_allowed != 0, fixed_bytes: position(fixed_bytes)?, fields })
    }
}

fn take_nine(body: &mut &[u8]) -> Result<[i32; 9], ProtocolError> {
    let mut numbers = take_bytes(body, 36)?;
    Ok(std::array::from_fn(|_| numbers.get_i32()))
}

fn position(number: i32) -> Result<usize, ProtocolError> {
    let position = u16::try_from(number).map(usize::from);
    position.map_err(|_| ProtocolError::new(format!("the layout of a row has the position {number}")))
}
