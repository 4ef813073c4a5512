//! The COPY statement.

use sqlparser::ast::Expr;
use sqlparser::tokenizer::Token;

use crate::error::{Error, Result};
use crate::sql::{Name, Reader};
use crate::value::Type;
use crate::vertica::{errors, types};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Source {
    Stdin,
    LocalStdin,
    /// Paths or globs, which only the client ever opens.
    LocalFiles(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parser {
    Delimited,
    Native,
    NativeVarchar,
}

/// How a field is written. What a column leaves unset comes from the statement.
#[derive(Clone, Default)]
pub(super) struct FieldOptions {
    pub(super) delimiter: Option<u8>,
    /// `Some(None)` is NO ESCAPE.
    pub(super) escape: Option<Option<u8>>,
    pub(super) enclosure: Option<u8>,
    pub(super) null: Option<String>,
    pub(super) enforce_length: bool,
    pub(super) trim: Option<u8>,
    pub(super) format: Option<String>,
}

pub(super) enum Role {
    Column,
    Filler(Type),
    Computed(Box<Expr>),
}

pub(super) struct Item {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) options: FieldOptions,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) fields: FieldOptions,
    pub(super) terminator: Option<String>,
    pub(super) trailing_nullcols: bool,
    pub(super) skip: u64,
    pub(super) reject_max: Option<u64>,
    pub(super) rejected_data: Option<String>,
    pub(super) rejects_table: Option<Name>,
    pub(super) exceptions: Option<String>,
    pub(super) return_rejected: bool,
    pub(super) abort_on_error: bool,
    pub(super) no_commit: bool,
}

pub(super) struct Copy {
    pub(super) table: Name,
    pub(super) items: Option<Vec<Item>>,
    pub(super) source: Source,
    pub(super) gzip: bool,
    pub(super) parser: Parser,
    pub(super) options: Options,
}

impl Copy {
    /// Reads what follows the word COPY.
    pub(super) fn read(sql: &mut Reader) -> Result<Self> {
        let table = sql.name()?;
        let items = (*sql.peek() == Token::LParen).then(|| sql.bracketed(item)).transpose()?;
        sql.expect("FROM")?;
        let (source, gzip) = source(sql)?;
        sql.take("WITH");
        if let Some(parser) = sql.take_any(&["FIXEDWIDTH", "ORC", "PARQUET", "PARSER", "FILTER"]) {
            return Err(Error::unsupported(format!("COPY with {parser}")));
        }
        let parser = match sql.take_any(&["NATIVE VARCHAR", "NATIVE"]) {
            Some("NATIVE") => Parser::Native,
            Some(_) => Parser::NativeVarchar,
            None => Parser::Delimited,
        };
        let mut options = Options::default();
        let mut seen = Vec::new();
        while let Some(option) = statement_option(sql, &mut options)? {
            if seen.contains(&option) {
                return Err(Error::Syntax(format!("at a second {option}")));
            }
            seen.push(option);
        }
        sql.end()?;
        let copy = Self { table, items, source, gzip, parser, options };
        copy.check().map(|()| copy)
    }

    fn check(&self) -> Result<()> {
        let options @ Options { fields, .. } = &self.options;
        let names_file = options.rejected_data.is_some() || options.exceptions.is_some();
        let delimits = fields.delimiter.is_some()
            || fields.escape.is_some()
            || fields.enclosure.is_some()
            || fields.null.is_some();
        let refusal = if options.return_rejected && (names_file || options.rejects_table.is_some()) {
            "COPY LOCAL does not support rejected row numbers with exceptions or rejected data options"
        } else if names_file && options.rejects_table.is_some() {
            "REJECTED DATA AS TABLE cannot be used with reject or exception files"
        } else if self.source == Source::Stdin && options.return_rejected {
            "RETURNREJECTED needs COPY LOCAL"
        } else if self.source == Source::Stdin && names_file {
            "The sandbox writes no files: use COPY LOCAL, or REJECTED DATA AS TABLE"
        } else if self.parser != Parser::Delimited
            && (delimits || options.terminator.is_some() || options.trailing_nullcols)
        {
            "The native parsers take no options of the delimited parser"
        } else if options.terminator.as_deref() == Some("") {
            "RECORD TERMINATOR cannot be empty"
        } else {
            return Ok(());
        };
        Err(errors::vendor("0A000", 2732, refusal))
    }
}

fn item(sql: &mut Reader) -> Result<Item> {
    let name = sql.identifier()?;
    let role = match sql.take_any(&["FILLER", "AS"]) {
        Some("FILLER") => Role::Filler(types::column(&name, &sql.type_name()?)?.ty),
        Some(_) => Role::Computed(Box::new(sql.expr()?)),
        None => Role::Column,
    };
    let mut options = FieldOptions::default();
    loop {
        if sql.take("FORMAT") {
            options.format = Some(sql.string()?.to_lowercase());
        } else if sql.take("TRIM") {
            options.trim = Some(byte(sql, "TRIM", 1)?);
        } else if field_option(sql, &mut options)?.is_none() {
            return Ok(Item { name, role, options });
        }
    }
}

fn source(sql: &mut Reader) -> Result<(Source, bool)> {
    if sql.take("STDIN") {
        return Ok((Source::Stdin, is_gzip(sql)?));
    }
    sql.expect("LOCAL").map_err(|_| Error::unsupported("COPY from a path on the server"))?;
    if sql.take("STDIN") {
        return Ok((Source::LocalStdin, is_gzip(sql)?));
    }
    let (paths, gzip): (Vec<_>, Vec<_>) = sql.list(|sql| Ok((sql.string()?, is_gzip(sql)?)))?.into_iter().unzip();
    if gzip.contains(&!gzip[0]) {
        return Err(Error::unsupported("files of mixed compression in one COPY"));
    }
    Ok((Source::LocalFiles(paths), gzip[0]))
}

fn is_gzip(sql: &mut Reader) -> Result<bool> {
    match sql.take_any(&["UNCOMPRESSED", "GZIP", "BZIP", "ZSTD", "LZO"]) {
        None | Some("UNCOMPRESSED") => Ok(false),
        Some("GZIP") => Ok(true),
        Some(other) => Err(Error::unsupported(format!("{other} compression"))),
    }
}

/// Takes one option, and gives its name.
fn statement_option(sql: &mut Reader, options: &mut Options) -> Result<Option<&'static str>> {
    let option = sql.take_any(&[
        "TRAILING NULLCOLS",
        "RECORD TERMINATOR",
        "SKIP",
        "REJECTMAX",
        "REJECTED DATA",
        "EXCEPTIONS",
        "RETURNREJECTED",
        "ABORT ON ERROR",
        "STREAM NAME",
        "NO COMMIT",
        "AUTO",
        "DIRECT",
        "TRICKLE",
    ]);
    match option {
        Some("TRAILING NULLCOLS") => options.trailing_nullcols = true,
        Some("RECORD TERMINATOR") => options.terminator = Some(sql.string()?),
        Some("SKIP") => options.skip = sql.number()?,
        Some("REJECTMAX") => options.reject_max = Some(sql.number()?),
        Some("REJECTED DATA") if sql.take("AS TABLE") => options.rejects_table = Some(sql.name()?),
        Some("REJECTED DATA") => options.rejected_data = Some(sql.string()?),
        Some("EXCEPTIONS") => options.exceptions = Some(sql.string()?),
        Some("RETURNREJECTED") => options.return_rejected = true,
        Some("ABORT ON ERROR") => options.abort_on_error = true,
        Some("STREAM NAME") => drop(sql.string()?),
        Some("NO COMMIT") => options.no_commit = true,
        // Current releases ignore it.
        Some(_) => return Ok(Some("load method")),
        None => return field_option(sql, &mut options.fields),
    }
    Ok(option)
}

fn field_option(sql: &mut Reader, options: &mut FieldOptions) -> Result<Option<&'static str>> {
    let Some(option) = sql.take_any(&["DELIMITER", "ESCAPE", "NO ESCAPE", "ENCLOSED", "NULL", "ENFORCELENGTH"]) else {
        return Ok(None);
    };
    sql.take(if option == "ENCLOSED" { "BY" } else { "AS" });
    match option {
        "DELIMITER" => options.delimiter = Some(byte(sql, option, 0)?),
        "ESCAPE" => options.escape = Some(Some(byte(sql, option, 1)?)),
        "NO ESCAPE" => options.escape = Some(None),
        "ENCLOSED" => options.enclosure = Some(byte(sql, option, 1)?),
        "NULL" => options.null = Some(sql.string()?),
        _ => options.enforce_length = true,
    }
    Ok(Some(option.trim_start_matches("NO ")))
}

fn byte(sql: &mut Reader, option: &str, lowest: u8) -> Result<u8> {
    match sql.string()?.as_bytes() {
        &[byte] if byte >= lowest => Ok(byte),
        _ => Err(errors::vendor("22023", 2727, format!("COPY {option} must be a single ASCII character"))),
    }
}
