//! Where Netezza's SQL differs from what the dialects share.

use sqlparser::ast::SetExpr;
use sqlparser::tokenizer::Token;

use crate::db::Rules;
use crate::error::{Error, Result};
use crate::sql::{self, Change, Definition, ObjectKind, Reader, Statement, TableDefinition, TableShape, is_word};

const MAX_DISTRIBUTION_COLUMNS: usize = 4;

/// The tokens of each statement, with the default schema filled in to `db..table`.
pub(super) fn split(text: &str, rules: &Rules) -> Result<Vec<Vec<Token>>> {
    let adapt = |tokens: Vec<Token>| {
        let mut adapted = Vec::with_capacity(tokens.len());
        for token in tokens {
            match token {
                Token::EscapedStringLiteral(_) => {
                    return Err(Error::Syntax("at a string that opens with E".to_owned()));
                }
                Token::NationalStringLiteral(text) => adapted.push(Token::SingleQuotedString(text)),
                Token::Period if adapted.last() == Some(&token) => {
                    adapted.extend([Token::make_word(rules.default_schema, Some('"')), token]);
                }
                other => adapted.push(other),
            }
        }
        Ok(adapted)
    };
    sql::split(text, rules.names)?.into_iter().map(adapt).collect()
}

/// Reads one of the shared statements, and refuses the forms of them that Netezza lacks.
pub(super) fn statement(mut tokens: Vec<Token>) -> Result<Statement> {
    let distribute_at = tokens.iter().position(|token| is_word(token, "DISTRIBUTE"));
    let mut distribution = distribute_at.map(|at| distribution(&mut Reader::new(tokens.split_off(at)))).transpose()?;
    let sql = &mut Reader::new(tokens);
    let mut statement = if sql.take("DROP TABLE") {
        let (names, if_present) = (sql.list(Reader::name)?, sql.take("IF EXISTS"));
        Statement::Definition(Definition::Drop { kind: ObjectKind::Table, names, if_present })
    } else if sql.take_any(&["TRUNCATE TABLE", "TRUNCATE"]).is_some() {
        Statement::Definition(Definition::Truncate(sql.name()?))
    } else {
        Statement::read(sql, |_, _| Ok(false))?
    };
    sql.end()?;
    match &mut statement {
        Statement::Definition(Definition::CreateTable(table)) => adapt_table(table, distribution.take())?,
        Statement::Change(change) => {
            if let Change::Insert { rows, .. } = &**change
                && matches!(&*rows.body, SetExpr::Values(values) if values.rows.len() > 1)
            {
                return Err(Error::Syntax("at the second row of VALUES, which takes only one".to_owned()));
            }
        }
        _ => {}
    }
    distribution.map_or(Ok(statement), |_| Err(Error::Syntax("at or near \"DISTRIBUTE\"".to_owned())))
}

/// No columns means a random distribution.
fn distribution(sql: &mut Reader) -> Result<Vec<String>> {
    sql.expect("DISTRIBUTE ON")?;
    let columns = match sql.take_any(&["RANDOM", "HASH"]) {
        Some("RANDOM") => Vec::new(),
        _ => sql.bracketed(Reader::identifier)?,
    };
    if columns.len() > MAX_DISTRIBUTION_COLUMNS {
        return Err(Error::Invalid(format!(
            "a table can be distributed on at most {MAX_DISTRIBUTION_COLUMNS} columns"
        )));
    }
    sql.end().map(|()| columns)
}

fn adapt_table(table: &mut TableDefinition, distribution: Option<Vec<String>>) -> Result<()> {
    let first_column = match &table.shape {
        TableShape::Like(_) => return Err(Error::Syntax("at or near \"LIKE\"".to_owned())),
        TableShape::Columns(_, keys) if keys.iter().any(|key| key.enforced) => {
            return Err(Error::Syntax("at or near \"ENABLED\"".to_owned()));
        }
        TableShape::Columns(columns, _) => columns.first().map(|column| column.name.clone()),
        TableShape::Query(_) => None,
    };
    table.distribution = distribution.unwrap_or_else(|| Vec::from_iter(first_column));
    table.preserves_rows = true;
    Ok(())
}
