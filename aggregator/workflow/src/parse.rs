//! One file's YAML tree as a [`Workflow`].

use std::path::{Component, Path};
use std::time::Duration;

use nodewell_base::units;

use crate::reader::{Entry, Fields, Reader, items};
use crate::yaml::{Node, Value};
use crate::{
    CachePath, Env, Needs, Patterns, Resources, Service, Step, Superseded, Triggers, Workflow,
};

pub(crate) const WORKFLOW_KEYS: &[&str] = &[
    "on",
    "image",
    "env",
    "secrets",
    "cache",
    "artifacts",
    "after",
    "queue",
    "superseded",
    "runners",
    "executor",
    "resources",
    "needs",
    "services",
    "timeout",
    "stop",
    "steps",
];
pub(crate) const STEP_KEYS: &[&str] = &["name", "run", "timeout", "env", "secrets", "on", "finish"];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const MOST_STEPS: usize = 200;
const MOST_CACHE_PATHS: usize = 100;
const MOST_SERVICES: usize = 10;
/// The kernel refuses a variable of twice this.
const LONGEST_VALUE: usize = 64 << 10;

/// What could be read, and the line of `after`. It is fit to run only if no error was noted.
pub fn workflow(reader: &mut Reader, root: &Node) -> (Workflow, usize) {
    let fields = reader.fields("the workflow", root, WORKFLOW_KEYS);
    let secrets = reader.list(&fields, "secrets", variable_name).unwrap_or_default();
    let (resources, size) = resources(reader, &fields);
    let workflow = Workflow {
        on: triggers(reader, &fields),
        image: reader.field(&fields, "image", image),
        env: env(reader, &fields),
        cache: cache(reader, &fields),
        artifacts: reader.list(&fields, "artifacts", inside_workspace).unwrap_or_default(),
        after: reader.list(&fields, "after", text).unwrap_or_default(),
        is_preflight: reader.field(&fields, "queue", first).is_some(),
        superseded: reader.field(&fields, "superseded", superseded).unwrap_or_default(),
        runners: reader.list(&fields, "runners", text).unwrap_or_default(),
        size: reader.field(&fields, "executor", text).or(size),
        resources,
        needs: Needs::read(reader, &fields),
        services: services(reader, &fields),
        timeout: reader.field(&fields, "timeout", units::timeout).unwrap_or(DEFAULT_TIMEOUT),
        stop: reader.field(&fields, "stop", text),
        steps: steps(reader, root, &fields, &secrets),
        ..Workflow::default()
    };
    (workflow, fields.entry("after").map_or(1, |entry| entry.line))
}

/// A broken `on` gives the default, so that the next push shows the mistake as a run.
fn triggers(reader: &mut Reader, fields: &Fields<'_>) -> Triggers {
    let mistakes_before = reader.mistakes.len();
    let triggers = fields.entry("on").map(|on| Triggers::read(reader, on.value));
    triggers.filter(|_| reader.mistakes.len() == mistakes_before).unwrap_or_default()
}

fn cache(reader: &mut Reader, fields: &Fields<'_>) -> Vec<CachePath> {
    let paths = reader.list(fields, "cache", CachePath::parse).unwrap_or_default();
    if let Some(entry) = fields.entry("cache").filter(|_| paths.len() > MOST_CACHE_PATHS) {
        reader.error(entry.line, format!("`cache` may have {MOST_CACHE_PATHS} paths"));
    }
    paths
}

fn resources(reader: &mut Reader, fields: &Fields<'_>) -> (Resources, Option<String>) {
    let Some(entry) = fields.entry("resources") else { return Default::default() };
    let fields = reader.fields("`resources`", entry.value, &["cpu", "memory", "executor"]);
    let cpu = reader.field(&fields, "cpu", units::cpu);
    let memory = reader.field(&fields, "memory", units::size);
    (Resources { cpu, memory }, reader.field(&fields, "executor", text))
}

fn env(reader: &mut Reader, fields: &Fields<'_>) -> Env {
    let Some(env) = fields.entry("env") else { return Env::new() };
    let mut variables = Env::new();
    for entry in reader.entries("`env`", env.value) {
        if let Err(why) = variable_name(entry.key) {
            reader.error(entry.line, why);
        }
        let value = reader.scalar(entry.key, entry.value, |value| match value.len() {
            ..=LONGEST_VALUE => Ok(value.to_owned()),
            _ => Err("a value may be at most 64 KiB".to_owned()),
        });
        variables.extend(value.map(|value| (entry.key.to_owned(), value)));
    }
    variables
}

fn services(reader: &mut Reader, fields: &Fields<'_>) -> Vec<Service> {
    let Some(services) = fields.entry("services") else { return Vec::new() };
    let entries = reader.entries("`services`", services.value);
    if entries.len() > MOST_SERVICES {
        reader.error(services.line, format!("a workflow may have {MOST_SERVICES} services"));
    }
    let service = |entry: &Entry<'_>| {
        let fields = reader.fields("a service", entry.value, &["image", "env"]);
        if fields.entry("image").is_none() {
            reader.error(entry.line, format!("the service `{}` needs an `image`", entry.key));
        }
        let env = env(reader, &fields);
        Some(Service {
            name: entry.key.to_owned(),
            image: reader.field(&fields, "image", image)?,
            env,
        })
    };
    entries.iter().filter_map(service).collect()
}

fn steps(reader: &mut Reader, root: &Node, fields: &Fields<'_>, secrets: &[String]) -> Vec<Step> {
    let entry = fields.entry("steps");
    let nodes = entry.map_or(&[][..], |steps| items(steps.value));
    if !(1..=MOST_STEPS).contains(&nodes.len()) {
        let line = entry.map_or(root.line, |steps| steps.line);
        reader.error(line, format!("a workflow needs `steps`: a list of 1 to {MOST_STEPS}"));
    }
    nodes.iter().filter_map(|node| step(reader, node, secrets)).collect()
}

fn step(reader: &mut Reader, node: &Node, secrets: &[String]) -> Option<Step> {
    if !matches!(*node.value, Value::Map(_)) {
        reader.error(node.line, "a step must be a map, such as `- run: make test`");
        return None;
    }
    let fields = reader.fields("a step", node, STEP_KEYS);
    if fields.entry("run").is_none() && fields.entry("uses").is_none() {
        reader.error(node.line, "a step needs `run`");
    }
    let run = reader.field(&fields, "run", text).unwrap_or_default();
    let name = reader.field(&fields, "name", text);
    let name = name.as_ref().unwrap_or(&run).trim().lines().next().unwrap_or_default();
    let refs = fields.entry("on").and_then(|on| {
        let fields = reader.fields("a step's `on`", on.value, &["refs"]);
        Patterns::refs(reader, &fields, "refs")
    });
    Some(Step {
        name: name.chars().take(80).collect(),
        timeout: reader.field(&fields, "timeout", units::timeout),
        env: env(reader, &fields),
        secrets: reader.list(&fields, "secrets", variable_name).unwrap_or_else(|| secrets.to_vec()),
        finish: reader.field(&fields, "finish", boolean).unwrap_or(false),
        refs,
        run,
    })
}

fn text(text: &str) -> Result<String, String> {
    if text.trim().is_empty() { Err("it is empty".to_owned()) } else { Ok(text.to_owned()) }
}

fn one_of<T, const N: usize>(word: &str, choices: [(&str, T); N]) -> Result<T, String> {
    let names = choices.each_ref().map(|(name, _)| *name).join("` or `");
    let found = choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|(_, value)| value).ok_or_else(|| format!("expected `{names}`, found {word:?}"))
}

fn boolean(word: &str) -> Result<bool, String> {
    one_of(word, [("true", true), ("false", false)])
}

fn first(word: &str) -> Result<(), String> {
    one_of(word, [("first", ())])
}

fn superseded(word: &str) -> Result<Superseded, String> {
    one_of(word, [("cancel", Superseded::Cancel), ("finish", Superseded::Finish)])
}

pub fn variable_name(name: &str) -> Result<String, String> {
    let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_valid.then(|| name.to_owned()).ok_or_else(|| {
        format!(
            "{name:?} is not a variable's name: use letters, digits and `_`, with no digit first"
        )
    })
}

fn image(name: &str) -> Result<String, String> {
    let is_valid = name.len() <= 512
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
        && !name.contains("..")
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    is_valid.then(|| name.to_owned()).ok_or_else(|| format!("{name:?} is not an image's name"))
}

fn inside_workspace(path: &str) -> Result<String, String> {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if Path::new(path).components().all(is_inside) {
        text(path)
    } else {
        Err(format!("{path:?} is not in the workspace; copy it to $NODEWELL_RUN_OUTPUTS instead"))
    }
}
