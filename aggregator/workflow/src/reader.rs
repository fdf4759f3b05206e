//! Takes typed values out of YAML nodes, noting each mistake and going on.

use std::collections::HashSet;

use crate::yaml::{Node, Value};
use crate::{Mistake, Severity};

const MOST_MISTAKES: usize = 100;
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

pub struct Reader {
    file: String,
    lines_with_no_break_space: HashSet<usize>,
    pub mistakes: Vec<Mistake>,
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
        }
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
        let alike = self.mistakes.iter().filter(|mistake| mistake.severity == severity);
        if alike.count() < MOST_MISTAKES {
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
                "uses" => self.error(*line, "`uses` is a knotless key that is not offered yet"),
                "attach" => self.warn(*line, "`attach` is a knotless key that has no effect here"),
                _ => self.error(
                    *line,
                    format!(
                        "unknown key `{key}` in {what}; did you mean `{}`?",
                        nearest(key, known)
                    ),
                ),
            }
        }
        Fields(entries)
    }

    /// One scalar, through `parse`.
    pub fn scalar<T>(
        &mut self,
        key: &str,
        node: &Node,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = match &*node.value {
            Value::Text(text) if text.contains('\0') => Err("it holds a NUL character".to_owned()),
            Value::Text(text) => parse(text),
            Value::Empty => parse(""),
            _ => Err("expected text; quote a value that starts with `[` or `{`".to_owned()),
        };
        parsed.map_err(|why| self.error(node.line, format!("`{key}`: {why}"))).ok()
    }

    pub fn field<T>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        self.scalar(key, fields.entry(key)?.value, parse)
    }

    /// A list of scalars. One alone counts as a list of one.
    pub fn list<T>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Vec<T>> {
        let items = items(fields.entry(key)?.value);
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

pub fn nearest<'a>(wrong: &str, known: &[&'a str]) -> &'a str {
    let wrong: String = wrong.to_lowercase().chars().take(64).collect();
    let likeness = |key: &&str| {
        strsim::normalized_damerau_levenshtein(&wrong, key)
            + strsim::jaro_winkler(&wrong, key) / 2.0
    };
    known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
