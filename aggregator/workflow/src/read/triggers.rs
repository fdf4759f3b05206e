//! Reads `on`, and its lists of patterns.

use jiff::tz::TimeZone;

use super::advice;
use super::inputs::inputs;
use super::reader::{Entry, Fields, Reader};
use super::yaml::{Node, Value, items};
use crate::glob::{Glob, PatternError};
use crate::inputs::Inputs;
use crate::patterns::{PathPatterns, RefPatterns};
use crate::schedule::{self, Cron, Schedule};
use crate::trigger::{Trigger, Triggers};

pub const EVENT_KEYS: &[&str] = &["push", "pull", "asked", "schedule"];
const MAX_PATTERNS: usize = 1000;
const MAX_SCHEDULES: usize = 20;

/// A broken `on` gives the default, so that the next push shows the mistake as a run.
pub fn triggers(reader: &mut Reader, fields: &Fields<'_>) -> (Triggers, Inputs) {
    let errors_before = reader.error_count();
    let (triggers, inputs) = match fields.entry("on").map(|on| on.value) {
        None => return Default::default(),
        Some(on) if matches!(*on.value, Value::Map(_)) => long_form(reader, on),
        Some(on) => (short_form(reader, on), Inputs::new()),
    };
    (if reader.error_count() == errors_before { triggers } else { Triggers::default() }, inputs)
}

fn long_form(reader: &mut Reader, node: &Node) -> (Triggers, Inputs) {
    let events = reader.advised_fields("`on`", node, EVENT_KEYS, advice::EVENTS);
    let mut declared = Inputs::new();
    let mut read = |event: &str, keys: &[&str]| {
        let node = events.entry(event)?.value;
        let fields = reader.advised_fields(&format!("`on.{event}`"), node, keys, advice::TRIGGER);
        declared.extend(inputs(reader, &fields, &["default", "options"]));
        let paths = patterns(reader, &fields, "paths", PathPatterns::check);
        Some(Trigger { refs: refs(reader, &fields, keys[0]), paths: paths.map(PathPatterns) })
    };
    let triggers = Triggers {
        push: read("push", &["refs", "paths"]),
        asked: read("asked", &["refs", "inputs"]),
        pull: read("pull", &["base", "paths"]),
        schedules: events.entry("schedule").map(|it| schedules(reader, it)).unwrap_or_default(),
    };
    (triggers, declared)
}

fn short_form(reader: &mut Reader, node: &Node) -> Triggers {
    let mut triggers = Triggers::NEVER;
    if matches!(*node.value, Value::Empty) {
        reader.error(node.line, "`on` is empty; `on: {}` switches it off");
    }
    for item in items(node) {
        reader.scalar("on", item, |event| {
            *match event {
                "push" => &mut triggers.push,
                "asked" => &mut triggers.asked,
                "pull" => &mut triggers.pull,
                "schedule" => return Err("write `schedule: {cron: \"0 3 * * *\"}`".to_owned()),
                _ => {
                    let advice = advice::about(event, advice::EVENTS, EVENT_KEYS);
                    return Err(format!("unknown event `{event}`{advice}"));
                }
            } = Some(Trigger::default());
            Ok(())
        });
        if reader.is_full() {
            break;
        }
    }
    triggers
}

fn schedules(reader: &mut Reader, entry: &Entry<'_>) -> Vec<Schedule> {
    const NO_CRON: &str = "a schedule needs `cron`, as in `{cron: \"0 3 * * *\"}`";
    if items(entry.value).is_empty() {
        reader.error(entry.line, NO_CRON);
    }
    let nodes = reader.at_most(MAX_SCHEDULES, entry, items(entry.value));
    let schedule = |node: &Node| {
        if node.get("cron").is_none() {
            reader.error(node.line, NO_CRON);
            return None;
        }
        let fields = reader.fields("a schedule", node, &["cron", "timezone"]);
        let zone = reader.field(&fields, "timezone", schedule::zone).unwrap_or(TimeZone::UTC);
        Some(Schedule { cron: reader.field(&fields, "cron", Cron::parse)?, zone })
    };
    nodes.iter().filter_map(schedule).collect()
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
            "a `!` only excludes what earlier patterns match, so put one such as \"**\" first";
        reader.error(entry.line, format!("`{key}`: {advice}"));
    }
    Some(patterns)
}
