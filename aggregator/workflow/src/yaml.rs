//! YAML as a tree in which each scalar keeps its source text and its line.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span};

const DEEPEST_NESTING: usize = 16;
/// With aliases expanded. A node weighs its text and a little more.
const HEAVIEST_DOCUMENT: usize = 2 << 20;
const NODE_WEIGHT: usize = 32;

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

pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

fn error<T>(line: usize, message: impl Into<String>) -> Result<T, SyntaxError> {
    Err(SyntaxError { line, message: message.into() })
}

/// UTF-8, or UTF-16 with a byte order mark, with any kind of line end.
pub fn decode(bytes: &[u8]) -> Result<String, SyntaxError> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(bad) => {
                let line = bytes[..bad.valid_up_to()].split(|&byte| byte == b'\n').count();
                return error(line, "this is not UTF-8; save the file as UTF-8");
            }
        },
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text) {
        match event {
            Ok((event, span)) => builder.take(event, span)?,
            Err(bad) => return error(bad.marker().line(), format!("bad YAML: {}", bad.info())),
        }
    }
    Ok(builder.root.unwrap_or(Node { line: 1, value: Rc::new(Value::Empty), weight: 0 }))
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    weight: usize,
    root: Option<Node>,
}

struct Collection {
    line: usize,
    anchor: usize,
    items: Vec<Node>,
}

impl Builder {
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
                if self.open.len() == DEEPEST_NESTING {
                    return error(line, format!("nested more than {DEEPEST_NESTING} deep"));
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
        if self.weight > HEAVIEST_DOCUMENT {
            return error(node.line, "with its aliases expanded, the file is larger than 2 MiB");
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(collection) => collection.items.push(node),
            None if matches!(*node.value, Value::Empty) => {}
            None if self.root.is_none() => self.root = Some(node),
            None => return error(node.line, "a second YAML document; a file holds one workflow"),
        }
        Ok(())
    }
}
