//! Reads the columns of a `CREATE TABLE` statement, and steps over each vendor's other clauses.

use std::collections::HashSet;

use super::token::{Token, tokens};
use super::{Identifier, SyntaxError, TableName, TypeName, split_statements};

/// A `CREATE TABLE` statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CreateTable {
    /// The table that it names.
    pub name: TableName,
    /// Its columns.
    pub columns: Vec<ColumnDefinition>,
    /// All that follows the name, as written.
    pub body: String,
}

/// A column of a [`CreateTable`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnDefinition {
    /// Its name.
    pub name: Identifier,
    /// Its type.
    pub type_name: TypeName,
    /// Whether it is neither `NOT NULL` nor part of the primary key.
    pub nullable: bool,
    /// Whether it has a `DEFAULT` or is an identity.
    pub has_default: bool,
}

const TABLE_CLAUSES: [&str; 6] = ["CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "LIKE"];
const COLUMN_CLAUSES: [&str; 17] = [
    "NOT",
    "NULL",
    "DEFAULT",
    "CONSTRAINT",
    "PRIMARY",
    "UNIQUE",
    "REFERENCES",
    "CHECK",
    "COLLATE",
    "GENERATED",
    "ENCODING",
    "ACCESSRANK",
    "SET",
    "COMPRESSION",
    "STORAGE",
    "ENABLED",
    "DISABLED",
];

impl CreateTable {
    /// Every `CREATE TABLE` with a column list in a script. Its other statements are passed over.
    pub fn all_in(script: &str) -> Result<Vec<CreateTable>, SyntaxError> {
        let statements = split_statements(script)?;
        statements.iter().filter_map(|statement| CreateTable::read(&statement.sql).transpose()).collect()
    }

    fn read(sql: &str) -> Result<Option<CreateTable>, SyntaxError> {
        let tokens = tokens(sql)?;
        let starts_with = |at: usize, words: &[&str]| {
            tokens
                .get(at..at + words.len())
                .is_some_and(|found| found.iter().zip(words).all(|(token, word)| token.is(word)))
        };
        let name_at = if starts_with(2, &["IF", "NOT", "EXISTS"]) { 5 } else { 2 };
        let open = tokens.iter().position(|token| token.is("("));
        let Some(open) = open.filter(|open| starts_with(0, &["CREATE", "TABLE"]) && *open > name_at) else {
            return Ok(None);
        };
        // More words than a name start another form, such as `AS` or `PARTITION OF`.
        if tokens[name_at..open].windows(2).any(|pair| !pair[0].is(".") && !pair[1].is(".")) {
            return Ok(None);
        }
        let name: TableName = tokens[name_at..open].iter().map(|token| token.text).collect::<String>().parse()?;
        let Some((items, close)) = list_items(&tokens[open..]) else {
            return Err(SyntaxError(format!("the column list of {name} never closes")));
        };
        if starts_with(open + close + 1, &["AS"]) {
            return Ok(None);
        }

        let (constraints, columns): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_table_clause(item));
        let key: HashSet<_> = constraints.into_iter().flat_map(primary_key).collect();
        let columns = columns.into_iter().map(|item| column(sql, item, &key)).collect::<Result<_, _>>()?;
        Ok(Some(CreateTable { name, columns, body: sql[tokens[open].start..].to_owned() }))
    }
}

/// Each token with the number of brackets that are open after it.
fn with_depths<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = (&'a Token<'a>, i32)> {
    tokens.iter().scan(0, |depth, token| {
        *depth += i32::from(token.is_any(&["(", "["])) - i32::from(token.is_any(&[")", "]"]));
        Some((token, *depth))
    })
}

/// The items, none empty, of the list that the first token opens, and the index of the token that closes it.
fn list_items<'a>(tokens: &'a [Token<'a>]) -> Option<(Vec<&'a [Token<'a>]>, usize)> {
    let (mut items, mut start) = (Vec::new(), 1);
    for (at, (token, depth)) in with_depths(tokens).enumerate() {
        if depth == 0 || (depth == 1 && token.is(",")) {
            items.extend(tokens.get(start..at).filter(|item| !item.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            return Some((items, at));
        }
    }
    None
}

fn is_table_clause(item: &[Token<'_>]) -> bool {
    // `EXCLUDE` is not reserved, so a column may have that name.
    item[0].is_any(&TABLE_CLAUSES)
        || matches!(item, [first, next, ..] if first.is("EXCLUDE") && next.is_any(&["USING", "("]))
}

/// The names, in capitals, that a table's clause makes its primary key.
fn primary_key<'a>(clause: &'a [Token<'a>]) -> impl Iterator<Item = String> {
    let names =
        clause.windows(2).position(|pair| pair[0].is("PRIMARY") && pair[1].is("KEY")).map(|at| &clause[at + 2..]);
    let names = names.unwrap_or_default().iter().take_while(|token| !token.is(")"));
    names.filter_map(Token::identifier).map(|name| name.text.to_uppercase())
}

fn column(sql: &str, item: &[Token<'_>], key: &HashSet<String>) -> Result<ColumnDefinition, SyntaxError> {
    let (first, rest) = (item[0], &item[1..]);
    let type_tokens = &rest[..rest.iter().take_while(|token| !token.is_any(&COLUMN_CLAUSES)).count()];
    let (Some(name), Some(type_name)) = (first.identifier(), TypeName::of(type_tokens)) else {
        let text = &sql[first.start..item[item.len() - 1].end()];
        return Err(SyntaxError(format!("{text:?} is not a column's name and type")));
    };
    // What stands in brackets, as in `CHECK (a IS NOT NULL OR b > 0)`, says nothing of this column.
    let outer: Vec<_> = with_depths(item).filter(|(_, depth)| *depth == 0).map(|(token, _)| token).collect();
    let has = |one: &str, two: &str| outer.windows(2).any(|pair| pair[0].is(one) && pair[1].is(two));
    let fills_itself = ["DEFAULT", "GENERATED", "IDENTITY", "AUTO_INCREMENT", "SERIAL", "BIGSERIAL", "SMALLSERIAL"];
    let has_default = outer.windows(2).any(|pair| !pair[0].is("SET") && pair[1].is_any(&fills_itself));
    let nullable = !has("NOT", "NULL") && !has("PRIMARY", "KEY") && !key.contains(&name.text.to_uppercase());
    Ok(ColumnDefinition { name, type_name, nullable, has_default })
}
