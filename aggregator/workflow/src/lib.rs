//! Workflow files: their model, and reading them with every mistake reported at once.

mod cache_path;
mod needs;
mod parse;
mod reader;
mod set;
#[cfg(test)]
mod tests;
mod trigger;
mod yaml;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::units::Millicores;

pub use self::cache_path::CachePath;
pub use self::needs::{DiskKind, GpuNeed, Needs};
pub use self::parse::variable_name;
pub use self::set::{DIALECTS, LARGEST_FILE, WorkflowFile, parse_all, refusal, stem};
pub use self::trigger::{Event, Patterns, Trigger, Triggers};
pub use self::trigger::{compile as compile_pattern, ref_pattern};

pub const JSON_SCHEMA: &str = include_str!("../../../docs/workflow.schema.json");

pub type Env = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub name: String,
    pub dialect: Dialect,
    pub on: Triggers,
    pub image: Option<String>,
    pub env: Env,
    pub cache: Vec<CachePath>,
    pub artifacts: Vec<String>,
    pub after: Vec<String>,
    /// `queue: first`: it must pass on a pull before the pull enters a batch.
    pub is_preflight: bool,
    pub superseded: Superseded,
    pub runners: Vec<String>,
    pub size: Option<String>,
    pub resources: Resources,
    pub needs: Needs,
    pub services: Vec<Service>,
    pub timeout: Duration,
    pub stop: Option<String>,
    pub steps: Vec<Step>,
}

/// Which folder the file is in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Nodewell,
    Knotless,
}

impl Dialect {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Nodewell => ".nodewell/workflows",
            Self::Knotless => ".knotless/workflows",
        }
    }
}

/// What a newer push to the same ref does to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Superseded {
    #[default]
    Cancel,
    Finish,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources {
    pub cpu: Option<Millicores>,
    pub memory: Option<ByteSize>,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    pub image: String,
    pub env: Env,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub name: String,
    pub run: String,
    pub timeout: Option<Duration>,
    pub env: Env,
    /// Its own, else the workflow's.
    pub secrets: Vec<String>,
    pub refs: Option<Patterns>,
    pub finish: bool,
}

impl Workflow {
    pub fn is_for_runner(&self, name: &str) -> bool {
        self.runners.is_empty() || self.runners.iter().any(|runner| runner == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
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

impl Mistake {
    pub fn as_reason(&self) -> String {
        format!("{}:{}: {}", self.file, self.line, self.message)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(f, "{}:{}: {severity}: {}", self.file, self.line, self.message)
    }
}
