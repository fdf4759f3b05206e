//! What a file's expressions may name. A misspelt name would only evaluate to false, and a run that
//! its `if` leaves out counts as passed. So what can never be true is an error.

use std::collections::BTreeMap;

use super::advice::{self, suggestion};
use crate::after::Outcome;
use crate::expression::{Comparison, Expression, Function, Node, Value};
use crate::scope::CONTEXTS;

const EVENTS: [&str; 4] = ["push", "pull", "asked", "schedule"];
const PULL_REFS: [&str; 2] = ["refs/pull/", "refs/merge-requests/"];

/// The keys of each context whose keys are known.
#[derive(Default)]
pub struct Vocabulary(BTreeMap<&'static str, BTreeMap<String, Word>>);

/// A known key. The map holds it under its name in lower case.
struct Word {
    name: String,
    may_be_false: bool,
}

impl Vocabulary {
    /// A key comes once for each value that it may have.
    pub fn define<'a>(
        &mut self,
        context: &'static str,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let mut words = BTreeMap::new();
        for (name, value) in pairs {
            let word = || Word { name: name.to_owned(), may_be_false: false };
            words.entry(name.to_ascii_lowercase()).or_insert_with(word).may_be_false |=
                value.eq_ignore_ascii_case("false");
        }
        self.0.insert(context, words);
    }

    pub fn forget(&mut self, context: &str) {
        self.0.remove(context);
    }

    pub fn check_value(&self, expression: &Expression) -> Result<(), String> {
        if expression.has_status_function() {
            return Err("`success()` and the like work only in `if`".to_owned());
        }
        expression.root().all().into_iter().try_for_each(|node| self.check(node))
    }

    pub fn check_condition(&self, expression: &Expression) -> Result<(), String> {
        expression.root().all().into_iter().try_for_each(|node| self.check(node))?;
        self.check_truth(expression.root())
    }

    fn check(&self, node: &Node) -> Result<(), String> {
        match node {
            Node::Context(name) if !CONTEXTS.contains(&name.as_str()) => {
                let advice = advice::about(name, advice::CONTEXTS, &CONTEXTS);
                Err(format!("there is no context `{name}`{advice}"))
            }
            Node::Index(..) => node.path().map_or(Ok(()), |path| self.check_path(&path)),
            Node::Compare(Comparison::Equal | Comparison::Unequal, one, other) => {
                match (&**one, &**other) {
                    (Node::Literal(value), subject) | (subject, Node::Literal(value)) => {
                        check_equal(subject, value)
                    }
                    _ => Ok(()),
                }
            }
            Node::Call(Function::Contains, arguments) => {
                listed(&arguments[0]).iter().try_for_each(|value| check_equal(&arguments[1], value))
            }
            Node::Not(inner) => self.check_truth(inner),
            Node::And(parts) => {
                parts[..parts.len() - 1].iter().try_for_each(|it| self.check_truth(it))
            }
            _ => Ok(()),
        }
    }

    fn check_path(&self, path: &[&str]) -> Result<(), String> {
        let is = |word: &str, other| word.eq_ignore_ascii_case(other);
        match *path {
            [context @ ("matrix" | "inputs" | "env" | "after"), key] => match self.0.get(context) {
                Some(words) if !words.contains_key(&key.to_ascii_lowercase()) => {
                    let known: Vec<_> = words.values().map(|word| word.name.as_str()).collect();
                    Err(format!("`{context}` has no `{key}`{}", suggestion(key, &known)))
                }
                _ => Ok(()),
            },
            ["after", _, key] if is(key, "status") || is(key, "exports") => Ok(()),
            ["after", _, key, _] if is(key, "exports") => Ok(()),
            ["after", workflow, _] => {
                Err(format!("`after.{workflow}` has only `status` and `exports`"))
            }
            [context, ..] if !CONTEXTS.contains(&context) => Ok(()),
            [ref start @ .., key] => {
                Err(format!("`{}` is plain text, and has no `{key}`", start.join(".")))
            }
            [] => Ok(()),
        }
    }

    /// Refuses a truth test of a value that may be the text `false`, which is truthy.
    fn check_truth(&self, node: &Node) -> Result<(), String> {
        if let Node::And(parts) | Node::Or(parts) = node {
            return parts.iter().try_for_each(|part| self.check_truth(part));
        }
        let Some(&[context, key]) = node.path().as_deref() else { return Ok(()) };
        match self.0.get(context).and_then(|words| words.get(&key.to_ascii_lowercase())) {
            Some(word) if word.may_be_false => Err(format!(
                "`{context}.{key}` is text, and so true even where it is `false`; write `{context}.{key} == 'true'`"
            )),
            _ => Ok(()),
        }
    }
}

/// Whether the expression recognises a pull by its ref, which a batch does not have.
pub fn names_a_pulls_ref(expression: &Expression) -> bool {
    let is_pulls =
        |text: &str| PULL_REFS.iter().any(|it| text.starts_with(it.trim_end_matches('/')));
    expression.root().all().into_iter().filter_map(Node::text).any(is_pulls)
}

/// The items of `fromJSON('[…]')`.
fn listed(node: &Node) -> Vec<Value> {
    let Node::Call(Function::FromJson, arguments) = node else { return Vec::new() };
    let list = arguments[0].text().and_then(|json| serde_json::from_str::<Value>(json).ok());
    list.map(|list| list.members()).unwrap_or_default()
}

fn check_equal(subject: &Node, value: &Value) -> Result<(), String> {
    let Some(path) = subject.path() else { return Ok(()) };
    let (name, word) = (path.join("."), value.to_string().to_ascii_lowercase());
    let one_of = |words: &[&str]| match words.contains(&word.as_str()) {
        true => Ok(()),
        false => Err(format!("`{name}` is never '{value}', only '{}'", words.join("', '"))),
    };
    match (&path[..], value) {
        (["event"], _) if word == "batch" => {
            Err("a batch's `event` is 'pull'; `batch` is true in one".to_owned())
        }
        (["event"], _) => one_of(&EVENTS),
        (["after", _, key], _) if key.eq_ignore_ascii_case("status") => one_of(&Outcome::STATUSES),
        (["batch"], Value::Text(_)) => Err("`batch` is true or false, not text".to_owned()),
        (["batch"], _) => Ok(()),
        ([context, ..], Value::Bool(_)) if CONTEXTS.contains(context) => {
            Err(format!("`{name}` is text, so compare it with '{value}' in quotes"))
        }
        (["ref"], _) if !word.starts_with("refs/") => Err(format!(
            "`ref` is a full name, such as 'refs/heads/{value}'; `branch` and `tag` are short"
        )),
        (["branch" | "tag"], _) if word.starts_with("refs/") => {
            Err(format!("`{name}` is a short name, such as 'main'; `ref` is the full one"))
        }
        _ => Ok(()),
    }
}
