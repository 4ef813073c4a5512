//! The numbers of Vertica's scalar types, which are not PostgreSQL's.

#![expect(missing_docs, reason = "each is named for its type")]

pub const BOOLEAN: u32 = 5;
pub const INTEGER: u32 = 6;
pub const FLOAT: u32 = 7;
pub const CHAR: u32 = 8;
pub const VARCHAR: u32 = 9;
pub const DATE: u32 = 10;
pub const TIME: u32 = 11;
pub const TIMESTAMP: u32 = 12;
pub const TIMESTAMPTZ: u32 = 13;
pub const INTERVAL_DAY_TIME: u32 = 14;
pub const TIMETZ: u32 = 15;
pub const NUMERIC: u32 = 16;
pub const VARBINARY: u32 = 17;
pub const UUID: u32 = 20;
pub const INTERVAL_YEAR_MONTH: u32 = 114;
pub const LONG_VARCHAR: u32 = 115;
pub const LONG_VARBINARY: u32 = 116;
pub const BINARY: u32 = 117;
