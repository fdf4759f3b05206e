//! All that an attempt needs of a workflow, whatever file it came from.
//!
//! Each run stores its job as JSON. So a key keeps its name and its default for good, and a new key
//! needs a default that means what a stored job meant.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::units::Millicores;
use serde::{Deserialize, Serialize};

use crate::artifact_path::ArtifactPath;
use crate::cache_path::CachePath;
use crate::needs::Needs;
use crate::patterns::RefPatterns;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

pub type Env = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// The workflow's name.
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Vec<String>,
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
    /// The secrets of each step that names none of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// The secrets whose values may be in an artifact.
    #[serde(skip_serializing_if = "is_default")]
    pub embeds: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cache: Vec<CachePath>,
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: Vec<ArtifactPath>,
    /// See [`Self::time_limit`].
    #[serde(rename = "timeout_ms", with = "milliseconds", skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Step>,
    /// What `lint` warns of. Each attempt's log repeats it.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub name: String,
    pub run: String,
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Shell,
    #[serde(rename = "timeout_ms", with = "milliseconds", skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Env,
    /// See [`Job::secrets_of`].
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub refs: Option<RefPatterns>,
    #[serde(skip_serializing_if = "is_default")]
    pub finish: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// As [`Self::Bash`] where there is one, else `sh -e`, with `pipefail` if it has that.
    #[default]
    Auto,
    /// `bash -eo pipefail`.
    Bash,
    /// `sh -e`.
    Sh,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    pub image: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Env,
}

/// What the workspace holds besides the commit's own files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    pub lfs: bool,
    pub submodules: bool,
}

impl Job {
    /// For all steps together.
    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The step's own, else the job's.
    pub fn secrets_of<'a>(&'a self, step: &'a Step) -> &'a [String] {
        step.secrets.as_ref().unwrap_or(&self.secrets)
    }

    /// Whether the step may do what cannot be taken back: it has `finish`, or asks for a secret.
    pub fn is_irreversible(&self, step: &Step) -> bool {
        step.finish || !self.secrets_of(step).is_empty()
    }

    pub fn may_deploy(&self) -> bool {
        self.steps.iter().any(|step| self.is_irreversible(step))
    }
}

impl Step {
    /// A step with `on` is skipped on other refs, and on the merged commits of pulls and batches.
    pub fn runs_on(&self, full_ref: &str, is_merge: bool) -> bool {
        self.refs.as_ref().is_none_or(|refs| !is_merge && refs.matches(full_ref))
    }
}

impl Resources {
    pub fn cpu(&self) -> Option<Millicores> {
        self.millicores.map(Millicores)
    }

    pub fn memory(&self) -> Option<ByteSize> {
        self.memory_bytes.map(ByteSize)
    }
}

impl Default for Checkout {
    fn default() -> Self {
        Self { lfs: true, submodules: true }
    }
}

/// Letters, digits and `_`, with no digit first.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

mod milliseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::deserialize(from)?.map(Duration::from_millis))
    }
}
