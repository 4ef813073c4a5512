//! Teaches `sqlparser` the warehouses' type names, which it would otherwise misread in casts.

use std::ops::RangeInclusive;

use sqlparser::ast::{CastKind, DataType, Expr, Ident, ObjectName, TypeModifier, Value};
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::error::Error;
use crate::value::Type;

/// A type as written, for a dialect to resolve: `TIME(3) WITH TIME ZONE` is `TIME WITH TIME ZONE` and `[3]`.
pub(crate) struct TypeName {
    /// In upper case, with single spaces between.
    pub(crate) words: String,
    pub(crate) sizes: Vec<u32>,
}

impl TypeName {
    pub(super) fn parse(parser: &mut Parser<'_>) -> Result<Self, ParserError> {
        let first = parser.parse_identifier()?.value.to_uppercase();
        Self::parse_rest(first, parser)
    }

    fn parse_rest(first: String, parser: &mut Parser<'_>) -> Result<Self, ParserError> {
        let followers: &[&str] = match first.as_str() {
            "DOUBLE" => &["PRECISION"],
            "LONG" => &["VARCHAR", "VARBINARY"],
            "NATIONAL" => &["CHARACTER", "CHAR", "VARYING"],
            "CHARACTER" | "CHAR" | "BINARY" => &["VARYING"],
            "TIME" | "TIMESTAMP" => &["WITH", "WITHOUT", "TIME", "ZONE", "TIMEZONE"],
            "INTERVAL" => &["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO"],
            _ => &[],
        };
        let mut name = Self { words: first, sizes: Vec::new() };
        loop {
            if parser.consume_token(&Token::LParen) {
                let sizes = parser.parse_comma_separated(Parser::parse_literal_uint)?;
                name.sizes.extend(sizes.into_iter().map(|size| u32::try_from(size).unwrap_or(u32::MAX)));
                parser.expect_token(&Token::RParen)?;
            } else if let Some(word) = followers.iter().find(|word| is_word(&parser.peek_token_ref().token, word)) {
                parser.advance_token();
                name.words = format!("{} {word}", name.words);
            } else {
                return Ok(name);
            }
        }
    }

    /// The only size, or `default` if none is written.
    pub(crate) fn size(&self, default: u32, allowed: RangeInclusive<u32>) -> Option<u32> {
        match self.sizes[..] {
            [] => Some(default),
            [size] => Some(size),
            _ => None,
        }
        .filter(|size| allowed.contains(size))
    }

    /// The decimal type of the sizes, or of `default` if none is written.
    pub(crate) fn numeric(&self, default: (u32, u32), max_precision: u32) -> Option<Type> {
        let (precision, scale) = match self.sizes[..] {
            [] => default,
            [precision] => (precision, 0),
            [precision, scale] => (precision, scale),
            _ => return None,
        };
        ((1..=max_precision).contains(&precision) && scale <= precision).then_some(Type::Numeric { precision, scale })
    }

    pub(crate) fn unknown(&self) -> Error {
        let sizes = self.sizes.iter().map(|size| format!(" {size}")).collect::<String>();
        Error::unsupported(format!("the type {}{sizes}", self.words))
    }

    /// The name that [`Self::cast`] put into a syntax tree.
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        let DataType::Custom(words, sizes) = data_type else { return None };
        Some(Self { words: words.to_string(), sizes: sizes.iter().flat_map(|size| size.to_string().parse()).collect() })
    }

    fn cast(self, expr: Expr) -> Expr {
        let sizes = self.sizes.iter().map(|size| TypeModifier::Number(size.to_string(), false)).collect();
        let data_type = DataType::Custom(ObjectName::from(vec![Ident::new(self.words)]), sizes);
        Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, format: None }
    }
}

pub(crate) fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

#[derive(Debug)]
pub(super) struct Grammar;

impl Dialect for Grammar {
    fn is_identifier_start(&self, ch: char) -> bool {
        ch.is_ascii_alphabetic() || ch == '_' || !ch.is_ascii()
    }

    fn is_identifier_part(&self, ch: char) -> bool {
        self.is_identifier_start(ch) || ch.is_ascii_digit() || ch == '$'
    }

    fn is_delimited_identifier_start(&self, ch: char) -> bool {
        ch == '"'
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn parse_prefix(&self, parser: &mut Parser<'_>) -> Option<Result<Expr, ParserError>> {
        const LITERAL_TYPES: [&str; 6] = ["DATE", "TIME", "TIMETZ", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL"];
        match parser.peek_tokens() {
            [word, Token::LParen] if is_word(&word, "CAST") => Some(parse_cast(parser)),
            [word, Token::SingleQuotedString(text)] => {
                let first = LITERAL_TYPES.into_iter().find(|name| is_word(&word, name))?;
                parser.advance_token();
                parser.advance_token();
                let literal = Expr::value(Value::SingleQuotedString(text));
                Some(TypeName::parse_rest(first.to_owned(), parser).map(|name| name.cast(literal)))
            }
            _ => None,
        }
    }

    fn parse_infix(&self, parser: &mut Parser<'_>, expr: &Expr, _: u8) -> Option<Result<Expr, ParserError>> {
        parser.consume_token(&Token::DoubleColon).then(|| TypeName::parse(parser).map(|name| name.cast(expr.clone())))
    }
}

fn parse_cast(parser: &mut Parser<'_>) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.expect_token(&Token::LParen)?;
    let expr = parser.parse_expr()?;
    parser.expect_keyword_is(Keyword::AS)?;
    let name = TypeName::parse(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(name.cast(expr))
}
