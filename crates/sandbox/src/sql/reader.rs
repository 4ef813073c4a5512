//! A cursor over the tokens of one statement.

use std::borrow::Cow;
use std::fmt;

use sqlparser::ast::{Expr, ObjectName, Query, TableFactor};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::grammar::{Grammar, TypeName, is_word};
use crate::error::{Error, Result};

const MAX_NAME_BYTES: usize = 128;
/// Bounds the depth of a syntax tree, which is copied, printed and freed by recursion.
const MAX_STATEMENT_TOKENS: usize = 40_000;

/// How a dialect matches names.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    /// What becomes of a name that is not in quotes.
    pub(crate) fold: fn(&str) -> String,
    pub(crate) case_matters: bool,
}

impl Names {
    pub(crate) fn same(self, left: &str, right: &str) -> bool {
        if self.case_matters { left == right } else { left.eq_ignore_ascii_case(right) }
    }
}

/// The name of a table or view.
#[derive(Clone)]
pub(crate) struct Name {
    pub(crate) database: Option<String>,
    pub(crate) schema: Option<String>,
    pub(crate) table: String,
}

impl Name {
    fn from_parts(mut parts: Vec<String>) -> Result<Self> {
        match (parts.pop(), parts.pop()) {
            (Some(table), schema) if parts.len() <= 1 => Ok(Self { database: parts.pop(), schema, table }),
            _ => Err(Error::Syntax("a name has too many parts".to_owned())),
        }
    }

    pub(crate) fn of(name: &ObjectName) -> Result<Self> {
        Self::from_parts(name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.table)
    }
}

/// The tokens of each statement in `sql` that is not empty.
pub(crate) fn split(sql: &str, names: Names) -> Result<Vec<Vec<Token>>> {
    let mut tokens = tokenize(sql)?;
    for token in &mut tokens {
        let Token::Word(word) = token else { continue };
        if word.value.is_empty() || word.value.len() > MAX_NAME_BYTES {
            return Err(Error::Syntax(format!("the name \"{}\" is not 1 to {MAX_NAME_BYTES} bytes long", word.value)));
        }
        if word.quote_style.is_none() {
            word.value = (names.fold)(&word.value);
        }
    }
    let checked =
        |statement: &[Token]| match statement.iter().filter(|token| !matches!(token, Token::Whitespace(_))).count() {
            0 => None,
            1..=MAX_STATEMENT_TOKENS => Some(Ok(statement.to_vec())),
            _ => Some(Err(Error::unsupported(format!("a statement of more than {MAX_STATEMENT_TOKENS} tokens")))),
        };
    tokens.split(|token| *token == Token::SemiColon).filter_map(checked).collect()
}

/// `sqlparser` stumbles over the underscore in `db.._v_table`, and not once a space is put before it.
fn tokenize(sql: &str) -> Result<Vec<Token>> {
    let mut sql = Cow::from(sql);
    loop {
        let error = match Tokenizer::new(&Grammar, &sql).tokenize() {
            Ok(tokens) => return Ok(tokens),
            Err(error) => error,
        };
        let [line, column] =
            [error.location.line, error.location.column].map(|from_one| from_one.saturating_sub(1) as usize);
        let line_start: usize = sql.split_inclusive('\n').take(line).map(str::len).sum();
        let at = line_start + sql[line_start..].chars().take(column).map(char::len_utf8).sum::<usize>();
        if !(sql[..at].ends_with('.') && sql[at..].starts_with("._")) {
            return Err(Error::Syntax(error.to_string()));
        }
        sql.to_mut().insert(at + 1, ' ');
    }
}

pub(crate) struct Reader(Parser<'static>);

impl Reader {
    pub(crate) fn new(tokens: Vec<Token>) -> Self {
        Self(Parser::new(&Grammar).with_tokens(tokens))
    }

    /// Reads text that [`Self::source`] gave.
    pub(crate) fn of(source: &str, names: Names) -> Result<Self> {
        Ok(Self::new(split(source, names)?.concat()))
    }

    /// Whether the space-separated `words` come next.
    pub(crate) fn sees(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(n, word)| is_word(&self.0.peek_nth_token_ref(n).token, word))
    }

    /// Whether `word` comes anywhere in the statement.
    pub(crate) fn mentions(&self, word: &str) -> bool {
        let tokens = (0..).map(|index| &self.0.token_at(index).token);
        tokens.take_while(|token| **token != Token::EOF).any(|token| is_word(token, word))
    }

    /// Takes the space-separated `words` if they all come next.
    pub(crate) fn take(&mut self, words: &str) -> bool {
        let seen = self.sees(words);
        if seen {
            words.split(' ').for_each(|_| self.0.advance_token());
        }
        seen
    }

    pub(crate) fn take_any<'a>(&mut self, choices: &[&'a str]) -> Option<&'a str> {
        choices.iter().copied().find(|words| self.take(words))
    }

    pub(crate) fn expect(&mut self, words: &str) -> Result<()> {
        if self.take(words) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub(crate) fn peek(&self) -> &Token {
        &self.0.peek_token_ref().token
    }

    pub(crate) fn take_token(&mut self, token: &Token) -> bool {
        self.0.consume_token(token)
    }

    pub(crate) fn expect_token(&mut self, token: &Token) -> Result<()> {
        if self.take_token(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub(crate) fn end(&mut self) -> Result<()> {
        self.expect_token(&Token::EOF)
    }

    /// Takes the rest of BEGIN, COMMIT or ROLLBACK.
    pub(crate) fn end_of_control(&mut self) -> Result<()> {
        self.take_any(&["WORK", "TRANSACTION"]);
        self.end()
    }

    /// Takes the rest of a SET, and gives the value in lower case.
    pub(crate) fn setting(&mut self) -> Result<String> {
        let _ = self.take("TO") || self.take_token(&Token::Eq);
        let value = self.string().or_else(|_| self.identifier())?.to_lowercase();
        self.end().map(|()| value)
    }

    pub(crate) fn unexpected(&self) -> Error {
        Error::Syntax(match self.peek() {
            Token::EOF => "at end of input".to_owned(),
            token => format!("at or near \"{token}\""),
        })
    }

    fn next<T>(&mut self, accept: impl FnOnce(&Token) -> Option<T>) -> Result<T> {
        let found = accept(self.peek()).ok_or_else(|| self.unexpected())?;
        self.0.advance_token();
        Ok(found)
    }

    pub(crate) fn identifier(&mut self) -> Result<String> {
        self.next(|token| if let Token::Word(word) = token { Some(word.value.clone()) } else { None })
    }

    pub(crate) fn string(&mut self) -> Result<String> {
        self.next(|token| if let Token::SingleQuotedString(text) = token { Some(text.clone()) } else { None })
    }

    pub(crate) fn number(&mut self) -> Result<u64> {
        self.next(|token| if let Token::Number(digits, _) = token { digits.parse().ok() } else { None })
    }

    pub(crate) fn name(&mut self) -> Result<Name> {
        let mut parts = vec![self.identifier()?];
        while self.take_token(&Token::Period) {
            parts.push(self.identifier()?);
        }
        Name::from_parts(parts)
    }

    pub(crate) fn type_name(&mut self) -> Result<TypeName> {
        Ok(TypeName::parse(&mut self.0)?)
    }

    pub(crate) fn expr(&mut self) -> Result<Expr> {
        Ok(self.0.parse_expr()?)
    }

    /// An expression that stops short of a comparison, so that a `NOT NULL` after it is left alone.
    pub(crate) fn operand(&mut self) -> Result<Expr> {
        Ok(self.0.parse_subexpr(Grammar.prec_value(Precedence::Eq))?)
    }

    pub(crate) fn query(&mut self) -> Result<Box<Query>> {
        Ok(self.0.parse_query()?)
    }

    pub(crate) fn table(&mut self) -> Result<TableFactor> {
        Ok(self.0.parse_table_factor()?)
    }

    /// Whether a query comes next, perhaps in brackets.
    pub(crate) fn sees_query(&self) -> bool {
        let first = (0..).map(|n| &self.0.peek_nth_token_ref(n).token).take(16).find(|token| **token != Token::LParen);
        first.is_some_and(|token| is_word(token, "SELECT") || is_word(token, "WITH"))
    }

    /// One or more items with commas between.
    pub(crate) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(crate) fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        let items = self.list(item)?;
        self.expect_token(&Token::RParen)?;
        Ok(items)
    }

    /// Reads something and gives its text, for the catalog to keep.
    pub(crate) fn source<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<String> {
        let start = self.0.index();
        item(self)?;
        // A token's own `Display` does not double the quotes inside it.
        let print = |index| match &self.0.token_at(index).token {
            Token::SingleQuotedString(text) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            Token::Word(word) if word.quote_style.is_some() => format!("\"{}\"", word.value.replace('"', "\"\"")),
            Token::Whitespace(_) | Token::EOF => " ".to_owned(),
            other => other.to_string(),
        };
        Ok((start..self.0.index()).map(print).collect::<String>().trim().to_owned())
    }
}
