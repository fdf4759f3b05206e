//! Reads `steps`, and puts shared steps in the place of each `uses`.

use std::collections::{BTreeMap, BTreeSet};

use nodewell_base::units;

use super::advice::{self, suggestion};
use super::library::{Library, shared_path};
use super::reader::{Entry, Fields, Reader};
use super::secrets::{Secrets, secrets};
use super::yaml::{Node, Value, items};
use super::{expressions, inputs, triggers};
use crate::expression::Template;
use crate::inputs::Inputs;
use crate::mistake::Place;
use crate::scope::Templates;
use crate::step::{Call, Shell, Step};
use crate::values::{self, boolean, text, variable_name};

pub const STEP_KEYS: &[&str] = &[
    "name",
    "run",
    "if",
    "shell",
    "working_directory",
    "timeout",
    "env",
    "secrets",
    "on",
    "finish",
    "continue_on_error",
];
pub const USES_KEYS: &[&str] =
    &["name", "uses", "with", "if", "env", "secrets", "continue_on_error"];
pub const SHARED_KEYS: &[&str] = &["inputs", "steps"];

/// Includes the shared steps. The same limit applies to the number of `uses`.
const MAX_STEPS: usize = 200;
const MAX_NESTING: usize = 5;

#[derive(Default)]
pub struct Steps {
    pub steps: Vec<Step>,
    pub calls: Vec<Call>,
    pub embeds: BTreeSet<String>,
    /// Where each step's own secrets are said to be required.
    pub required_at: Vec<BTreeMap<String, Place>>,
    pub shared: Vec<String>,
}

struct Flattening<'a, 'b> {
    library: &'a mut Library<'b>,
    shell: Shell,
    /// The shared files that are being read, the outermost first.
    open: Vec<String>,
    uses_count: usize,
    is_full: bool,
    read: Steps,
}

/// The `uses` whose steps are being read.
struct Caller {
    index: usize,
    secrets: Secrets,
}

pub fn steps(
    reader: &mut Reader,
    root: &Node,
    fields: &Fields<'_>,
    shell: Shell,
    library: &mut Library<'_>,
) -> Steps {
    let mut all = Flattening {
        library,
        shell,
        open: Vec::new(),
        uses_count: 0,
        is_full: false,
        read: Steps::default(),
    };
    all.list(reader, root, fields, None);
    all.read
}

impl Flattening<'_, '_> {
    fn list(
        &mut self,
        reader: &mut Reader,
        root: &Node,
        fields: &Fields<'_>,
        caller: Option<&Caller>,
    ) {
        let entry = fields.entry("steps");
        let nodes = entry.map_or(&[][..], |steps| items(steps.value));
        if !(1..=MAX_STEPS).contains(&nodes.len()) {
            let what = if caller.is_some() { "a file of shared steps" } else { "a workflow" };
            let line = entry.map_or(root.line, |steps| steps.line);
            return reader.error(line, format!("{what} needs `steps`: a list of 1 to {MAX_STEPS}"));
        }
        for node in nodes {
            let is_uses = node.get("uses").is_some();
            let count = if is_uses { self.uses_count } else { self.read.steps.len() };
            if self.is_full {
                return;
            } else if count == MAX_STEPS {
                self.is_full = true;
                reader.error(
                    node.line,
                    format!("with the shared ones, a workflow may have {MAX_STEPS} steps"),
                );
            } else if !matches!(*node.value, Value::Map(_)) {
                reader.error(node.line, "a step must be a map, such as `- run: make test`");
            } else if is_uses {
                self.uses_count += 1;
                self.call(reader, node, caller);
            } else {
                self.step(reader, node, caller);
            }
        }
    }

    fn step(&mut self, reader: &mut Reader, node: &Node, caller: Option<&Caller>) {
        let fields = reader.advised_fields("a step", node, STEP_KEYS, advice::STEP);
        if fields.entry("run").is_none() {
            reader.error(node.line, "a step needs `run`");
        }
        let run = reader.field(&fields, "run", text).unwrap_or_default();
        let name = reader.field(&fields, "name", text);
        let name = name.as_ref().unwrap_or(&run).trim().lines().next().unwrap_or_default();
        let refs = fields.entry("on").and_then(|on| {
            let fields = reader.fields("a step's `on`", on.value, &["refs"]);
            triggers::refs(reader, &fields, "refs")
        });
        let (env, env_templates) = expressions::env(reader, &fields, variable_name);
        let secrets = self.secrets(reader, &fields, node.line, caller);
        let required = secrets.as_ref().map(|it| it.required.clone()).unwrap_or_default();
        self.read.steps.push(Step {
            name: name.chars().take(80).collect(),
            shell: reader.field(&fields, "shell", values::shell).unwrap_or(self.shell),
            working_directory: reader.field(&fields, "working_directory", values::label),
            timeout: reader.field(&fields, "timeout", units::timeout),
            secrets: secrets.map(|it| it.names),
            required: required.keys().cloned().collect(),
            condition: expressions::condition(reader, &fields),
            finish: reader.field(&fields, "finish", boolean).unwrap_or(false),
            continue_on_error: reader.field(&fields, "continue_on_error", boolean).unwrap_or(false),
            within: caller.map(|it| it.index),
            env,
            env_templates,
            refs,
            run,
            ..Step::default()
        });
        self.read.required_at.push(required);
    }

    fn secrets(
        &mut self,
        reader: &mut Reader,
        fields: &Fields<'_>,
        line: usize,
        caller: Option<&Caller>,
    ) -> Option<Secrets> {
        let own = secrets(reader, fields);
        match caller {
            Some(caller) => Some(caller.secrets.pass_on(reader, own, line)),
            None => own.inspect(|own| self.read.embeds.extend(own.embeds.clone())),
        }
    }

    fn call(&mut self, reader: &mut Reader, node: &Node, outer: Option<&Caller>) {
        let fields = reader.advised_fields("a `uses` step", node, USES_KEYS, advice::USES);
        let (env, env_templates) = expressions::env(reader, &fields, variable_name);
        let secrets = self.secrets(reader, &fields, node.line, outer);
        // Each `uses` lists what it passes on.
        let secrets = secrets.filter(|_| fields.entry("secrets").is_some()).unwrap_or_default();
        let call = Call {
            condition: expressions::condition(reader, &fields),
            continue_on_error: reader.field(&fields, "continue_on_error", boolean).unwrap_or(false),
            within: outer.map(|it| it.index),
            with: Templates::new(),
            env,
            env_templates,
        };
        let Some(path) = reader.field(&fields, "uses", shared_path) else { return };
        let line = fields.entry("uses").map_or(node.line, |entry| entry.line);
        let document = match self.admit(&path).and_then(|()| self.library.open(&path)) {
            Ok(document) => document,
            Err(why) => return reader.error(line, format!("`uses`: {path}: {why}")),
        };
        let mut inner = Reader::new(&path);
        if let Some(root) = inner.root_of(&document) {
            let file = inner.advised_fields("shared steps", root, SHARED_KEYS, advice::SHARED);
            let inputs = inputs::inputs(&mut inner, &file, &["default"]);
            inputs::define(&mut inner, &inputs);
            let caller = Caller { index: self.read.calls.len(), secrets };
            // If the file has no `steps`, `with` is not checked against its inputs.
            let with = file.entry("steps").map(|_| with(reader, &fields, &inputs, line));
            self.read.calls.push(Call { with: with.unwrap_or_default(), ..call });
            self.open.push(path);
            self.list(&mut inner, root, &file, Some(&caller));
            self.open.pop();
        }
        reader.absorb(inner);
    }

    fn admit(&mut self, path: &String) -> Result<(), String> {
        if let Some(first) = self.open.iter().position(|open| open == path) {
            let circle = self.open[first..].join(" uses ");
            return Err(format!("shared steps cannot include each other: {circle} uses {path}"));
        } else if self.open.len() == MAX_NESTING {
            return Err(format!("shared steps may nest {MAX_NESTING} deep"));
        } else if !self.read.shared.contains(path) {
            self.read.shared.push(path.clone());
        }
        Ok(())
    }
}

fn with(reader: &mut Reader, fields: &Fields<'_>, inputs: &Inputs, uses_line: usize) -> Templates {
    let given = reader.named(fields, "with", inputs::MAX_INPUTS, values::parameter_name);
    let mut with = Templates::new();
    for (name, input) in inputs.iter().filter(|(name, _)| given.iter().all(|it| it.0 != **name)) {
        match &input.default {
            Some(text) => {
                drop(with.insert(name.clone(), Template::plain(text, reader.place(uses_line))))
            }
            None => {
                reader.error(uses_line, format!("`with` must give {name}, which has no default"))
            }
        }
    }
    for (name, Entry { line, value, .. }) in given {
        if inputs.contains_key(&name) {
            with.extend(expressions::template(reader, &name, value).map(|it| (name, it)));
        } else if !reader.is_full() {
            let meant = suggestion(&name, &inputs.keys().map(String::as_str).collect::<Vec<_>>());
            reader.error(line, format!("`with`: the shared steps have no input {name}{meant}"));
        }
    }
    with
}
