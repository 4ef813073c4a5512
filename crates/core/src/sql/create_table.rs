//! Reads the columns of a `CREATE TABLE` statement, and steps over each vendor's other clauses.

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
    /// Whether it lacks both `NOT NULL` and `PRIMARY KEY`.
    pub nullable: bool,
    /// Whether it has a `DEFAULT` or is an identity.
    pub has_default: bool,
}

const TABLE_CLAUSES: [&str; 7] = ["CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "EXCLUDE", "LIKE"];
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
        let is_preamble = |token: &&Token<'_>| token.is_any(&["CREATE", "TABLE", "IF", "NOT", "EXISTS"]);
        let name_at = tokens.iter().take_while(is_preamble).count();
        let is_create_table = name_at >= 2 && tokens[0].is("CREATE") && tokens[1].is("TABLE");
        let open = tokens.iter().position(|token| token.is("(") || token.is("AS"));
        let Some(open) = open.filter(|open| is_create_table && *open > name_at && tokens[*open].is("(")) else {
            return Ok(None);
        };
        let name: TableName = sql[tokens[name_at].start..tokens[open - 1].end()].parse()?;

        let (mut columns, mut start, mut depth) = (Vec::new(), open + 1, 0);
        for (at, token) in tokens.iter().enumerate().skip(open) {
            depth += i32::from(token.is_any(&["(", "["])) - i32::from(token.is_any(&[")", "]"]));
            if depth == 0 || (depth == 1 && token.is(",")) {
                columns.extend(column(sql, &tokens[start..at])?);
                start = at + 1;
            }
            if depth == 0 {
                return Ok(Some(CreateTable { name, columns, body: sql[tokens[open].start..].to_owned() }));
            }
        }
        Err(SyntaxError(format!("the column list of {name} never closes")))
    }
}

fn column(sql: &str, tokens: &[Token<'_>]) -> Result<Option<ColumnDefinition>, SyntaxError> {
    let Some((first, rest)) = tokens.split_first().filter(|(first, _)| !first.is_any(&TABLE_CLAUSES)) else {
        return Ok(None);
    };
    let (type_tokens, clauses) = rest.split_at(rest.iter().take_while(|token| !token.is_any(&COLUMN_CLAUSES)).count());
    let (Some(name), Some(type_name)) = (first.identifier(), TypeName::of(type_tokens)) else {
        let text = &sql[first.start..tokens[tokens.len() - 1].end()];
        return Err(SyntaxError(format!("{text:?} is not a column's name and type")));
    };
    let has = |one: &str, two: &str| clauses.windows(2).any(|pair| pair[0].is(one) && pair[1].is(two));
    let fills_itself = ["DEFAULT", "GENERATED", "IDENTITY", "AUTO_INCREMENT", "SERIAL", "BIGSERIAL", "SMALLSERIAL"];
    let has_default = rest.iter().any(|token| token.is_any(&fills_itself));
    Ok(Some(ColumnDefinition { name, type_name, nullable: !has("NOT", "NULL") && !has("PRIMARY", "KEY"), has_default }))
}
