//! One file's YAML tree as a [`Workflow`].

use nodewell_base::units;

use super::expressions::{self, setting};
use super::library::Library;
use super::reader::{Entry, Fields, Reader};
use super::secrets::secrets;
use super::steps::{Steps, steps};
use super::yaml::{Node, Value};
use super::{advice, dry_run, inputs, matrix, triggers};
use crate::artifact_path::ArtifactPath;
use crate::cache_path::CachePath;
use crate::file::Workflow;
use crate::inputs::Inputs;
use crate::job::{Checkout, Job, Service};
use crate::matrix::Cell;
use crate::run_condition::Guard;
use crate::setting::Setting;
use crate::step::Step;
use crate::values::{self, boolean, name, text, variable_name};
use crate::variables::variable_value;

pub const WORKFLOW_KEYS: &[&str] = &[
    "on",
    "if",
    "matrix",
    "fail_fast",
    "image",
    "shell",
    "checkout",
    "env",
    "secrets",
    "cache",
    "artifacts",
    "reports",
    "after",
    "queue",
    "superseded",
    "concurrency",
    "runners",
    "executor",
    "resources",
    "needs",
    "services",
    "timeout",
    "stop",
    "steps",
];
pub const SERVICE_KEYS: &[&str] = &["image", "env", "command", "port"];
pub const CHECKOUT_KEYS: &[&str] = &["depth", "tags", "lfs", "submodules"];
pub const NEEDS: [Setting; 5] =
    [Setting::Gpu, Setting::Gpus, Setting::GpuMemory, Setting::Arch, Setting::Disk];
pub const RESOURCES: [Setting; 4] = [Setting::Cpu, Setting::Memory, Setting::Shm, Setting::Size];

const MAX_SERVICES: usize = 10;
const MAX_COMMAND_WORDS: usize = 100;
const MAX_CACHE_PATHS: usize = 100;
const MAX_REPORT_PATHS: usize = 100;
const MAX_ARTIFACT_PATHS: usize = 10_000;
/// The limit for the entries of `after` and of `runners`.
const MAX_NAMES: usize = 200;

/// The workflow as far as it could be read, and the paths of its shared steps. It may run only if
/// no error was noted.
pub fn workflow(
    reader: &mut Reader,
    root: &Node,
    library: &mut Library<'_>,
) -> (Workflow, Vec<String>) {
    let fields = reader.advised_fields("the workflow", root, WORKFLOW_KEYS, advice::WORKFLOW);
    let (on, inputs) = triggers::triggers(reader, &fields);
    inputs::define(reader, &inputs);
    let cells = cells(reader, &fields, &inputs);
    let mut job = plain_keys(reader, &fields);
    reader.vocabulary.define("after", job.after.iter().map(|name| (name.as_str(), "")));
    env(reader, &fields, &mut job);
    settings(reader, &fields, &mut job);
    let guard = guard(reader, &fields, &job).map(|guard| (guard, inputs.clone()));
    // A step may set any variable for the later ones.
    reader.vocabulary.forget("env");

    let shell = reader.field(&fields, "shell", values::shell).unwrap_or_default();
    let stop = |run| Step { name: "stop".to_owned(), run, shell, ..Step::default() };
    let secrets = secrets(reader, &fields).unwrap_or_default();
    let Steps { steps, calls, embeds, required_at, shared } =
        steps(reader, root, &fields, shell, library);
    let job = Job {
        secrets: secrets.names,
        required: secrets.required.keys().cloned().collect(),
        embeds: secrets.embeds.into_iter().chain(embeds).collect(),
        stop: reader.field(&fields, "stop", text).map(stop),
        steps,
        calls,
        ..job
    };
    let runners = reader.list(&fields, "runners", MAX_NAMES, name).unwrap_or_default();
    let is_preflight = reader.field(&fields, "queue", values::first).is_some();
    let workflow = Workflow { on, inputs, runners, is_preflight, cells, guard, job };
    if reader.error_count() == 0 {
        dry_run::check_cells(reader, &workflow);
        dry_run::check_required(reader, &workflow, (&secrets.required, &required_at));
    }
    (workflow, shared)
}

fn cells(reader: &mut Reader, fields: &Fields<'_>, inputs: &Inputs) -> Vec<Cell> {
    let Some(cells) = matrix::cells(reader, fields) else { return Vec::new() };
    let pairs = || cells.iter().flat_map(|cell| &cell.values);
    reader.vocabulary.define("matrix", pairs().map(|(key, value)| (key.as_str(), value.as_str())));
    if let Some((key, _)) = pairs().find(|(key, _)| inputs.contains_key(key)) {
        reader.error(
            fields.line("matrix"),
            format!("{key} is both a key of the matrix and an input"),
        );
    }
    if cells.is_empty() && fields.entry("fail_fast").is_some() {
        reader.warn(fields.line("fail_fast"), "`fail_fast` has no effect without a `matrix`");
    }
    cells
}

fn plain_keys(reader: &mut Reader, fields: &Fields<'_>) -> Job {
    let artifacts = reader.list(fields, "artifacts", MAX_ARTIFACT_PATHS, ArtifactPath::parse);
    let reports = reader.section(fields, "reports", &["junit"]);
    Job {
        after: reader.list(fields, "after", MAX_NAMES, name).unwrap_or_default(),
        fail_fast: reader.field(fields, "fail_fast", boolean).unwrap_or(false),
        superseded: reader.field(fields, "superseded", values::superseded).unwrap_or_default(),
        checkout: checkout(reader, fields),
        cache: reader.list(fields, "cache", MAX_CACHE_PATHS, CachePath::parse).unwrap_or_default(),
        artifacts: artifacts.unwrap_or_default(),
        junit: reader
            .list(&reports, "junit", MAX_REPORT_PATHS, ArtifactPath::parse)
            .unwrap_or_default(),
        timeout: reader.field(fields, "timeout", units::timeout),
        ..Job::default()
    }
}

fn checkout(reader: &mut Reader, fields: &Fields<'_>) -> Checkout {
    let (fields, default) =
        (reader.section(fields, "checkout", CHECKOUT_KEYS), Checkout::default());
    Checkout {
        depth: reader.field(&fields, "depth", values::depth).flatten(),
        tags: reader.field(&fields, "tags", boolean).unwrap_or(default.tags),
        lfs: reader.field(&fields, "lfs", boolean).unwrap_or(default.lfs),
        submodules: reader.field(&fields, "submodules", boolean).unwrap_or(default.submodules),
    }
}

fn env(reader: &mut Reader, fields: &Fields<'_>, job: &mut Job) {
    (job.env, job.env_templates) = expressions::env(reader, fields, variable_name);
    for (name, template) in job.env_templates.iter().filter(|(_, it)| it.reads("env")) {
        reader.error(
            template.place.line,
            format!("`{name}`: the workflow's `env` cannot read `env`; a step's can"),
        );
    }
    let typed = job.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    reader
        .vocabulary
        .define("env", typed.chain(job.env_templates.keys().map(|name| (name.as_str(), ""))));
}

fn settings(reader: &mut Reader, fields: &Fields<'_>, job: &mut Job) {
    let resources = reader.section(fields, "resources", &RESOURCES.each_ref().map(Setting::key));
    RESOURCES.into_iter().for_each(|it| setting(reader, &resources, it, job));
    if let Err(why) = job.resources.check() {
        reader.error(resources.line("shm"), why);
    }
    if let Some(size) = reader.field(fields, "executor", name) {
        job.size = Some(size);
        job.formulas.retain(|formula| formula.setting != Setting::Size);
    }
    setting(reader, fields, Setting::Image, job);
    match fields.entry("concurrency") {
        Some(entry) if entry.value.get("group").is_some() => {
            let advice = "write only the name; a newer push cancels older runs by itself";
            reader.error(entry.line, format!("`concurrency`: {advice}"));
        }
        _ => setting(reader, fields, Setting::Concurrency, job),
    }
    needs(reader, fields, job);
    services(reader, fields, job);
}

fn needs(reader: &mut Reader, fields: &Fields<'_>, job: &mut Job) {
    if fields
        .entry("needs")
        .is_some_and(|it| matches!(*it.value.value, Value::List(_) | Value::Text(_)))
    {
        let advice = "`needs` is a map of hardware, such as `{gpu: nvidia}`; to wait for a workflow, write `after`";
        return reader.error(fields.line("needs"), advice);
    }
    let needs = reader.section(fields, "needs", &NEEDS.each_ref().map(Setting::key));
    NEEDS.into_iter().for_each(|it| setting(reader, &needs, it, job));
    if job.formulas.iter().all(|it| !it.setting.is_need()) {
        let has_count = needs.entry("gpus").is_some_and(|it| it.value.text() != Some("0"));
        if job.needs.gpus == Some(0)
            && (has_count || job.needs.gpu.is_some() || job.needs.gpu_memory_bytes.is_some())
        {
            reader.error(fields.line("needs"), "`needs` asks both for a GPU and for none");
        }
        job.needs.normalize();
    }
}

fn services(reader: &mut Reader, fields: &Fields<'_>, job: &mut Job) {
    let any_name = |name: &str| Ok(name.to_owned());
    for (name, Entry { line, value, .. }) in
        reader.named(fields, "services", MAX_SERVICES, any_name)
    {
        let fields = reader.advised_fields("a service", value, SERVICE_KEYS, advice::SERVICE);
        if fields.entry("image").is_none() {
            reader.error(line, format!("the service `{name}` needs an `image`"));
        }
        if fields.entry("command").and_then(|it| it.value.text()).is_some_and(|it| it.contains(' '))
        {
            let advice =
                "no shell splits it, so write a list of words, such as `[postgres, -c, fsync=off]`";
            reader.error(fields.line("command"), format!("`command`: {advice}"));
        }
        let command = reader.list(&fields, "command", MAX_COMMAND_WORDS, variable_value);
        let port = reader.field(&fields, "port", values::port);
        if let Some(other) = job.services.iter().find(|other| port.is_some() && other.port == port)
        {
            let why =
                format!("`{}` uses that port too, and all services share localhost", other.name);
            reader.error(fields.line("port"), format!("`port`: {why}"));
        }
        let (env, env_templates) = expressions::env(reader, &fields, values::service_variable_name);
        let command = command.unwrap_or_default();
        job.services.push(Service {
            name,
            image: String::new(),
            command,
            port,
            env,
            env_templates,
        });
        setting(reader, &fields, Setting::ServiceImage(job.services.len() - 1), job);
    }
}

fn guard(reader: &mut Reader, fields: &Fields<'_>, job: &Job) -> Option<Guard> {
    let condition = expressions::condition(reader, fields)?;
    let keys = condition.expression.keys_of("env");
    let is_read =
        |name: &String| keys.iter().any(|key| key.is_none_or(|it| it.eq_ignore_ascii_case(name)));
    let (mut env, mut env_templates) = (job.env.clone(), job.env_templates.clone());
    env.retain(|name, _| is_read(name));
    env_templates.retain(|name, _| is_read(name));
    Some(Guard { condition, env, env_templates })
}
