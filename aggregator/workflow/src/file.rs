//! A workflow file as it was read.

use std::fmt;

use crate::job::Job;
use crate::trigger::Triggers;

#[derive(Clone, Debug)]
pub struct WorkflowFile {
    pub path: String,
    /// With an error, only its job's name, `on` and `runners` mean anything.
    pub workflow: Workflow,
    pub mistakes: Vec<Mistake>,
}

/// A job, with when and by whom it is run.
#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub on: Triggers,
    pub runners: Vec<String>,
    /// `queue: first`: it must pass on a pull before the pull enters a batch.
    pub is_preflight: bool,
    pub job: Job,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Mistake {
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl WorkflowFile {
    pub fn name(&self) -> &str {
        &self.workflow.job.name
    }

    pub fn first_error(&self) -> Option<&Mistake> {
        self.mistakes.iter().find(|mistake| mistake.severity == Severity::Error)
    }
}

impl Workflow {
    pub fn is_for_runner(&self, name: &str) -> bool {
        self.runners.is_empty() || self.runners.iter().any(|runner| runner == name)
    }
}

impl Mistake {
    pub fn as_reason(&self) -> String {
        format!("{}:{}: {}", self.file, self.line, self.message)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}: {}", self.file, self.line, self.severity, self.message)
    }
}
