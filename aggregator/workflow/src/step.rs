//! A step of a job. It is stored with the job, under the same rules.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::expression::Condition;
use crate::patterns::RefPatterns;
use crate::scope::Templates;
use crate::stored::{is_default, milliseconds};
use crate::variables::Env;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub name: String,
    pub run: String,
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Shell,
    #[serde(skip_serializing_if = "is_default")]
    pub working_directory: Option<String>,
    #[serde(rename = "timeout_ms", with = "milliseconds", skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Env,
    #[serde(skip_serializing_if = "is_default")]
    pub env_templates: Templates,
    /// See [`crate::Job::secrets_of`].
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Option<Vec<String>>,
    /// See [`crate::Job::required_of`].
    #[serde(skip_serializing_if = "is_default")]
    pub required: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub refs: Option<RefPatterns>,
    #[serde(rename = "if", skip_serializing_if = "is_default")]
    pub condition: Option<Condition>,
    #[serde(rename = "prospect", skip_serializing_if = "is_default")]
    pub prediction: Prediction,
    #[serde(skip_serializing_if = "is_default")]
    pub finish: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub continue_on_error: bool,
    /// For a shared step: the position of its `uses` in [`crate::Job::calls`].
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<usize>,
}

/// A `uses`. Its steps stand among the job's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    #[serde(rename = "if", skip_serializing_if = "is_default")]
    pub(crate) condition: Option<Condition>,
    /// Every input of the shared steps, with its default if `with` does not give it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) with: Templates,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) env: Env,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) env_templates: Templates,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) continue_on_error: bool,
    /// The position of the enclosing `uses`, which comes earlier.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) within: Option<usize>,
}

/// Whether a step's `if`, and those of the `uses` around it, let it run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prediction {
    /// The step runs if the steps before it pass.
    #[default]
    Certain,
    Possible,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// As [`Self::Bash`] if the image has bash, else `sh -e`, with `pipefail` if it has that.
    #[default]
    Auto,
    /// `bash -eo pipefail`.
    Bash,
    /// `sh -e`.
    Sh,
}

impl Step {
    /// Whether the step may run at all.
    pub fn runs_on(&self, full_ref: &str, is_merge: bool) -> bool {
        self.prediction != Prediction::Never && self.is_for_ref(full_ref, is_merge)
    }

    /// A step with `on` is skipped on other refs, and on the merged commits of pulls and batches.
    pub fn is_for_ref(&self, full_ref: &str, is_merge: bool) -> bool {
        self.refs.as_ref().is_none_or(|refs| !is_merge && refs.matches(full_ref))
    }
}
