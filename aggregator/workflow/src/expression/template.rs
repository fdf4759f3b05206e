//! Expressions where a file has them: in `${{ }}` within a value, and as an `if`.

use serde::{Deserialize, Serialize};

use super::evaluate::{Contexts, Status, Work};
use super::tree::{Expression, SyntaxError};
use crate::mistake::{Mistake, Place};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    parts: Vec<Part>,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Text(String),
    Expression(Expression),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub(crate) expression: Expression,
    pub(crate) place: Place,
}

impl Template {
    pub(crate) const OPENING: &str = "${{";

    pub(crate) fn parse(mut rest: &str, place: Place) -> Result<Self, SyntaxError> {
        let mut parts = Vec::new();
        while let Some((text, inside)) = rest.split_once(Self::OPENING) {
            let end = closing(inside).ok_or(SyntaxError::OpenBraces)?;
            parts.extend((!text.is_empty()).then(|| Part::Text(text.to_owned())));
            parts.push(Part::Expression(filled(&inside[..end])?));
            rest = &inside[end + 2..];
        }
        parts.extend((!rest.is_empty()).then(|| Part::Text(rest.to_owned())));
        Ok(Self { parts, place })
    }

    pub(crate) fn plain(text: &str, place: Place) -> Self {
        Self { parts: vec![Part::Text(text.to_owned())], place }
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.parts.iter().filter_map(|part| match part {
            Part::Expression(expression) => Some(expression),
            Part::Text(_) => None,
        })
    }

    pub(crate) fn reads(&self, context: &str) -> bool {
        self.expressions().any(|it| !it.keys_of(context).is_empty())
    }

    /// What an expression gives is never evaluated again.
    pub(crate) fn render(&self, contexts: &dyn Contexts, work: &Work) -> Result<String, Mistake> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(more) => text += more,
                Part::Expression(expression) => {
                    (expression.evaluate(contexts, Status::SUCCESS, work))
                        .and_then(|value| work.append(&mut text, &value))
                        .map_err(|why| self.place.error(why))?
                }
            }
        }
        Ok(text)
    }
}

impl Condition {
    /// A condition is bare, or in one `${{ }}`. With text around the braces it would always be
    /// true.
    pub(crate) fn parse(text: &str, place: Place) -> Result<Self, SyntaxError> {
        let expression = match filled(text) {
            Err(_) if text.contains(Template::OPENING) => {
                match &Template::parse(text.trim(), place.clone())?.parts[..] {
                    [Part::Expression(only)] => only.clone(),
                    _ => return Err(SyntaxError::PartlyText),
                }
            }
            bare => bare?,
        };
        Ok(Self { expression, place })
    }

    pub fn text(&self) -> &str {
        self.expression.text()
    }

    pub(crate) fn reads(&self, context: &str) -> bool {
        !self.expression.keys_of(context).is_empty()
    }

    /// A condition with no status function means `success() && …`.
    pub(crate) fn holds(
        &self,
        contexts: &dyn Contexts,
        status: Status,
        work: &Work,
    ) -> Result<bool, Mistake> {
        if !status.success && !self.expression.has_status_function() {
            return Ok(false);
        }
        let value = self.expression.evaluate(contexts, status, work);
        value.map(|it| it.is_true()).map_err(|why| self.place.error(format_args!("`if`: {why}")))
    }
}

fn filled(text: &str) -> Result<Expression, SyntaxError> {
    if text.trim().is_empty() { Err(SyntaxError::EndsEarly) } else { Expression::parse(text) }
}

/// The first `}}` outside quotes.
fn closing(inside: &str) -> Option<usize> {
    let mut is_quoted = false;
    inside.as_bytes().windows(2).position(|pair| {
        is_quoted ^= pair[0] == b'\'';
        !is_quoted && pair == b"}}"
    })
}
