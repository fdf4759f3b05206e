//! YAML as a tree in which each scalar keeps its source text and its line.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span};
use nodewell_base::text_file::{self, NotText};

const MAX_NESTING: usize = 16;
/// The limit for one file, with its aliases expanded. A node weighs its text and a little more.
const MAX_FILE_WEIGHT: usize = 2 << 20;
const MAX_TOTAL_WEIGHT: usize = 8 << 20;
const NODE_WEIGHT: usize = 32;
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub value: Rc<Value>,
    weight: usize,
}

#[derive(Debug)]
pub enum Value {
    Empty,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// What the files of one repository have weighed so far.
#[derive(Default)]
pub struct Budget(usize);

#[derive(Clone)]
pub struct Document {
    pub root: Result<Node, SyntaxError>,
    /// Text pasted from a web page has them, and nobody can see them.
    pub lines_with_no_break_space: Rc<HashSet<usize>>,
}

#[derive(Clone)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

fn error<T>(line: usize, message: impl Into<String>) -> Result<T, SyntaxError> {
    Err(SyntaxError { line, message: message.into() })
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A map's own keys, each with its line and its value.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, usize, &Self)> {
        let pairs = if let Value::Map(pairs) = &*self.value { &pairs[..] } else { &[] };
        pairs.iter().filter_map(|(key, value)| Some((key.text()?, key.line, value)))
    }

    /// Looks up a key, also in the maps that `<<` merges in.
    pub fn get(&self, wanted: &str) -> Option<&Self> {
        let own = |wanted| self.pairs().find(|(key, ..)| *key == wanted).map(|(.., value)| value);
        own(wanted).or_else(|| items(own("<<")?).iter().find_map(|merged| merged.get(wanted)))
    }
}

/// One value alone counts as a list of one.
pub fn items(node: &Node) -> &[Node] {
    match &*node.value {
        Value::List(items) => items,
        Value::Empty => &[],
        _ => std::slice::from_ref(node),
    }
}

impl Budget {
    pub fn add_again(&mut self, node: &Node) -> Result<(), SyntaxError> {
        self.add(node.weight, node.line)
    }

    fn add(&mut self, weight: usize, line: usize) -> Result<(), SyntaxError> {
        self.0 += weight;
        let why = "with their aliases expanded, the repository's workflows are larger than 8 MiB";
        if self.0 > MAX_TOTAL_WEIGHT { error(line, why) } else { Ok(()) }
    }
}

pub fn read(bytes: &[u8], budget: &mut Budget) -> Document {
    let text = text_file::decode(bytes);
    let lines = (1..).zip(text.as_deref().unwrap_or_default().lines());
    let lines = lines.filter(|(_, line)| line.contains(NO_BREAK_SPACES)).map(|it| it.0).collect();
    let root = match text {
        Ok(text) => parse(&text, budget),
        Err(NotText { line }) => error(line, "this is not UTF-8; save the file as UTF-8"),
    };
    Document { root, lines_with_no_break_space: Rc::new(lines) }
}

fn parse(text: &str, budget: &mut Budget) -> Result<Node, SyntaxError> {
    let mut builder =
        Builder { open: Vec::new(), anchors: HashMap::new(), weight: 0, budget, root: None };
    for event in Parser::new_from_str(text) {
        match event {
            Ok((event, span)) => builder.take(event, span)?,
            Err(bad) => {
                let line = bad.marker().line();
                let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
                let is_in_brackets =
                    source.split_once("${{").is_some_and(|it| it.0.contains(['{', '[']));
                let advice = if is_in_brackets {
                    "; put a value with `${{ }}` in double quotes"
                } else {
                    ""
                };
                return error(line, format!("bad YAML: {}{advice}", bad.info()));
            }
        }
    }
    Ok(builder.root.unwrap_or(Node { line: 1, value: Rc::new(Value::Empty), weight: 0 }))
}

struct Builder<'a> {
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    weight: usize,
    budget: &'a mut Budget,
    root: Option<Node>,
}

struct Collection {
    line: usize,
    anchor: usize,
    items: Vec<Node>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), SyntaxError> {
        let line = span.start.line();
        match event {
            Event::Scalar { tag: Some(tag), .. } if tag.is_custom() => {
                error(line, format!("put a value that starts with `{}` in quotes", tag.original()))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let weight = NODE_WEIGHT + value.len();
                let is_empty = matches!(style, ScalarStyle::Plain { .. })
                    && (value.is_empty() || (value == "~" && span.is_empty()));
                let value = if is_empty { Value::Empty } else { Value::Text(value.into_owned()) };
                self.add(Node { line, value: Rc::new(value), weight }, anchor_id, weight)
            }
            Event::Alias { anchor_id, .. } => match self.anchors.get(&anchor_id).cloned() {
                Some(node) => self.add(Node { line, ..node }, 0, node.weight),
                None => error(line, "this alias is inside what it refers to"),
            },
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if self.open.len() == MAX_NESTING {
                    return error(line, format!("YAML is nested more than {MAX_NESTING} deep"));
                }
                self.open.push(Collection { line, anchor: anchor_id, items: Vec::new() });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(Value::List),
            Event::MappingEnd { .. } => self.close(|items| {
                Value::Map(items.as_chunks().0.iter().cloned().map(|[k, v]| (k, v)).collect())
            }),
            _ => Ok(()),
        }
    }

    fn close(&mut self, value_of: fn(Vec<Node>) -> Value) -> Result<(), SyntaxError> {
        let Some(Collection { line, anchor, items }) = self.open.pop() else { return Ok(()) };
        let weight = NODE_WEIGHT + items.iter().map(|item| item.weight).sum::<usize>();
        self.add(Node { line, value: Rc::new(value_of(items)), weight }, anchor, NODE_WEIGHT)
    }

    fn add(&mut self, node: Node, anchor: usize, new_weight: usize) -> Result<(), SyntaxError> {
        self.weight += new_weight;
        if self.weight > MAX_FILE_WEIGHT {
            return error(node.line, "with its aliases expanded, the file is larger than 2 MiB");
        }
        self.budget.add(new_weight, node.line)?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(collection) => collection.items.push(node),
            None if matches!(*node.value, Value::Empty) => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                return error(
                    node.line,
                    "a second YAML document starts here; a file holds one workflow",
                );
            }
        }
        Ok(())
    }
}
