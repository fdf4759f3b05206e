//! Reads `on`, and its lists of patterns.

use super::reader::{Fields, Reader, items, suggestion};
use super::yaml::{Node, Value};
use crate::glob::{Glob, PatternError};
use crate::patterns::{PathPatterns, RefPatterns};
use crate::trigger::{Trigger, Triggers};

pub const EVENT_KEYS: &[&str] = &["push", "pull", "asked"];
const MAX_PATTERNS: usize = 1000;

/// A broken `on` gives the default, so that the next push shows the mistake as a run.
pub fn triggers(reader: &mut Reader, fields: &Fields<'_>) -> Triggers {
    let errors_before = reader.error_count();
    let triggers = fields.entry("on").map(|on| read(reader, on.value));
    triggers.filter(|_| reader.error_count() == errors_before).unwrap_or_default()
}

fn read(reader: &mut Reader, node: &Node) -> Triggers {
    let mut triggers = Triggers { push: None, pull: None, asked: None };
    match &*node.value {
        Value::Map(_) => {
            let events = reader.fields("`on`", node, EVENT_KEYS);
            let mut read = |event: &str, keys: &[&str]| {
                let node = events.entry(event)?.value;
                let fields = reader.fields(&format!("`on.{event}`"), node, keys);
                let paths = patterns(reader, &fields, "paths", PathPatterns::check);
                Some(Trigger {
                    refs: refs(reader, &fields, keys[0]),
                    paths: paths.map(PathPatterns),
                })
            };
            triggers.push = read("push", &["refs", "paths"]);
            triggers.asked = read("asked", &["refs"]);
            triggers.pull = read("pull", &["base", "paths"]);
        }
        Value::Empty => reader.error(node.line, "`on` is empty; `on: {}` switches it off"),
        _ => {
            for item in items(node) {
                reader.scalar("on", item, |event| {
                    *match event {
                        "push" => &mut triggers.push,
                        "asked" => &mut triggers.asked,
                        "pull" => &mut triggers.pull,
                        _ => {
                            let meant = suggestion(event, EVENT_KEYS);
                            return Err(format!("unknown event `{event}`{meant}"));
                        }
                    } = Some(Trigger::default());
                    Ok(())
                });
                if reader.is_full() {
                    break;
                }
            }
        }
    }
    triggers
}

pub fn refs(reader: &mut Reader, fields: &Fields<'_>, key: &str) -> Option<RefPatterns> {
    patterns(reader, fields, key, RefPatterns::check).map(RefPatterns)
}

/// A list that can match nothing would skip every run, and a skipped run counts as passed.
fn patterns(
    reader: &mut Reader,
    fields: &Fields<'_>,
    key: &str,
    check: fn(&str) -> Result<Glob, PatternError>,
) -> Option<Vec<String>> {
    let entry = fields.entry(key)?;
    let patterns = reader.list(fields, key, MAX_PATTERNS, |it| check(it).map(|_| it.to_owned()))?;
    if items(entry.value).is_empty() {
        reader.error(entry.line, format!("`{key}` is empty, so nothing matches; leave it out"));
    } else if patterns.first().is_some_and(|first| first.starts_with('!')) {
        let advice =
            "a `!` takes away from the patterns before it, so put one such as \"**\" first";
        reader.error(entry.line, format!("`{key}`: {advice}"));
    }
    Some(patterns)
}
