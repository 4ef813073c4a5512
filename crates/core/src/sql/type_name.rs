//! The name of a type, as DDL and catalogs write it.

use std::str::FromStr;

use super::SyntaxError;
use super::token::{Kind, Token, tokens};
use crate::IntervalUnit;

/// A type's name, taken apart. What it means is for each database crate to say.
///
/// ```
/// let name: bulkwire_core::TypeName = "timestamp(3)  with time zone".parse()?;
/// assert_eq!((name.words.as_str(), &name.numbers[..]), ("TIMESTAMP WITH TIME ZONE", &[3][..]));
/// # Ok::<(), bulkwire_core::sql::SyntaxError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeName {
    /// Its words in capitals, with one space between; `[]` is a word.
    pub words: String,
    /// The numbers in its brackets, wherever those stand.
    pub numbers: Vec<u32>,
}

impl TypeName {
    pub(super) fn of(tokens: &[Token<'_>]) -> Option<TypeName> {
        let (mut words, mut numbers, mut in_brackets) = (Vec::new(), Vec::new(), false);
        for token in tokens {
            match (token.kind, token.text, in_brackets) {
                (Kind::Symbol, "(", false) | (Kind::Symbol, ")", true) => in_brackets = !in_brackets,
                (Kind::Symbol, ",", true) | (Kind::Symbol, "[", false) => {}
                (Kind::Symbol, "]", false) => words.push("[]".to_owned()),
                (Kind::Word, number, true) => numbers.push(number.parse().ok()?),
                (Kind::Word | Kind::QuotedName, word, false) | (Kind::Symbol, word @ ".", false) => {
                    words.push(word.to_uppercase());
                }
                _ => return None,
            }
        }
        (!in_brackets && !words.is_empty()).then(|| TypeName { words: words.join(" "), numbers })
    }

    /// The first and last field of `INTERVAL unit [TO unit]`. `None` for any other name, a bare `INTERVAL` too.
    pub fn interval_units(&self) -> Option<(IntervalUnit, IntervalUnit)> {
        let units = self.words.strip_prefix("INTERVAL ")?;
        let (from, to) = units.split_once(" TO ").unwrap_or((units, units));
        let unit = |word: &str| IntervalUnit::ALL.into_iter().find(|unit| unit.keyword() == word);
        Some((unit(from)?, unit(to)?)).filter(|(from, to)| from <= to)
    }
}

impl FromStr for TypeName {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<TypeName, SyntaxError> {
        TypeName::of(&tokens(text)?).ok_or_else(|| SyntaxError(format!("{text:?} is not the name of a type")))
    }
}
