//! Tokens as a tree, from the operator that binds least to the one that binds most.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::function::Function;
use super::lexer::{self, Kind, Token};
use super::tree::{Comparison, Expression, MAX_BYTES, MAX_DEPTH, Node, SyntaxError};
use super::value::Value;

const EQUALITY: &[(&str, Comparison)] = &[("==", Comparison::Equal), ("!=", Comparison::Unequal)];
const ORDER: &[(&str, Comparison)] = &[
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];

type Parsed = Result<Node, SyntaxError>;

impl Expression {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        if text.len() > MAX_BYTES {
            return Err(SyntaxError::TooLong);
        }
        let mut parser = Parser { tokens: lexer::tokens(text)?.into_iter().peekable(), nesting: 0 };
        let root = if text.trim().is_empty() { Node::Literal(Value::Null) } else { parser.or()? };
        match parser.tokens.next() {
            None => Ok(Self { text: text.trim().into(), root: within_depth(root)?.into() }),
            token => Err(unexpected(token)),
        }
    }
}

impl TryFrom<String> for Expression {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        Self::parse(&text)
    }
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<Token<'a>>>,
    nesting: usize,
}

impl Parser<'_> {
    fn or(&mut self) -> Parsed {
        self.nested(|it| it.joined("||", Node::Or, |it| it.joined("&&", Node::And, Self::equality)))
    }

    fn equality(&mut self) -> Parsed {
        self.compared(EQUALITY, |it| it.compared(ORDER, Self::negated))
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        self.nesting += 1;
        let node = if self.nesting > MAX_DEPTH { Err(SyntaxError::TooDeep) } else { inner(self) };
        self.nesting -= 1;
        node
    }

    fn joined(
        &mut self,
        sign: &str,
        join: fn(Vec<Node>) -> Node,
        part: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while self.takes(sign) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn compared(&mut self, signs: &[(&str, Comparison)], side: fn(&mut Self) -> Parsed) -> Parsed {
        let mut node = side(self)?;
        while let Some((_, how)) = signs.iter().find(|(sign, _)| self.takes(sign)) {
            node = within_depth(Node::Compare(*how, node.into(), side(self)?.into()))?;
        }
        Ok(node)
    }

    fn negated(&mut self) -> Parsed {
        match self.takes("!") {
            true => Ok(Node::Not(self.nested(Self::negated)?.into())),
            false => self.indexed(),
        }
    }

    fn indexed(&mut self) -> Parsed {
        let mut node = self.primary()?;
        loop {
            let is_dot = self.takes(".");
            if !is_dot && !self.takes("[") {
                return Ok(node);
            }
            node = within_depth(match (self.takes("*"), is_dot) {
                (true, _) => Node::Each(node.into()),
                (false, true) => Node::Index(node.into(), self.property()?.into()),
                (false, false) => Node::Index(node.into(), self.or()?.into()),
            })?;
            if !is_dot {
                self.expect("]")?;
            }
        }
    }

    fn property(&mut self) -> Parsed {
        match self.tokens.next() {
            Some(Token { source, kind: Kind::Word }) => Ok(Node::Literal(source.into())),
            token => Err(unexpected(token)),
        }
    }

    fn primary(&mut self) -> Parsed {
        let token @ Token { source, kind } = self.tokens.next().ok_or(SyntaxError::EndsEarly)?;
        let value = match (kind, source) {
            (Kind::Number(number), _) => Value::Number(number),
            (Kind::Text, _) => source[1..source.len() - 1].replace("''", "'").as_str().into(),
            (Kind::Word, "null") => Value::Null,
            (Kind::Word, "true" | "false") => Value::Bool(source == "true"),
            (Kind::Word, "NaN") => Value::Number(f64::NAN),
            (Kind::Word, "Infinity") => Value::Number(f64::INFINITY),
            (Kind::Word, _) if self.takes("(") => return self.call(source),
            (Kind::Word, _) => return Ok(Node::Context(source.to_ascii_lowercase())),
            (Kind::Sign, "(") => return self.or().and_then(|it| self.expect(")").map(|()| it)),
            (Kind::Sign, _) => return Err(unexpected(Some(token))),
        };
        Ok(Node::Literal(value))
    }

    fn call(&mut self, name: &str) -> Parsed {
        let function: Function = name.parse().map_err(|_| match name {
            _ if name.eq_ignore_ascii_case("hashFiles") => SyntaxError::HashFiles,
            _ => SyntaxError::UnknownFunction(name.to_owned()),
        })?;
        let mut arguments = Vec::new();
        while !self.takes(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.or()?);
        }
        match function.takes(arguments.len()) {
            true => Ok(Node::Call(function, arguments)),
            false => Err(SyntaxError::Arguments(function, arguments.len())),
        }
    }

    fn takes(&mut self, sign: &str) -> bool {
        self.tokens.next_if(|token| token.source == sign).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<(), SyntaxError> {
        if self.takes(sign) { Ok(()) } else { Err(unexpected(self.tokens.next())) }
    }
}

fn unexpected(token: Option<Token<'_>>) -> SyntaxError {
    token.map_or(SyntaxError::EndsEarly, |token| SyntaxError::Unexpected(token.source.to_owned()))
}

fn within_depth(node: Node) -> Parsed {
    fn depth(node: &Node) -> usize {
        1 + node.children().into_iter().map(depth).max().unwrap_or(0)
    }
    if depth(&node) > MAX_DEPTH { Err(SyntaxError::TooDeep) } else { Ok(node) }
}
