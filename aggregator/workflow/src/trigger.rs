//! When a workflow runs: `on`, with its ref and path patterns.

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::reader::{Fields, Reader, items, nearest};
use crate::yaml::{Node, Value};

pub(crate) const EVENT_KEYS: &[&str] = &["push", "pull", "asked"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Push,
    Pull,
    /// Pulls that the merge queue has put on their base.
    Batch,
    Asked,
}

impl Event {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Push => "push",
            Self::Pull => "pull",
            Self::Batch => "batch",
            Self::Asked => "asked",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Triggers {
    push: Option<Trigger>,
    pull: Option<Trigger>,
    asked: Option<Trigger>,
}

#[derive(Clone, Debug, Default)]
pub struct Trigger {
    /// Without them, every branch and no tag.
    refs: Option<Patterns>,
    paths: Option<Patterns>,
}

#[derive(Clone, Debug)]
pub struct Patterns(Vec<GlobMatcher>);

impl Default for Triggers {
    fn default() -> Self {
        Self { push: Some(Trigger::default()), pull: Some(Trigger::default()), asked: None }
    }
}

impl Triggers {
    /// The trigger that this event on this ref sets off. A pull or a batch goes by its base.
    pub fn find(&self, event: Event, full_ref: &str) -> Option<&Trigger> {
        let trigger = match event {
            Event::Push => &self.push,
            Event::Pull | Event::Batch => &self.pull,
            Event::Asked => &self.asked,
        };
        trigger.as_ref().filter(|trigger| match &trigger.refs {
            Some(refs) => refs.matches(full_ref),
            None => full_ref.starts_with("refs/heads/"),
        })
    }

    pub(crate) fn read(reader: &mut Reader, node: &Node) -> Self {
        let mut triggers = Self { push: None, pull: None, asked: None };
        match &*node.value {
            Value::Map(_) => {
                let events = reader.fields("`on`", node, EVENT_KEYS);
                let mut read = |event: &str, keys: &[&str]| {
                    let node = events.entry(event)?.value;
                    let fields = reader.fields(&format!("`on.{event}`"), node, keys);
                    let refs = Patterns::refs(reader, &fields, keys[0]);
                    let paths = Patterns::read(reader, &fields, "paths", path_pattern);
                    Some(Trigger { refs, paths })
                };
                triggers.push = read("push", &["refs", "paths"]);
                triggers.asked = read("asked", &["refs"]);
                triggers.pull = read("pull", &["base", "paths"]);
            }
            Value::Empty => reader.error(node.line, "`on` is empty; `on: {}` switches it off"),
            _ => {
                for item in items(node) {
                    reader.scalar("on", item, |event| triggers.switch_on(event));
                }
            }
        }
        triggers
    }

    fn switch_on(&mut self, event: &str) -> Result<(), String> {
        match event {
            "push" => self.push = Some(Trigger::default()),
            "asked" => self.asked = Some(Trigger::default()),
            "pull" => self.pull = Some(Trigger::default()),
            _ => {
                let meant = nearest(event, EVENT_KEYS);
                return Err(format!("unknown event `{event}`; did you mean `{meant}`?"));
            }
        }
        Ok(())
    }
}

impl Trigger {
    /// An unknown diff, as of a new branch or a force push, means run.
    pub fn wants(&self, changed_paths: Option<&[String]>) -> bool {
        let (Some(patterns), Some(changed)) = (&self.paths, changed_paths) else { return true };
        changed.iter().any(|path| {
            let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            patterns.matches(path) || folders.into_iter().any(|folder| patterns.names(folder))
        })
    }
}

impl Patterns {
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(text))
    }

    /// Whether a pattern is just this folder's name, which stands for all that is in it.
    fn names(&self, folder: &str) -> bool {
        self.0.iter().any(|pattern| pattern.glob().glob() == folder)
    }

    pub(crate) fn refs(reader: &mut Reader, fields: &Fields<'_>, key: &str) -> Option<Self> {
        Self::read(reader, fields, key, ref_pattern)
    }

    /// An empty list would skip every run, and a skipped run counts as passed.
    fn read(
        reader: &mut Reader,
        fields: &Fields<'_>,
        key: &str,
        pattern: fn(&str) -> Result<GlobMatcher, String>,
    ) -> Option<Self> {
        if let Some(entry) = fields.entry(key).filter(|entry| items(entry.value).is_empty()) {
            reader.error(entry.line, format!("`{key}` is empty, so nothing matches; leave it out"));
        }
        reader.list(fields, key, pattern).map(Self)
    }
}

pub fn ref_pattern(text: &str) -> Result<GlobMatcher, String> {
    if !text.starts_with("refs/") && !text.starts_with('*') {
        return Err(format!("write the full name, such as `refs/heads/{text}`"));
    }
    compile(text, Glob::new(text))
}

fn path_pattern(text: &str) -> Result<GlobMatcher, String> {
    if text.starts_with('!') {
        return Err(format!("{text:?}: a pattern cannot exclude; list the paths that count"));
    }
    let relative = text.trim_start_matches("./").trim_matches('/');
    compile(text, GlobBuilder::new(relative).literal_separator(true).build())
}

pub fn compile(text: &str, glob: Result<Glob, globset::Error>) -> Result<GlobMatcher, String> {
    // Within these bounds the pattern's automaton always builds.
    if text.len() > 256 || text.matches('{').count() > 8 {
        return Err("a pattern may have at most 256 bytes and 8 pairs of braces".to_owned());
    }
    glob.map(|glob| glob.compile_matcher()).map_err(|bad| format!("{text:?}: {}", bad.kind()))
}
