//! All that an attempt needs of a workflow, whatever file it came from.
//!
//! Each run stores its job as JSON. So a key keeps its name and its default for good, and a new key
//! needs a default that means what a stored job meant.

use std::collections::BTreeSet;
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::units::Millicores;
use serde::{Deserialize, Serialize};

use crate::artifact_path::ArtifactPath;
use crate::cache_path::CachePath;
use crate::expression::{Expression, Template};
use crate::matrix::Cell;
use crate::needs::Needs;
use crate::run_condition::RunCondition;
use crate::scope::{EventContext, Templates};
use crate::setting::Formula;
use crate::step::{Call, Step};
use crate::stored::{is_default, milliseconds};
use crate::variables::Env;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// The workflow's name.
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub cell: Cell,
    /// A failure of this cell cancels the others.
    #[serde(skip_serializing_if = "is_default")]
    pub fail_fast: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    #[serde(rename = "if", skip_serializing_if = "is_default")]
    pub condition: Option<RunCondition>,
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub superseded: Superseded,
    #[serde(skip_serializing_if = "is_default")]
    pub image: Option<String>,
    /// The name of one of the operator's sizes.
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<String>,
    /// Whether the default size will do if the operator has none of that name.
    #[serde(rename = "size_is_hint", skip_serializing_if = "is_default")]
    pub is_size_a_hint: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Resources,
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Needs,
    #[serde(skip_serializing_if = "is_default")]
    pub services: Vec<Service>,
    #[serde(skip_serializing_if = "is_default")]
    pub checkout: Checkout,
    /// The workspace's folder at the top of a container, if that is not the usual one.
    #[serde(skip_serializing_if = "is_default")]
    pub workspace: Option<String>,
    /// A second prefix under which steps get the `NODEWELL_RUN_` variables.
    #[serde(skip_serializing_if = "is_default")]
    pub variable_prefix: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Env,
    #[serde(skip_serializing_if = "is_default")]
    pub env_templates: Templates,
    /// The secrets of each step that names none of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// The job's secrets that such a step requires.
    #[serde(skip_serializing_if = "is_default")]
    pub required: BTreeSet<String>,
    /// The secrets whose values may be in an artifact.
    #[serde(skip_serializing_if = "is_default")]
    pub embeds: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cache: Vec<CachePath>,
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: Vec<ArtifactPath>,
    /// Test reports. They are kept with the artifacts, and may be missing.
    #[serde(skip_serializing_if = "is_default")]
    pub junit: Vec<ArtifactPath>,
    /// See [`Self::time_limit`].
    #[serde(rename = "timeout_ms", with = "milliseconds", skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Step>,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<Call>,
    /// The settings whose expressions are not evaluated yet.
    #[serde(skip_serializing_if = "is_default")]
    pub formulas: Vec<Formula>,
    /// Set only if the job has an expression or an input.
    #[serde(rename = "occasion", skip_serializing_if = "is_default")]
    pub event_context: Option<EventContext>,
    /// The job has inputs or reads `event`, so another event on the same commit may run it
    /// differently.
    #[serde(skip_serializing_if = "is_default")]
    pub varies_by_event: bool,
    /// What `lint` warns of. Each attempt's log repeats it.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

/// What a newer push to the same ref does to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Superseded {
    #[default]
    Cancel,
    Finish,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    #[serde(skip_serializing_if = "is_default")]
    pub millicores: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub memory_bytes: Option<u64>,
    /// The size of `/dev/shm`.
    #[serde(skip_serializing_if = "is_default")]
    pub shm_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Service {
    pub name: String,
    pub image: String,
    /// Replaces the image's `CMD`, unless it is empty.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// The steps start once something listens on this port.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Env,
    #[serde(skip_serializing_if = "is_default")]
    pub env_templates: Templates,
}

/// What the workspace holds besides the commit's own files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    /// How many commits of history. `None` for all.
    #[serde(skip_serializing_if = "is_default")]
    pub depth: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: bool,
    pub lfs: bool,
    pub submodules: bool,
}

impl Job {
    /// The time limit for all steps together.
    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The step's own secrets, or else the job's.
    pub fn secrets_of<'a>(&'a self, step: &'a Step) -> &'a [String] {
        step.secrets.as_ref().unwrap_or(&self.secrets)
    }

    /// The secrets that the step requires.
    pub fn required_of<'a>(&'a self, step: &'a Step) -> &'a BTreeSet<String> {
        if step.secrets.is_some() { &step.required } else { &self.required }
    }

    /// `WORKFLOW`, or `WORKFLOW/CELL`.
    pub fn full_name(&self) -> String {
        match self.cell.name.as_str() {
            "" => self.name.clone(),
            cell => format!("{}/{cell}", self.name),
        }
    }

    /// Whether an expression reads what a workflow of its `after` exports.
    pub fn reads_exports(&self) -> bool {
        let is_export =
            |path: Vec<&str>| path.get(2).is_none_or(|key| !key.eq_ignore_ascii_case("status"));
        self.expressions().flat_map(|it| it.paths_in("after")).any(is_export)
    }

    /// The job's expressions that are not evaluated yet.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let guard = self.condition.as_ref().map(|it| &it.guard);
        let templates = [&self.env_templates]
            .into_iter()
            .chain(guard.map(|it| &it.env_templates))
            .chain(self.services.iter().map(|it| &it.env_templates))
            .chain(self.steps.iter().map(|it| &it.env_templates))
            .chain(self.calls.iter().flat_map(|it| [&it.with, &it.env_templates]))
            .flat_map(Templates::values)
            .chain(self.formulas.iter().map(|it| &it.template));
        let conditions = (self.steps.iter().flat_map(|it| &it.condition))
            .chain(self.calls.iter().flat_map(|it| &it.condition))
            .chain(guard.map(|it| &it.condition));
        templates.flat_map(Template::expressions).chain(conditions.map(|it| &it.expression))
    }

    /// Whether the step may do what cannot be taken back: it has `finish`, or asks for a secret.
    pub fn is_irreversible(&self, step: &Step) -> bool {
        step.finish || !self.secrets_of(step).is_empty()
    }

    pub fn may_deploy(&self) -> bool {
        self.steps.iter().any(|step| self.is_irreversible(step))
    }
}

impl Resources {
    pub fn cpu(&self) -> Option<Millicores> {
        self.millicores.map(Millicores)
    }

    pub fn memory(&self) -> Option<ByteSize> {
        self.memory_bytes.map(ByteSize)
    }

    pub fn shm(&self) -> Option<ByteSize> {
        self.shm_bytes.map(ByteSize)
    }

    pub(crate) fn check(&self) -> Result<(), &'static str> {
        match self.shm_bytes.zip(self.memory_bytes) {
            Some((shm, memory)) if shm > memory => {
                Err("`shm` is a part of `memory`, so it cannot be larger")
            }
            _ => Ok(()),
        }
    }
}

impl Default for Checkout {
    fn default() -> Self {
        Self { depth: None, tags: false, lfs: true, submodules: true }
    }
}
