//! One file's YAML tree as a [`Workflow`].

use std::collections::BTreeSet;

use nodewell_base::units;

use super::reader::{Entry, Fields, Reader, items};
use super::triggers;
use super::values::{self, Invalid, boolean, image, name, text, variable_name};
use super::yaml::{Node, Value};
use crate::artifact_path::ArtifactPath;
use crate::cache_path::CachePath;
use crate::file::Workflow;
use crate::job::{Checkout, Env, Job, Resources, Service, Shell, Step};
use crate::needs::Needs;

pub const WORKFLOW_KEYS: &[&str] = &[
    "on",
    "image",
    "shell",
    "checkout",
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
pub const STEP_KEYS: &[&str] =
    &["name", "run", "shell", "timeout", "env", "secrets", "on", "finish"];

const MAX_STEPS: usize = 200;
const MAX_SERVICES: usize = 10;
const MAX_CACHE_PATHS: usize = 100;
const MAX_ARTIFACT_PATHS: usize = 10_000;
const MAX_VARIABLES: usize = 1000;
/// Of `secrets`, `after` and `runners`.
const MAX_NAMES: usize = 200;

/// What could be read, and the line of `after`. It is fit to run only if no error was noted.
pub fn workflow(reader: &mut Reader, root: &Node) -> (Workflow, usize) {
    let fields = reader.fields("the workflow", root, WORKFLOW_KEYS);
    let workflow = Workflow {
        on: triggers::triggers(reader, &fields),
        runners: reader.list(&fields, "runners", MAX_NAMES, name).unwrap_or_default(),
        is_preflight: reader.field(&fields, "queue", values::first).is_some(),
        job: job(reader, root, &fields),
    };
    (workflow, fields.entry("after").map_or(1, |entry| entry.line))
}

fn job(reader: &mut Reader, root: &Node, fields: &Fields<'_>) -> Job {
    let mut embeds = BTreeSet::new();
    let shell = reader.field(fields, "shell", values::shell).unwrap_or_default();
    let (resources, size) = resources(reader, fields);
    let artifacts = reader.list(fields, "artifacts", MAX_ARTIFACT_PATHS, ArtifactPath::parse);
    let stop = |run| Step { name: "stop".to_owned(), run, shell, ..Step::default() };
    Job {
        after: reader.list(fields, "after", MAX_NAMES, name).unwrap_or_default(),
        superseded: reader.field(fields, "superseded", values::superseded).unwrap_or_default(),
        image: reader.field(fields, "image", image),
        size: reader.field(fields, "executor", name).or(size),
        resources,
        needs: needs(reader, fields),
        services: services(reader, fields),
        checkout: checkout(reader, fields),
        env: env(reader, fields, variable_name),
        secrets: secrets(reader, fields, &mut embeds).unwrap_or_default(),
        cache: reader.list(fields, "cache", MAX_CACHE_PATHS, CachePath::parse).unwrap_or_default(),
        artifacts: artifacts.unwrap_or_default(),
        timeout: reader.field(fields, "timeout", units::timeout),
        steps: (step_nodes(reader, root, fields).iter())
            .filter_map(|node| step(reader, node, shell, &mut embeds))
            .collect(),
        stop: reader.field(fields, "stop", text).map(stop),
        embeds,
        ..Job::default()
    }
}

fn resources(reader: &mut Reader, fields: &Fields<'_>) -> (Resources, Option<String>) {
    let fields = reader.section(fields, "resources", &["cpu", "memory", "executor"]);
    let millicores = reader.field(&fields, "cpu", units::cpu).map(|cpu| cpu.0);
    let memory_bytes = reader.field(&fields, "memory", units::size).map(|size| size.as_u64());
    (Resources { millicores, memory_bytes }, reader.field(&fields, "executor", name))
}

fn needs(reader: &mut Reader, fields: &Fields<'_>) -> Needs {
    let fields = reader.section(fields, "needs", &["gpu", "disk"]);
    let gpu = reader.field(&fields, "gpu", values::gpu).flatten();
    Needs { gpu, disk: reader.field(&fields, "disk", values::disk) }
}

fn checkout(reader: &mut Reader, fields: &Fields<'_>) -> Checkout {
    let fields = reader.section(fields, "checkout", &["lfs", "submodules"]);
    let mut is_wanted = |key| reader.field(&fields, key, boolean).unwrap_or(true);
    Checkout { lfs: is_wanted("lfs"), submodules: is_wanted("submodules") }
}

fn env(reader: &mut Reader, fields: &Fields<'_>, name: fn(&str) -> Result<String, Invalid>) -> Env {
    let Some(env) = fields.entry("env") else { return Env::new() };
    let entries = reader.entries("`env`", env.value);
    let variable = |&Entry { key, line, value }: &Entry<'_>, reader: &mut Reader| {
        let key = name(key).map_err(|why| reader.error(line, why.to_string())).ok()?;
        let value = reader.scalar(&key, value, values::variable_value)?;
        if let Some(named) = values::variable_in(&value) {
            let advice = "to expand it, export the variable in `run`";
            reader.warn(line, format!("`{key}`: ${named} stays text in `env`; {advice}"));
        }
        Some((key, value))
    };
    let entries = reader.at_most(MAX_VARIABLES, env, &entries);
    entries.iter().filter_map(|entry| variable(entry, reader)).collect()
}

/// Each is a name, or a map with `name`.
fn secrets(
    reader: &mut Reader,
    fields: &Fields<'_>,
    embeds: &mut BTreeSet<String>,
) -> Option<Vec<String>> {
    let entry = fields.entry("secrets")?;
    let nodes = reader.at_most(MAX_NAMES, entry, items(entry.value));
    let secret = |node: &Node| {
        if !matches!(*node.value, Value::Map(_)) {
            return reader.scalar("secrets", node, variable_name);
        }
        let fields = reader.fields("a secret", node, &["name", "embed"]);
        if fields.entry("name").is_none() {
            reader.error(node.line, "a secret needs `name`");
        }
        let is_embedded = reader.field(&fields, "embed", boolean).unwrap_or(false);
        let name = reader.field(&fields, "name", variable_name)?;
        embeds.extend(is_embedded.then(|| name.clone()));
        Some(name)
    };
    Some(nodes.iter().filter_map(secret).collect())
}

fn services(reader: &mut Reader, fields: &Fields<'_>) -> Vec<Service> {
    let Some(services) = fields.entry("services") else { return Vec::new() };
    let entries = reader.entries("`services`", services.value);
    let entries = reader.at_most(MAX_SERVICES, services, &entries);
    let service = |entry: &Entry<'_>| {
        let fields = reader.fields("a service", entry.value, &["image", "env"]);
        if fields.entry("image").is_none() {
            reader.error(entry.line, format!("the service `{}` needs an `image`", entry.key));
        }
        let env = env(reader, &fields, values::service_variable_name);
        let image = reader.field(&fields, "image", image)?;
        Some(Service { name: entry.key.to_owned(), image, env })
    };
    entries.iter().filter_map(service).collect()
}

fn step_nodes<'a>(reader: &mut Reader, root: &Node, fields: &Fields<'a>) -> &'a [Node] {
    let entry = fields.entry("steps");
    let nodes = entry.map_or(&[][..], |steps| items(steps.value));
    if (1..=MAX_STEPS).contains(&nodes.len()) {
        return nodes;
    }
    let line = entry.map_or(root.line, |steps| steps.line);
    reader.error(line, format!("a workflow needs `steps`: a list of 1 to {MAX_STEPS}"));
    &[]
}

fn step(
    reader: &mut Reader,
    node: &Node,
    shell: Shell,
    embeds: &mut BTreeSet<String>,
) -> Option<Step> {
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
        triggers::refs(reader, &fields, "refs")
    });
    Some(Step {
        name: name.chars().take(80).collect(),
        shell: reader.field(&fields, "shell", values::shell).unwrap_or(shell),
        timeout: reader.field(&fields, "timeout", units::timeout),
        env: env(reader, &fields, variable_name),
        secrets: secrets(reader, &fields, embeds),
        finish: reader.field(&fields, "finish", boolean).unwrap_or(false),
        refs,
        run,
    })
}
