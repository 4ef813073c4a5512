//! Which fields a record has, and which columns they fill.

use sqlparser::ast::{Expr, Ident};

use super::grammar::{Copy, FieldOptions, Item, Role};
use crate::db::{Column, Relation, Session};
use crate::error::{Error, Result};
use crate::value::{Excess, Type, Value, fit};
use crate::vertica::dialect::{RULES, parse_hex};
use crate::vertica::{errors, text, types};

/// One field of a record, with its options settled.
pub(super) struct Field {
    /// Counted from 1.
    number: usize,
    pub(super) column: Column,
    pub(super) delimiter: u8,
    pub(super) escape: Option<u8>,
    pub(super) enclosure: Option<u8>,
    pub(super) null: String,
    pub(super) trim: Option<u8>,
    excess: Excess,
    format: Option<String>,
}

pub(super) struct Layout {
    pub(super) fields: Vec<Field>,
    pub(super) targets: Vec<usize>,
    /// For each target, its value in terms of the fields.
    pub(super) values: Vec<Expr>,
}

impl Layout {
    pub(super) fn new(copy: &Copy, table: &Relation, session: &Session) -> Result<Self> {
        let plain = |index: usize| Item {
            name: table.columns[index].name.clone(),
            role: Role::Column,
            options: FieldOptions::default(),
        };
        let every_column: Vec<_> = session.targets(table, None)?.into_iter().map(plain).collect();
        let (mut fields, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for item in copy.items.as_ref().unwrap_or(&every_column) {
            let in_table = table.position(&item.name, RULES.names);
            let (column, value) = match &item.role {
                Role::Column => {
                    (Some(table.columns[in_table?].clone()), Some(Expr::Identifier(Ident::with_quote('"', &item.name))))
                }
                Role::Filler(_) if in_table.is_ok() => return Err(Error::Duplicate(item.name.clone())),
                Role::Filler(ty) => (Some(Column::new(&item.name, *ty)), None),
                Role::Computed(expr) => (None, Some(Expr::clone(expr))),
            };
            if let Some(column) = column {
                fields.push(Field::new(fields.len() + 1, column, &item.options, &copy.options.fields)?);
            }
            if let Some(value) = value {
                names.push(item.name.clone());
                values.push(value);
            }
        }
        if fields.is_empty() {
            return Err(Error::Invalid("COPY must read at least one field".to_owned()));
        }
        Ok(Self { fields, targets: session.targets(table, Some(&names))?, values })
    }
}

impl Field {
    fn new(number: usize, column: Column, own: &FieldOptions, shared: &FieldOptions) -> Result<Self> {
        let field = Self {
            number,
            column,
            delimiter: own.delimiter.or(shared.delimiter).unwrap_or(b'|'),
            escape: own.escape.or(shared.escape).unwrap_or(Some(b'\\')),
            enclosure: own.enclosure.or(shared.enclosure),
            null: own.null.clone().or(shared.null.clone()).unwrap_or_default(),
            trim: own.trim,
            excess: if own.enforce_length || shared.enforce_length { Excess::Refuse } else { Excess::Cut },
            format: own.format.clone(),
        };
        let same = |what| Err(errors::vendor("22023", 3169, format!("{what} can not be the same value")));
        match (field.format.as_deref(), field.column.ty) {
            _ if field.enclosure.is_some() && field.enclosure == field.escape => same("ENCLOSED BY and ESCAPE AS"),
            _ if [field.enclosure, field.escape].contains(&Some(field.delimiter)) => {
                same("DELIMITER and ENCLOSED BY or ESCAPE AS")
            }
            _ if field.null.as_bytes() == [field.delimiter] => same("DELIMITER and NULL"),
            (None, _) | (Some("hex" | "octal" | "bitstring"), Type::Binary { .. }) => Ok(field),
            (Some(format), ty) => Err(Error::unsupported(format!("FORMAT '{format}' for type {}", types::name(ty)))),
        }
    }

    /// The value of the field's text, or the reason to reject its row.
    pub(super) fn parse(&self, text: &[u8]) -> Result<Value, String> {
        let ty = self.column.ty;
        let value = match self.format.as_deref() {
            None if matches!(ty, Type::Binary { .. }) => Ok(Value::Bytes(text.to_vec())),
            None => text::parse(text, ty),
            Some("hex") => parse_hex(text, ty),
            Some("octal") => parse_digits(text, 8, 3).ok_or_else(|| Error::malformed(ty, text)),
            Some(_) => parse_digits(text, 2, 8).ok_or_else(|| Error::malformed(ty, text)),
        };
        self.fit(value, text)
    }

    /// Fits the value that was read from `text` to the column, or words the reason to reject its row.
    pub(super) fn fit(&self, value: Result<Value>, text: &[u8]) -> Result<Value, String> {
        let ty = self.column.ty;
        value.and_then(|value| fit(value, ty, self.excess)).map_err(|error| {
            let (text, place) = (String::from_utf8_lossy(text), self.place());
            let invalid = format!("Invalid {} format '{text}' for {place}", types::family(ty));
            match error {
                Error::TooLong(_, bytes) => {
                    format!("The {bytes}-byte value is too long for type {}, {place}", types::title(ty))
                }
                Error::OutOfRange(Type::Int { .. }, _) => format!("int8 out of range '{text}' for {place}"),
                Error::OutOfRange(..) if ty.is_number() => {
                    format!("Value '{text}' exceeds range of type {} for {place}", types::name(ty))
                }
                Error::OutOfRange(..) => format!("{invalid}.Date/time field value out of range: \"{text}\""),
                _ => invalid,
            }
        })
    }

    pub(super) fn place(&self) -> String {
        format!("column {} ({})", self.number, self.column.name)
    }
}

/// Reads bytes that are each written as `width` digits.
fn parse_digits(text: &[u8], radix: u32, width: usize) -> Option<Value> {
    let byte =
        |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok().filter(|_| digits.len() == width)?, radix).ok();
    text.chunks(width).map(byte).collect::<Option<_>>().map(Value::Bytes)
}
