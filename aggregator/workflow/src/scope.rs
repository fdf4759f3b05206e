//! The contexts that an expression reads. None holds a secret.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use crate::after::{After, Predecessor};
use crate::expression::{Contexts, Template, Value, Work};
use crate::matrix::Cell;
use crate::mistake::Mistake;
use crate::trigger::Event;
use crate::variables::{Env, variable_value};

pub(crate) const CONTEXTS: [&str; 12] = [
    "event", "batch", "ref", "branch", "tag", "repo", "sha", "pull", "matrix", "inputs", "env",
    "after",
];

static NO_ENV: Env = Env::new();
static NO_AFTER: After = After::new();

/// The event that a pipeline is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventContext {
    pub event: Event,
    pub repo: String,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub sha: String,
    /// The pull's id.
    pub pull: Option<String>,
    /// The inputs as a person gave them. A job holds only its own workflow's, with the defaults
    /// filled in.
    pub inputs: Env,
}

/// Variables whose values are still to be evaluated.
pub type Templates = std::collections::BTreeMap<String, Template>;

pub(crate) struct Scope<'a> {
    event_context: &'a EventContext,
    cell: &'a Cell,
    after: &'a After,
    inputs: &'a Env,
    env: &'a Env,
    /// `matrix`, `inputs`, `env` and `after`, each made when it is first read.
    objects: [OnceCell<Value>; 4],
}

impl<'a> Scope<'a> {
    pub fn new(event_context: &'a EventContext, cell: &'a Cell, after: Option<&'a After>) -> Self {
        let (after, inputs) = (after.unwrap_or(&NO_AFTER), &event_context.inputs);
        Self { event_context, cell, after, inputs, env: &NO_ENV, objects: Default::default() }
    }

    pub fn with_env(&self, env: &'a Env) -> Self {
        Self { env, objects: Default::default(), ..*self }
    }

    pub fn with_inputs(&self, inputs: &'a Env) -> Self {
        Self { inputs, objects: Default::default(), ..*self }
    }

    pub fn render<'t>(
        &self,
        templates: impl IntoIterator<Item = (&'t String, &'t Template)>,
        work: &Work,
    ) -> Result<Env, Mistake> {
        let variable = |(name, template): (&String, &Template)| {
            let value = variable_value(&template.render(self, work)?);
            Ok((
                name.clone(),
                value.map_err(|why| template.place.error(format_args!("`{name}`: {why}")))?,
            ))
        };
        templates.into_iter().map(variable).collect()
    }
}

impl Contexts for Scope<'_> {
    /// A batch is a pull's test, so whatever is true of pulls is true of it.
    fn get(&self, name: &str) -> Value {
        let EventContext { event, repo, full_ref, sha, pull, .. } = self.event_context;
        let is_pull = matches!(event, Event::Pull | Event::Batch);
        let below = |folder| full_ref.strip_prefix(folder).filter(|_| !is_pull).unwrap_or_default();
        let object =
            |index: usize, make: &dyn Fn() -> Value| self.objects[index].get_or_init(make).clone();
        match name {
            "event" => if is_pull { Event::Pull } else { *event }.as_str().into(),
            "batch" => Value::Bool(*event == Event::Batch),
            "ref" => full_ref.as_str().into(),
            "branch" => below("refs/heads/").into(),
            "tag" => below("refs/tags/").into(),
            "repo" => repo.as_str().into(),
            "sha" => sha.as_str().into(),
            "pull" => pull.as_deref().unwrap_or(if is_pull { "batch" } else { "" }).into(),
            "matrix" => {
                object(0, &|| Value::of_texts(self.cell.values.iter().map(|it| (&it.0, &it.1))))
            }
            "inputs" => object(1, &|| Value::of_texts(self.inputs)),
            "env" => object(2, &|| Value::of_texts(self.env)),
            "after" => object(3, &|| Value::Object(self.after.iter().map(predecessor).collect())),
            _ => Value::Null,
        }
    }
}

fn predecessor(
    (name, Predecessor { outcome, exports }): (&String, &Predecessor),
) -> (String, Value) {
    let facts = [("status", outcome.status().into()), ("exports", Value::of_texts(exports))];
    (name.clone(), Value::Object(facts.map(|(key, value)| (key.to_owned(), value)).into()))
}
