//! An expression's text as tokens.

use super::tree::SyntaxError;
use super::value::parse_number;

/// The longer operators come first, so that `<=` wins over `<`.
const SIGNS: [&str; 16] =
    ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "(", ")", "[", "]", ",", ".", "*"];

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub source: &'a str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sign,
    Word,
    Number(f64),
    /// A string literal. The token's source includes the quotes.
    Text,
}

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let (mut tokens, mut rest) = (Vec::<Token<'_>>::new(), text.trim_start());
    while !rest.is_empty() {
        let follows_value =
            tokens.last().is_some_and(|it| it.kind != Kind::Sign || ")]*".contains(it.source));
        let token = next(rest, follows_value)?;
        rest = rest[token.source.len()..].trim_start();
        tokens.push(token);
    }
    Ok(tokens)
}

/// A `.` begins a number, unless it follows a value.
fn next(rest: &str, follows_value: bool) -> Result<Token<'_>, SyntaxError> {
    let is_number = rest.starts_with(|c: char| c.is_ascii_digit() || "+-".contains(c))
        || (rest.starts_with('.') && !follows_value);
    if rest.starts_with('\'') {
        return Ok(Token { source: quoted(rest).ok_or(SyntaxError::OpenQuote)?, kind: Kind::Text });
    } else if rest.starts_with('"') {
        return Err(SyntaxError::DoubleQuote);
    } else if let Some(sign) = SIGNS.iter().find(|sign| !is_number && rest.starts_with(*sign)) {
        return Ok(Token { source: sign, kind: Kind::Sign });
    }
    let is_end =
        |c: char| c.is_whitespace() || "()[],!<>=&|".contains(c) || (c == '.' && !is_number);
    let end = rest.char_indices().skip(1).find(|(_, c)| is_end(*c));
    let source = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    let is_word = source.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let kind = match is_number {
        true => parse_number(source).map(Kind::Number),
        false => is_word.then_some(Kind::Word),
    };
    kind.map(|kind| Token { source, kind }).ok_or_else(|| SyntaxError::Unexpected(source.into()))
}

/// The string literal, up to its closing quote. Two quotes stand for one.
fn quoted(rest: &str) -> Option<&str> {
    let mut end = 0;
    while rest[end..].starts_with('\'') {
        end += rest[end + 1..].find('\'')? + 2;
    }
    Some(&rest[..end])
}
