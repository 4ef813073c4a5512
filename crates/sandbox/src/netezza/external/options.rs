//! The USING clause.

use sqlparser::tokenizer::Token;

use super::style::Style;
use crate::db::Column;
use crate::error::{Error, Result};
use crate::netezza::errors;
use crate::sql::Reader;

const SOCKET_BUFFER_BYTES: (u64, u64) = (64 << 10, i32::MAX as u64);

/// Each client type, what the server calls it, and the REMOTESOURCE values that it may use.
const CLIENTS: [(u16, &str, &[&str]); 7] = [
    (1, "nzsql", &["NZSQL", "YES"]),
    (2, "odbc", &["ODBC"]),
    (3, "jdbc", &["JDBC"]),
    (9, "ole-db", &["OLE-DB"]),
    (11, "dotnet", &["JDBC"]),
    (12, "golang", &["GOLANG"]),
    (13, "python", &["PYTHON"]),
];

#[derive(Default)]
pub(super) struct Options {
    remote_source: Option<String>,
    pub(super) delimiter: u8,
    pub(super) escape: Option<u8>,
    pub(super) null: String,
    pub(super) quote: Option<u8>,
    pub(super) require_quotes: bool,
    pub(super) control_characters: bool,
    pub(super) cr_in_string: bool,
    pub(super) ignore_zero: bool,
    pub(super) truncate_strings: bool,
    pub(super) fill_record: bool,
    /// The load fails when so many rows are bad. Zero sets no limit.
    pub(super) max_errors: u64,
    pub(super) skip_rows: u64,
    pub(super) max_rows: u64,
    pub(super) encoding: &'static str,
    pub(super) style: Style,
    pub(super) log_dir: String,
    socket_buffer_bytes: u64,
    pub(super) include_header: bool,
}

impl Options {
    pub(super) fn read(sql: &mut Reader) -> Result<Self> {
        let mut options = Self {
            delimiter: b'|',
            null: "NULL".to_owned(),
            max_errors: 1,
            encoding: "INTERNAL",
            log_dir: "/tmp".to_owned(),
            socket_buffer_bytes: 8 << 20,
            ..Self::default()
        };
        let mut seen = Vec::new();
        sql.expect("USING")?;
        sql.expect_token(&Token::LParen)?;
        while !sql.take_token(&Token::RParen) {
            let name = sql.identifier()?.to_uppercase();
            if seen.contains(&name) {
                return Err(Error::Invalid(format!("the option {name} is given twice")));
            }
            options.set(&mut Setting { name: &name, sql })?;
            seen.push(name);
        }
        let Self { delimiter, style, .. } = &options;
        let taken = [b'\n', b'\\', style.date_delimiter, style.time_delimiter, style.decimal_delimiter];
        if delimiter.is_ascii_digit() || taken.contains(delimiter) {
            return Err(Error::Invalid(format!("'{}' cannot be the DELIMITER", delimiter.escape_ascii())));
        }
        if options.require_quotes && options.quote.is_none() {
            return Err(Error::Invalid("REQUIREQUOTES needs QUOTEDVALUE".to_owned()));
        }
        Ok(options)
    }

    fn set(&mut self, value: &mut Setting<'_>) -> Result<()> {
        const BOOLEAN_STYLES: [&str; 5] = ["1_0", "T_F", "Y_N", "YES_NO", "TRUE_FALSE"];
        match value.name {
            "REMOTESOURCE" => self.remote_source = Some(value.sql.string()?.to_uppercase()),
            "DELIMITER" | "DELIM" => self.delimiter = value.byte()?,
            "ESCAPECHAR" => self.escape = value.choice(&["\\"]).map(|_| Some(b'\\'))?,
            "NULLVALUE" => {
                self.null = Some(value.sql.string()?).filter(|null| null.len() <= 4).ok_or_else(|| value.invalid())?
            }
            "QUOTEDVALUE" => {
                self.quote = match value.choice(&["NO", "YES", "SINGLE", "DOUBLE"])? {
                    "NO" => None,
                    "DOUBLE" => Some(b'"'),
                    _ => Some(b'\''),
                }
            }
            "REQUIREQUOTES" => self.require_quotes = value.switch()?,
            "CTRLCHARS" => self.control_characters = value.switch()?,
            "CRINSTRING" => self.cr_in_string = value.switch()?,
            "IGNOREZERO" => self.ignore_zero = value.switch()?,
            "TRUNCSTRING" => self.truncate_strings = value.switch()?,
            "FILLRECORD" => self.fill_record = value.switch()?,
            "MAXERRORS" => self.max_errors = value.number(i32::MAX as u64)?,
            "SKIPROWS" => self.skip_rows = value.number(u64::MAX)?,
            "MAXROWS" => self.max_rows = value.number(u64::MAX)?,
            "ENCODING" => self.encoding = value.choice(&["INTERNAL", "LATIN9", "UTF8"])?,
            "DATESTYLE" => self.style.date_order = value.choice(&["YMD", "DMY", "MDY"])?,
            "DATEDELIM" => self.style.date_delimiter = value.punctuation()?,
            "TIMESTYLE" => self.style.twelve_hours = value.choice(&["24HOUR", "12HOUR"])? == "12HOUR",
            "TIMEDELIM" => self.style.time_delimiter = value.punctuation()?,
            "DATETIMEDELIM" => self.style.date_time_delimiter = value.punctuation()?,
            "TIMEROUNDNANOS" | "TIMEEXTRAZEROS" => self.style.round_nanos = value.switch()?,
            "BOOLSTYLE" => self.style.booleans = value.choice(&BOOLEAN_STYLES)?,
            "DECIMALDELIM" => self.style.decimal_delimiter = value.choice(&[".", ","])?.as_bytes()[0],
            "INCLUDEZEROSECONDS" => self.style.zero_seconds = value.switch()?,
            "INCLUDEHEADER" => self.include_header = value.switch()?,
            "LOGDIR" => self.log_dir = value.sql.string()?,
            "SOCKETBUFSIZE" => self.socket_buffer_bytes = value.number(u64::MAX)?,
            "FORMAT" => drop(value.choice(&["TEXT"])?),
            "COMPRESS" | "LFINSTRING" => (!value.switch()?).then_some(()).ok_or_else(|| value.invalid())?,
            name => return Err(Error::unsupported(format!("the external table option {name}"))),
        }
        Ok(())
    }

    /// Refuses a transfer of these columns with a client of this type, if the server would.
    pub(super) fn check(&self, client_type: u16, columns: &[Column]) -> Result<()> {
        let source = self.remote_source.as_deref();
        let source =
            source.ok_or_else(|| Error::unsupported("a file on the server, which is what no REMOTESOURCE means"))?;
        let client = CLIENTS.into_iter().find(|client| client.0 == client_type);
        let (_, client, sources) =
            client.ok_or_else(|| Error::unsupported(format!("REMOTESOURCE for client type {client_type}")))?;
        if !sources.contains(&source) {
            return Err(errors::vendor(format!(
                "Remotesource option of external table was not defined to load/unload using a {client} client"
            )));
        }
        let refused = |column: &&Column| {
            column.ty.is_text() && self.encoding == if column.ty.is_national() { "LATIN9" } else { "UTF8" }
        };
        match columns.iter().find(refused) {
            Some(column) => {
                Err(Error::Invalid(format!("ENCODING {} cannot carry column {}", self.encoding, column.name)))
            }
            None => Ok(()),
        }
    }

    /// The size of a load's blocks, and whether it is not the one asked for.
    pub(super) fn block_bytes(&self) -> (u32, bool) {
        let bytes = self.socket_buffer_bytes.clamp(SOCKET_BUFFER_BYTES.0, SOCKET_BUFFER_BYTES.1);
        (bytes as u32, bytes != self.socket_buffer_bytes)
    }
}

/// One option, just before its value.
struct Setting<'a> {
    name: &'a str,
    sql: &'a mut Reader,
}

impl Setting<'_> {
    fn invalid(&self) -> Error {
        Error::unsupported(format!("this value of the external table option {}", self.name))
    }

    fn choice(&mut self, choices: &[&'static str]) -> Result<&'static str> {
        let value = self.sql.string().or_else(|_| self.sql.identifier())?;
        choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&value)).ok_or_else(|| self.invalid())
    }

    /// With no value, a switch is on.
    fn switch(&mut self) -> Result<bool> {
        const WORDS: [&str; 6] = ["FALSE", "OFF", "NO", "TRUE", "ON", "YES"];
        let is_quoted = matches!(self.sql.peek(), Token::SingleQuotedString(_));
        let word = if is_quoted { Some(self.choice(&WORDS)?) } else { self.sql.take_any(&WORDS) };
        Ok(word.is_none_or(|word| WORDS[3..].contains(&word)))
    }

    fn number(&mut self, largest: u64) -> Result<u64> {
        Some(self.sql.number()?).filter(|&number| number <= largest).ok_or_else(|| self.invalid())
    }

    fn byte(&mut self) -> Result<u8> {
        match self.sql.string().as_ref().map(String::as_bytes) {
            Ok(br"\t") => Ok(b'\t'),
            Ok(&[byte]) => Ok(byte),
            Ok(_) => Err(self.invalid()),
            Err(_) => Some(self.number(255)? as u8).filter(|&byte| byte > 0).ok_or_else(|| self.invalid()),
        }
    }

    fn punctuation(&mut self) -> Result<u8> {
        Some(self.byte()?).filter(|byte| byte.is_ascii() && !byte.is_ascii_digit()).ok_or_else(|| self.invalid())
    }
}
