//! An expression as a tree.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::function::Function;
use super::value::Value;

pub(super) const MAX_BYTES: usize = 4096;
pub(super) const MAX_DEPTH: usize = 50;

/// A parsed expression, which is stored as its text.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Expression {
    pub(super) text: Arc<str>,
    pub(super) root: Arc<Node>,
}

#[derive(Debug)]
pub enum Node {
    Literal(Value),
    /// A context's name, in lower case.
    Context(String),
    Index(Box<Node>, Box<Node>),
    /// `.*`
    Each(Box<Node>),
    Call(Function, Vec<Node>),
    Not(Box<Node>),
    Compare(Comparison, Box<Node>, Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SyntaxError {
    #[error("an expression may be at most {MAX_BYTES} bytes")]
    TooLong,
    #[error("an expression may nest {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the expression ends too early")]
    EndsEarly,
    #[error("the expression has an unexpected `{0}`")]
    Unexpected(String),
    #[error("a string in an expression needs single quotes, as in 'main'")]
    DoubleQuote,
    #[error("a `'` is not closed")]
    OpenQuote,
    #[error("a `${{{{` is not closed; for those characters, write `${{{{ '${{{{' }}}}`")]
    OpenBraces,
    #[error("write the whole condition inside one `${{{{ }}}}`, or use no braces")]
    PartlyText,
    #[error("there is no function `{0}`")]
    UnknownFunction(String),
    #[error("`hashFiles` is not offered; a cache needs no key, since each ref keeps its own")]
    HashFiles,
    #[error("`{0}` does not take {1} arguments")]
    Arguments(Function, usize),
}

impl Expression {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> &Node {
        &self.root
    }

    pub fn has_status_function(&self) -> bool {
        self.root.all().iter().any(|node| matches!(node, Node::Call(it, _) if it.is_status()))
    }

    /// The keys that it reads of a context. `None` stands for any.
    pub fn keys_of(&self, context: &str) -> Vec<Option<&str>> {
        self.paths_in(context).iter().map(|path| path.get(1).copied()).collect()
    }

    /// The property paths that the expression reads in a context, as far as they are literal.
    pub fn paths_in(&self, context: &str) -> Vec<Vec<&str>> {
        let (mut paths, mut pending) = (Vec::new(), vec![&*self.root]);
        while let Some(node) = pending.pop() {
            match node.path() {
                Some(path) => paths.extend((path[0] == context).then_some(path)),
                None => pending.extend(node.children()),
            }
        }
        paths
    }
}

impl Node {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Literal(_) | Self::Context(_) => Vec::new(),
            Self::Each(one) | Self::Not(one) => vec![one],
            Self::Index(one, other) | Self::Compare(_, one, other) => vec![one, other],
            Self::Call(_, all) | Self::And(all) | Self::Or(all) => all.iter().collect(),
        }
    }

    /// This node and all its descendants.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().into_iter().flat_map(Self::all)).collect()
    }

    /// The parts of a plain property path, such as `after.build.status`.
    pub fn path(&self) -> Option<Vec<&str>> {
        match self {
            Self::Context(name) => Some(vec![name]),
            Self::Index(base, key) => Some([base.path()?, vec![key.text()?]].concat()),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Literal(Value::Text(text)) => Some(text),
            _ => None,
        }
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.text().to_owned()
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Expression {}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
