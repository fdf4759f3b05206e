//! The one pattern language of refs, paths, artifacts, repositories and nodes.
//!
//! `globset` builds an automaton of tens of kilobytes for each pattern, and a stranger's pull may
//! hold thousands. This matcher builds none, and takes O(pattern × text) time.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

const MAX_BYTES: usize = 256;
const MAX_BRACES: usize = 8;

#[derive(Clone, Debug)]
pub struct Glob {
    text: String,
    tokens: Vec<Token>,
    has_folders: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PatternError {
    #[error("a pattern may have at most {MAX_BYTES} bytes and {MAX_BRACES} pairs of braces")]
    TooLarge,
    #[error("{0:?} has a `{1}` without its other half; write `\\{1}` for the character")]
    Unpaired(String, char),
    #[error("{0:?} ends in a `\\`")]
    DanglingEscape(String),
    #[error("{0:?} has a range that runs backwards")]
    BackwardRange(String),
    #[error("write the full name, such as `refs/heads/{0}`")]
    ShortRef(String),
}

#[derive(Clone, Debug)]
enum Token {
    Literal(String),
    /// `[a-z]`. A `?` is a negated class of nothing.
    Class {
        is_negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    /// `*` in a path.
    InFolder,
    Anything,
    /// `**/` at the start of a name, which also matches no folder at all.
    Folders,
    Alternatives(Vec<Vec<Token>>),
}

impl Glob {
    /// Parses a pattern for paths: `*` stays in one folder, and `**` crosses folders.
    pub fn of_paths(text: &str) -> Result<Self, PatternError> {
        Self::parse(text, true)
    }

    /// Parses a pattern for names, in which `*` crosses `/`.
    pub fn of_names(text: &str) -> Result<Self, PatternError> {
        Self::parse(text, false)
    }

    /// Parses a pattern for the full names of refs.
    pub fn of_refs(text: &str) -> Result<Self, PatternError> {
        match text.starts_with("refs/") || text.starts_with('*') {
            true => Self::of_names(text),
            false => Err(PatternError::ShortRef(text.to_owned())),
        }
    }

    fn parse(text: &str, has_folders: bool) -> Result<Self, PatternError> {
        if text.len() > MAX_BYTES || text.matches('{').count() > MAX_BRACES {
            return Err(PatternError::TooLarge);
        }
        let mut parser = Parser { text, rest: text.chars().peekable(), has_folders };
        let tokens = parser.sequence(false, true)?;
        Ok(Self { text: text.to_owned(), tokens, has_folders })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.ends(&self.tokens, text, vec![0]).last() == Some(&text.len())
    }

    /// Every offset, in order, at which the tokens can end if they may begin at any of `starts`.
    fn ends(&self, tokens: &[Token], text: &str, mut starts: Vec<usize>) -> Vec<usize> {
        for token in tokens {
            let Some(&first) = starts.first() else { break };
            let offsets = || (first..=text.len()).filter(|&at| text.is_char_boundary(at));
            let is_start = |at: usize| starts.binary_search(&at).is_ok();
            let follows_slash = |at: usize| text[..at].ends_with('/');
            starts = match token {
                Token::Literal(literal) => {
                    let found = starts.iter().filter(|&&at| text[at..].starts_with(literal));
                    found.map(|at| at + literal.len()).collect()
                }
                Token::Class { is_negated, ranges } => {
                    let fits = |c: &char| {
                        ranges.iter().any(|range| range.contains(c)) != *is_negated
                            && !(self.has_folders && *c == '/')
                    };
                    let next =
                        |&at: &usize| Some(at + text[at..].chars().next().filter(fits)?.len_utf8());
                    starts.iter().filter_map(next).collect()
                }
                Token::InFolder => {
                    let mut is_open = false;
                    let is_reached = |&at: &usize| {
                        is_open = is_start(at) || (is_open && !follows_slash(at));
                        is_open
                    };
                    offsets().filter(is_reached).collect()
                }
                Token::Anything => offsets().collect(),
                Token::Folders => {
                    offsets().filter(|&at| is_start(at) || follows_slash(at)).collect()
                }
                Token::Alternatives(choices) => {
                    let ends = choices.iter().flat_map(|it| self.ends(it, text, starts.clone()));
                    let mut ends: Vec<_> = ends.collect();
                    ends.sort_unstable();
                    ends.dedup();
                    ends
                }
            };
        }
        starts
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: Peekable<Chars<'a>>,
    has_folders: bool,
}

impl Parser<'_> {
    /// Parses tokens up to the end, or in braces up to a `,` or a `}`.
    fn sequence(
        &mut self,
        in_braces: bool,
        mut starts_name: bool,
    ) -> Result<Vec<Token>, PatternError> {
        let mut tokens = Vec::new();
        while let Some(c) = self.rest.next_if(|c| !(in_braces && matches!(c, ',' | '}'))) {
            let token = match c {
                '*' => self.stars(starts_name),
                '?' => Token::Class { is_negated: true, ranges: Vec::new() },
                '[' => self.class()?,
                '{' => self.alternatives(starts_name)?,
                '}' => return Err(self.unpaired('}')),
                '\\' => {
                    let dangling = || PatternError::DanglingEscape(self.text.to_owned());
                    Token::Literal(self.rest.next().ok_or_else(dangling)?.into())
                }
                _ => Token::Literal(c.into()),
            };
            starts_name = c == '/' || matches!(token, Token::Folders);
            match (tokens.last_mut(), token) {
                (Some(Token::Literal(before)), Token::Literal(more)) => *before += &more,
                (_, token) => tokens.push(token),
            }
        }
        Ok(tokens)
    }

    fn stars(&mut self, starts_name: bool) -> Token {
        let is_double = self.rest.next_if_eq(&'*').is_some();
        if is_double && starts_name && self.rest.next_if_eq(&'/').is_some() {
            Token::Folders
        } else if is_double || !self.has_folders {
            Token::Anything
        } else {
            Token::InFolder
        }
    }

    fn class(&mut self) -> Result<Token, PatternError> {
        let is_negated = self.rest.next_if(|c| matches!(c, '!' | '^')).is_some();
        let mut members = Vec::new();
        loop {
            match self.rest.next() {
                None => return Err(self.unpaired('[')),
                Some(']') if !members.is_empty() => break,
                Some(c) => members.push(c),
            }
        }
        let (mut members, mut ranges) = (&members[..], Vec::new());
        while let [low, '-', high, rest @ ..] | [low @ high, rest @ ..] = members {
            if low > high {
                return Err(PatternError::BackwardRange(self.text.to_owned()));
            }
            ranges.push(*low..=*high);
            members = rest;
        }
        Ok(Token::Class { is_negated, ranges })
    }

    fn alternatives(&mut self, starts_name: bool) -> Result<Token, PatternError> {
        let mut choices = Vec::new();
        loop {
            choices.push(self.sequence(true, starts_name)?);
            match self.rest.next() {
                Some('}') => return Ok(Token::Alternatives(choices)),
                Some(_) => {}
                None => return Err(self.unpaired('{')),
            }
        }
    }

    fn unpaired(&self, c: char) -> PatternError {
        PatternError::Unpaired(self.text.to_owned(), c)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn two_stars_cross_folders_wherever_they_stand() {
        let matches = |pattern, path| Glob::of_paths(pattern).unwrap().is_match(path);
        assert!(matches("**.go", "pkg/m.go") && matches("**.go", "m.go"));
        assert!(matches("a/**/b", "a/b") && matches("a/**/b", "a/x/é/b"));
        assert!(matches("src/**.rs", "src/a/b.rs") && !matches("src/*.rs", "src/a/b.rs"));
        assert!(!matches("a/**/b", "a/xb") && !matches("a?b", "a/b"));
        assert!(matches(r"app/\[id\].js", "app/[id].js"));
    }

    #[test]
    fn a_pattern_made_to_backtrack_does_not() {
        let pattern = format!("{}b", "{*,a,**}*a*a*a*a".repeat(8));
        assert!(!Glob::of_paths(&pattern).unwrap().is_match(&"a".repeat(1000)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_globset_where_two_stars_are_a_whole_name(
            pattern in r"((\*\*/)?(a|b|\?|\*[ab]|\[ab\]|\[a-b\]|\{a,b/a\}){1,2}/){0,2}(\*\*|\*|a|b\*)",
            texts in proptest::collection::vec("([ab]{1,2}/){0,3}[ab]{1,2}", 30),
            has_folders: bool,
        ) {
            let theirs = globset::GlobBuilder::new(&pattern).literal_separator(has_folders).build();
            let (theirs, ours) = (theirs?.compile_matcher(), Glob::parse(&pattern, has_folders)?);
            for text in texts {
                prop_assert_eq!(ours.is_match(&text), theirs.is_match(&text), "{}", text);
            }
        }

        #[test]
        fn no_pattern_panics(pattern in r"[aé/*?\[\]{},!\\-]{0,12}", text in "[aé/]{0,8}") {
            let _ = Glob::of_paths(&pattern).map(|glob| glob.is_match(&text));
        }
    }
}
