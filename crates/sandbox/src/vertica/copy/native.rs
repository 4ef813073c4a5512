//! The NATIVE and NATIVE VARCHAR parsers. All numbers in these formats are little-endian.

use std::io::{BufRead, Read};

use num_bigint::BigInt;

use super::grammar::Parser;
use super::layout::Field;
use crate::error::{Error, Result};
use crate::records::{MAX_RECORD_BYTES, corrupt, read_error, too_long};
use crate::value::{Decimal, Layout, Type, Value, time};
use crate::vertica::{Readings, types};

const SIGNATURE: &[u8] = b"NATIVE\n\xFF\r\n\0";
/// The bits that the server keeps for a NULL float.
const NULL_FLOAT: i64 = 0x7FFF_FFFF_FFFF_FFFE;
/// A billion years, which is as far as a date's text goes.
const MAX_DAYS: u64 = 365_000_000_000;

pub(super) struct Native<'a> {
    fields: &'a [Field],
    parser: Parser,
    /// `None` for a value that carries its own length.
    widths: Vec<Option<usize>>,
}

impl<'a> Native<'a> {
    /// Reads the header, and checks it against the fields.
    pub(super) fn open(
        input: &mut dyn BufRead,
        fields: &'a [Field],
        parser: Parser,
        readings: &Readings,
    ) -> Result<Self> {
        let count = fields.len();
        let fixed =
            [SIGNATURE, &(5 + 4 * count as u32).to_le_bytes(), &[1, 0, 0], &(count as u16).to_le_bytes()].concat();
        if read(input, fixed.len())? != fixed {
            return Err(corrupt(format!("the header is not that of a NATIVE file of {count} columns")));
        }
        let header = read(input, 4 * count)?;
        let widths: Vec<_> = header.chunks(4).map(|width| usize::try_from(integer(width)).ok()).collect();
        for (field, &width) in fields.iter().zip(&widths) {
            let ty = field.column.ty;
            let is_undocumented =
                ty == Type::Uuid || matches!(ty, Type::Interval { first, .. } if first.counts_months());
            let suits = match ty {
                _ if parser == Parser::NativeVarchar => width.is_none(),
                _ if is_undocumented && !readings.native_undocumented_types => {
                    return Err(Error::unsupported(format!("type {} in a NATIVE file", types::name(ty))));
                }
                Type::Int { .. } => matches!(width, Some(1 | 2 | 4 | 8)),
                Type::Text { layout, .. } | Type::Binary { layout, .. } => {
                    width.is_some() == (layout == Layout::Padded)
                }
                _ => width == Some(types::max_bytes(ty)),
            };
            if !suits {
                return Err(corrupt(format!("the header's width does not suit {}", field.place())));
            }
        }
        Ok(Self { fields, parser, widths })
    }

    /// Calls `each` with every row: its length, its bitmap of NULLs and its values.
    pub(super) fn for_each_record(
        &self,
        input: &mut dyn BufRead,
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let overhead = 4 + self.fields.len().div_ceil(8);
        let size = |row: &[u8]| row.first_chunk().map(|length| overhead + u32::from_le_bytes(*length) as usize);
        loop {
            let buffer = input.fill_buf().map_err(read_error)?;
            if buffer.is_empty() {
                return Ok(());
            }
            let mut rest = buffer;
            while let Some(row) = size(rest).and_then(|size| rest.split_off(..size)) {
                each(row)?;
            }
            let (used, is_split) = (buffer.len() - rest.len(), !rest.is_empty());
            input.consume(used);
            if is_split {
                let mut row = read(input, 4)?;
                let size = size(&row).filter(|&size| size <= MAX_RECORD_BYTES).ok_or_else(too_long)?;
                row.extend(read(input, size - 4)?);
                each(&row)?;
            }
        }
    }

    /// The row's values, or the reason to reject it.
    pub(super) fn values(&self, row: &[u8]) -> Result<Vec<Value>, String> {
        let wrong_length = || "Row length does not match its values".to_owned();
        let (nulls, mut data) = row[4..].split_at(self.fields.len().div_ceil(8));
        let mut values = Vec::with_capacity(self.fields.len());
        for (index, (field, width)) in self.fields.iter().zip(&self.widths).enumerate() {
            if nulls[index / 8] & (0x80 >> (index % 8)) != 0 {
                values.push(Value::Null);
                continue;
            }
            let width = width.or_else(|| usize::try_from(integer(data.split_off(..4)?)).ok());
            let bytes = width.and_then(|width| data.split_off(..width)).ok_or_else(wrong_length)?;
            let ty = field.column.ty;
            values.push(match (self.parser, decode(bytes, ty)) {
                (Parser::NativeVarchar, _) => field.parse(bytes)?,
                (_, Some(value)) => field.fit(Ok(value), b"")?,
                (_, None) => field.fit(Err(Error::malformed(ty, bytes)), hex::encode(bytes).as_bytes())?,
            });
        }
        if data.is_empty() { Ok(values) } else { Err(wrong_length()) }
    }
}

fn read(input: &mut dyn BufRead, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes).map_err(read_error)?;
    if bytes.len() == length { Ok(bytes) } else { Err(corrupt("the NATIVE data ends too early")) }
}

/// A signed number of up to eight bytes.
fn integer(bytes: &[u8]) -> i64 {
    let sign = if bytes.last().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
    bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i64::from(byte))
}

/// The server's own marks for NULL load as NULL, without a word.
fn decode(bytes: &[u8], ty: Type) -> Option<Value> {
    let number = || integer(bytes);
    Some(match ty {
        Type::Text { .. } | Type::Binary { .. } | Type::Uuid => Value::Bytes(bytes.to_vec()),
        Type::Numeric { scale, .. } => {
            let least_word_first: Vec<u8> = bytes.rchunks(8).flatten().copied().collect();
            Value::Decimal(Decimal { unscaled: BigInt::from_signed_bytes_le(&least_word_first), scale })
        }
        Type::Float { .. } if number() == NULL_FLOAT => Value::Null,
        Type::Float { .. } => Value::Float(f64::from_bits(number().cast_unsigned())),
        Type::Bool if number() == 2 => Value::Null,
        _ if number() == i64::MIN => Value::Null,
        Type::Bool if !matches!(number(), 0 | 1) => return None,
        Type::Date if number().unsigned_abs() > MAX_DAYS && !time::is_infinite(number()) => return None,
        Type::Time(_) if !(0..time::DAY).contains(&number()) => return None,
        Type::TimeTz(_) if time::unzoned(number()).1.abs() >= 16 * 3600 => return None,
        Type::Interval { first, .. } if first.counts_months() => Value::Interval { months: number(), micros: 0 },
        Type::Interval { .. } => Value::Interval { months: 0, micros: number() },
        _ => Value::Int(number()),
    })
}
