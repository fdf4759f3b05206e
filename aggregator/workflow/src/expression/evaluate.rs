//! From a tree and its contexts to a value, with bounded work.

use std::cell::Cell;
use std::cmp::Ordering;
use std::io;

use super::function::Function;
use super::tree::{Comparison, Expression, Node};
use super::value::Value;

/// The limit on work, counted in the bytes of text and the list members that are read or made.
const MAX_WORK: usize = 1 << 20;

pub trait Contexts {
    /// The name is in lower case.
    fn get(&self, name: &str) -> Value;
}

/// What the status functions give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    pub success: bool,
    pub failure: bool,
    pub cancelled: bool,
}

/// The work that a group of expressions has done so far, counted against one limit.
#[derive(Default)]
pub struct Work(Cell<usize>);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EvaluationError {
    #[error("the expressions handle more than {} MiB of text", MAX_WORK >> 20)]
    TooMuchWork,
    #[error("`case` needs true or false before each choice")]
    Predicate,
    #[error("`format` has a brace without its other half; write `{{{{` or `}}}}` for one")]
    Brace,
    #[error("`format` has no argument for {{{0}}}")]
    NoArgument(usize),
    #[error("`fromJSON` was not given JSON: {0}")]
    NotJson(String),
}

type Result<T = Value> = std::result::Result<T, EvaluationError>;

impl Status {
    pub const SUCCESS: Self = Self { success: true, failure: false, cancelled: false };
}

impl Work {
    pub(super) fn add(&self, amount: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_add(amount));
        if self.0.get() > MAX_WORK { Err(EvaluationError::TooMuchWork) } else { Ok(()) }
    }

    pub(super) fn append(&self, text: &mut String, value: &Value) -> Result<()> {
        let more = value.to_string();
        self.add(more.len() + 1)?;
        *text += &more;
        Ok(())
    }
}

impl Expression {
    pub fn evaluate(&self, contexts: &dyn Contexts, status: Status, work: &Work) -> Result {
        Evaluator { contexts, status, work }.value(&self.root)
    }
}

struct Evaluator<'a> {
    contexts: &'a dyn Contexts,
    status: Status,
    work: &'a Work,
}

impl Evaluator<'_> {
    fn value(&self, node: &Node) -> Result {
        self.work.add(1)?;
        Ok(match node {
            Node::Literal(value) => value.clone(),
            Node::Context(name) => self.contexts.get(name),
            Node::Index(base, index) if is_filtered(base) => {
                let (members, index) = (self.read(base)?.members(), self.read(index)?);
                self.work.add(members.iter().map(|it| it.size() + index.size()).sum())?;
                Value::Array(members.iter().filter_map(|it| it.get(&index)).cloned().collect())
            }
            Node::Index(base, index) => {
                self.read(base)?.get(&self.read(index)?).cloned().unwrap_or(Value::Null)
            }
            Node::Each(base) if is_filtered(base) => {
                let members = self.read(base)?.members();
                self.work.add(members.iter().map(Value::size).sum())?;
                Value::Array(members.iter().flat_map(Value::members).collect())
            }
            Node::Each(base) => Value::Array(self.read(base)?.members().into()),
            Node::Call(function, arguments) => self.call(*function, arguments)?,
            Node::Not(inner) => Value::Bool(!self.value(inner)?.is_true()),
            Node::Compare(how, one, other) => {
                Value::Bool(compare(*how, &self.read(one)?, &self.read(other)?))
            }
            Node::And(parts) => self.first_that_is(false, parts)?,
            Node::Or(parts) => self.first_that_is(true, parts)?,
        })
    }

    /// Evaluates a value that the caller will scan, and charges its size as work.
    fn read(&self, node: &Node) -> Result {
        let value = self.value(node)?;
        self.work.add(value.size()).map(|()| value)
    }

    /// The first part whose truth is `truth`, or else the last part.
    fn first_that_is(&self, truth: bool, parts: &[Node]) -> Result {
        let mut value = Value::Null;
        for part in parts {
            value = self.value(part)?;
            if value.is_true() == truth {
                break;
            }
        }
        Ok(value)
    }

    /// The parser has counted the arguments.
    fn call(&self, function: Function, arguments: &[Node]) -> Result {
        let argument = |index: usize| self.read(&arguments[index]);
        let texts = |holds: fn(&str, &str) -> bool, one: Value, other: Value| {
            one.is_primitive() && other.is_primitive() && holds(&one.folded(), &other.folded())
        };
        Ok(Value::Bool(match function {
            Function::Always => true,
            Function::Success => self.status.success,
            Function::Failure => self.status.failure,
            Function::Cancelled => self.status.cancelled,
            Function::StartsWith => {
                texts(|it, part| it.starts_with(part), argument(0)?, argument(1)?)
            }
            Function::EndsWith => texts(|it, part| it.ends_with(part), argument(0)?, argument(1)?),
            Function::Contains => match (argument(0)?, argument(1)?) {
                (Value::Array(items), wanted) => {
                    self.work.add(items.iter().map(|it| it.size() + wanted.size()).sum())?;
                    items.iter().any(|item| item.equals(&wanted))
                }
                (text, part) => texts(|it, part| it.contains(part), text, part),
            },
            Function::Case => return self.case(arguments),
            Function::Format => return self.format(&argument(0)?.to_string(), &arguments[1..]),
            Function::Join => return self.join(argument(0)?, arguments.get(1)),
            Function::ToJson => return self.to_json(&argument(0)?),
            Function::FromJson => {
                let value = serde_json::from_str(&argument(0)?.to_string());
                return value.map_err(|why| EvaluationError::NotJson(why.to_string()));
            }
        }))
    }

    fn case(&self, mut arguments: &[Node]) -> Result {
        while let [predicate, choice, rest @ ..] = arguments {
            match self.value(predicate)? {
                Value::Bool(true) => return self.value(choice),
                Value::Bool(false) => arguments = rest,
                _ => return Err(EvaluationError::Predicate),
            }
        }
        self.value(&arguments[0])
    }

    fn format(&self, mut rest: &str, arguments: &[Node]) -> Result {
        let values = arguments.iter().map(|it| self.value(it)).collect::<Result<Vec<_>>>()?;
        let mut text = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            text += &rest[..at];
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let place = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
            let place = place.and_then(|(digits, rest)| Some((digits.parse().ok()?, rest)));
            let index: usize;
            (index, rest) = place.ok_or(EvaluationError::Brace)?;
            self.work
                .append(&mut text, values.get(index).ok_or(EvaluationError::NoArgument(index))?)?;
        }
        Ok((text + rest).as_str().into())
    }

    fn join(&self, items: Value, separator: Option<&Node>) -> Result {
        let separator = separator.map(|it| self.value(it)).transpose()?;
        let separator = separator.filter(Value::is_primitive).unwrap_or_else(|| ",".into());
        let mut text = String::new();
        match items {
            Value::Object(_) => {}
            Value::Array(items) => {
                for value in items.iter().flat_map(|item| [&separator, item]).skip(1) {
                    self.work.append(&mut text, value)?;
                }
            }
            single => self.work.append(&mut text, &single)?,
        }
        Ok(text.as_str().into())
    }

    fn to_json(&self, value: &Value) -> Result {
        let mut json = Counted { bytes: Vec::new(), work: self.work };
        serde_json::to_writer_pretty(&mut json, value).map_err(|_| EvaluationError::TooMuchWork)?;
        Ok(String::from_utf8_lossy(&json.bytes).as_ref().into())
    }
}

/// After a `*`, an index applies to each member.
fn is_filtered(node: &Node) -> bool {
    match node {
        Node::Index(base, _) => is_filtered(base),
        _ => matches!(node, Node::Each(_)),
    }
}

fn compare(how: Comparison, one: &Value, other: &Value) -> bool {
    let is = |order| one.compare(other) == Some(order);
    match how {
        Comparison::Equal => one.equals(other),
        Comparison::Unequal => !one.equals(other),
        Comparison::Less => is(Ordering::Less),
        Comparison::LessOrEqual => is(Ordering::Less) || one.equals(other),
        Comparison::Greater => is(Ordering::Greater),
        Comparison::GreaterOrEqual => is(Ordering::Greater) || one.equals(other),
    }
}

struct Counted<'a> {
    bytes: Vec<u8>,
    work: &'a Work,
}

impl io::Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.work.add(bytes.len()).map_err(io::Error::other)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
