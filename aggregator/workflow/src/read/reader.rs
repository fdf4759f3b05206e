//! Takes typed values out of YAML nodes, noting each mistake and going on.

use std::collections::HashSet;
use std::fmt::Display;

use super::yaml::{Node, Value};
use crate::file::{Mistake, Severity};

/// Of each severity, in one file.
const MAX_MISTAKES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1000;
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

pub struct Reader {
    file: String,
    lines_with_no_break_space: HashSet<usize>,
    mistakes: Vec<Mistake>,
    error_count: usize,
    warning_count: usize,
}

pub struct Entry<'a> {
    pub key: &'a str,
    pub line: usize,
    pub value: &'a Node,
}

pub struct Fields<'a>(Vec<Entry<'a>>);

impl<'a> Fields<'a> {
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.key == key)
    }
}

impl Reader {
    pub fn new(file: &str) -> Self {
        Self {
            file: file.to_owned(),
            lines_with_no_break_space: HashSet::new(),
            mistakes: Vec::new(),
            error_count: 0,
            warning_count: 0,
        }
    }

    /// In the order of their lines.
    pub fn finish(mut self) -> Vec<Mistake> {
        self.mistakes.sort_by_key(|mistake| mistake.line);
        self.mistakes
    }

    pub fn error_count(&self) -> usize {
        self.error_count
    }

    /// Whether further errors go unreported, so that none is worth any work.
    pub fn is_full(&self) -> bool {
        self.error_count >= MAX_MISTAKES
    }

    /// Text pasted from a web page has them, and nobody can see them. Errors near one then name it.
    pub fn find_no_break_spaces(&mut self, text: &str) {
        let lines = text.lines().enumerate().filter(|(_, line)| line.contains(NO_BREAK_SPACES));
        self.lines_with_no_break_space = lines.map(|(index, _)| index + 1).collect();
    }

    pub fn error(&mut self, line: usize, message: impl Into<String>) {
        let mut message: String = message.into();
        let near = [line, line.saturating_sub(1), line + 1];
        if let Some(at) = near.into_iter().find(|at| self.lines_with_no_break_space.contains(at)) {
            message += &format!(" (line {at} has a no-break space; type a plain one)");
        }
        self.note(line, Severity::Error, message);
    }

    pub fn warn(&mut self, line: usize, message: impl Into<String>) {
        self.note(line, Severity::Warning, message.into());
    }

    fn note(&mut self, line: usize, severity: Severity, message: String) {
        let count = match severity {
            Severity::Error => &mut self.error_count,
            Severity::Warning => &mut self.warning_count,
        };
        *count += 1;
        if *count <= MAX_MISTAKES {
            let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
            let message = message.replace(char::is_control, " ");
            self.mistakes.push(Mistake { file: self.file.clone(), line, severity, message });
        }
    }

    /// A map's entries, with those that `<<` merges in.
    pub fn entries<'a>(&mut self, what: &str, node: &'a Node) -> Vec<Entry<'a>> {
        let pairs = match &*node.value {
            Value::Map(pairs) => pairs.as_slice(),
            Value::Empty => &[],
            _ => {
                self.error(node.line, format!("{what} must be a map of `key: value`"));
                &[]
            }
        };
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (key, value) in pairs {
            match &*key.value {
                Value::Text(text) if text == "<<" => merged.extend(items(value)),
                Value::Text(text) if seen.insert(text.as_str()) => {
                    entries.push(Entry { key: text, line: key.line, value });
                }
                Value::Text(text) => self.error(key.line, format!("`{text}` is given twice")),
                _ => self.error(key.line, "a key must be plain text"),
            }
        }
        for source in merged {
            let inherited = self.entries("what `<<` merges", source);
            entries.extend(inherited.into_iter().filter(|entry| seen.insert(entry.key)));
        }
        entries
    }

    /// A map that may hold only the `known` keys.
    pub fn fields<'a>(&mut self, what: &str, node: &'a Node, known: &[&str]) -> Fields<'a> {
        let entries = self.entries(what, node);
        for Entry { key, line, .. } in entries.iter().filter(|entry| !known.contains(&entry.key)) {
            match *key {
                _ if self.is_full() => break,
                "uses" => self.error(*line, "`uses` is not offered; write the commands in `run`"),
                "attach" => self.warn(*line, "`attach` is a knotless key that has no effect here"),
                _ => self.error(
                    *line,
                    format!("unknown key `{key}` in {what}{}", suggestion(key, known)),
                ),
            }
        }
        Fields(entries)
    }

    /// The map under a key, which is empty if the key is absent.
    pub fn section<'a>(&mut self, fields: &Fields<'a>, key: &str, known: &[&str]) -> Fields<'a> {
        match fields.entry(key) {
            Some(entry) => self.fields(&format!("`{key}`"), entry.value, known),
            None => Fields(Vec::new()),
        }
    }

    /// The entry's items, or none if they are too many to be read.
    pub fn at_most<'a, T>(&mut self, max: usize, entry: &Entry<'_>, items: &'a [T]) -> &'a [T] {
        if items.len() <= max {
            return items;
        }
        self.error(entry.line, format!("`{}` may have at most {max} entries", entry.key));
        &[]
    }

    /// One scalar, through `parse`.
    pub fn scalar<T, E: Display>(
        &mut self,
        key: &str,
        node: &Node,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let parsed = match &*node.value {
            Value::Text(text) if text.contains('\0') => Err("it holds a NUL character".to_owned()),
            Value::Text(text) => parse(text).map_err(|why| why.to_string()),
            Value::Empty => parse("").map_err(|why| why.to_string()),
            _ => Err("expected text; quote a value that starts with `[` or `{`".to_owned()),
        };
        parsed.map_err(|why| self.error(node.line, format!("`{key}`: {why}"))).ok()
    }

    pub fn field<T, E: Display>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.scalar(key, fields.entry(key)?.value, parse)
    }

    /// A list of scalars. One alone counts as a list of one.
    pub fn list<T, E: Display>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        max: usize,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<Vec<T>> {
        let entry = fields.entry(key)?;
        let items = self.at_most(max, entry, items(entry.value));
        Some(items.iter().filter_map(|item| self.scalar(key, item, &parse)).collect())
    }
}

pub fn items(node: &Node) -> &[Node] {
    match &*node.value {
        Value::List(items) => items,
        Value::Empty => &[],
        _ => std::slice::from_ref(node),
    }
}

/// The end of a sentence about a wrong word, which is empty unless a known one is near.
pub fn suggestion(wrong: &str, known: &[&str]) -> String {
    let meant = nodewell_base::nearest(wrong, known.iter().copied());
    meant.map(|key| format!("; did you mean `{key}`?")).unwrap_or_default()
}
