//! Takes typed values out of YAML nodes, noting each mistake and going on.

use std::collections::HashSet;
use std::fmt::Display;
use std::rc::Rc;

use super::advice::{self, Advice};
use super::vocabulary::Vocabulary;
use super::yaml::{Document, Node, Value, items};
use crate::expression::Template;
use crate::mistake::{Mistake, Place, Severity};
use crate::values::Invalid;

/// The limit for each severity in one workflow.
const MAX_MISTAKES: usize = 100;

pub struct Reader {
    file: String,
    pub vocabulary: Vocabulary,
    lines_with_no_break_space: Rc<HashSet<usize>>,
    mistakes: Vec<Mistake>,
    error_count: usize,
    warning_count: usize,
}

#[derive(Clone, Copy)]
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

    pub fn line(&self, key: &str) -> usize {
        self.entry(key).map_or(1, |entry| entry.line)
    }
}

impl Reader {
    pub fn new(file: &str) -> Self {
        Self {
            file: file.to_owned(),
            vocabulary: Vocabulary::default(),
            lines_with_no_break_space: Rc::default(),
            mistakes: Vec::new(),
            error_count: 0,
            warning_count: 0,
        }
    }

    pub fn place(&self, line: usize) -> Place {
        Place { file: self.file.clone(), line }
    }

    /// Takes over the mistakes of shared steps, each once however often those are used.
    pub fn absorb(&mut self, other: Self) {
        for mistake in other.mistakes {
            if !self.mistakes.contains(&mistake) {
                self.note(mistake);
            }
        }
    }

    /// The mistakes, sorted by line, the file's own first.
    pub fn finish(mut self) -> Vec<Mistake> {
        self.mistakes.sort_by_key(|it| (it.file != self.file, it.file.clone(), it.line));
        self.mistakes
    }

    pub fn error_count(&self) -> usize {
        self.error_count
    }

    /// Whether further errors go unreported, so that none is worth any work.
    pub fn is_full(&self) -> bool {
        self.error_count >= MAX_MISTAKES
    }

    /// `None` if the document is not valid YAML. After this call, an error near a no-break space
    /// mentions that space.
    pub fn root_of<'a>(&mut self, document: &'a Document) -> Option<&'a Node> {
        self.lines_with_no_break_space = document.lines_with_no_break_space.clone();
        document.root.as_ref().map_err(|bad| self.error(bad.line, &bad.message)).ok()
    }

    pub fn error(&mut self, line: usize, message: impl Into<String>) {
        let mut message: String = message.into();
        let near = [line, line.saturating_sub(1), line + 1];
        if let Some(at) = near.into_iter().find(|at| self.lines_with_no_break_space.contains(at)) {
            message += &format!(" (line {at} has a no-break space; type a plain one)");
        }
        self.note(self.place(line).error(message));
    }

    pub fn warn(&mut self, line: usize, message: impl Into<String>) {
        self.note(self.place(line).mistake(Severity::Warning, message.into()));
    }

    pub fn note(&mut self, mistake: Mistake) {
        let count = match mistake.severity {
            Severity::Error => &mut self.error_count,
            Severity::Warning => &mut self.warning_count,
        };
        *count += 1;
        if *count <= MAX_MISTAKES {
            self.mistakes.push(mistake);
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
        self.advised_fields(what, node, known, &[])
    }

    pub fn advised_fields<'a>(
        &mut self,
        what: &str,
        node: &'a Node,
        known: &[&str],
        advice: Advice,
    ) -> Fields<'a> {
        let entries = self.entries(what, node);
        for Entry { key, line, .. } in entries.iter().filter(|entry| !known.contains(&entry.key)) {
            match *key {
                _ if self.is_full() => break,
                "attach" => self.warn(*line, "`attach` is a knotless key that has no effect here"),
                _ => self.error(
                    *line,
                    format!("unknown key `{key}` in {what}{}", advice::about(key, advice, known)),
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

    /// The entries of the map under a key, whose own keys are the user's.
    pub fn named<'a>(
        &mut self,
        fields: &Fields<'a>,
        key: &str,
        max: usize,
        name: fn(&str) -> Result<String, Invalid>,
    ) -> Vec<(String, Entry<'a>)> {
        let Some(map) = fields.entry(key) else { return Vec::new() };
        let entries = self.entries(&format!("`{key}`"), map.value);
        let entries = self.at_most(max, map, &entries);
        let named = |entry: &Entry<'a>| {
            Some((
                name(entry.key).map_err(|why| self.error(entry.line, why.to_string())).ok()?,
                *entry,
            ))
        };
        entries.iter().filter_map(named).collect()
    }

    /// The entry's items, or none if they are too many to be read.
    pub fn at_most<'a, T>(&mut self, max: usize, entry: &Entry<'_>, items: &'a [T]) -> &'a [T] {
        if items.len() <= max {
            return items;
        }
        self.error(entry.line, format!("`{}` may have at most {max} entries", entry.key));
        &[]
    }

    /// One scalar in which no expression is evaluated, through `parse`.
    pub fn scalar<T, E: Display>(
        &mut self,
        key: &str,
        node: &Node,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        if node.text().is_some_and(|text| text.contains(Template::OPENING)) {
            let advice = match key {
                "run" | "stop" => {
                    "; read a variable, such as \"$NAME\" for `matrix.NAME`, or set one in `env`"
                }
                _ => "",
            };
            self.warn(node.line, format!("`{key}`: `${{{{ }}}}` stays text here{advice}"));
        }
        self.source(key, node, parse)
    }

    /// One scalar, through `parse`.
    pub fn source<T, E: Display>(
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
