//! Workflow files: their model, and reading them with every mistake reported at once. No I/O.

mod artifact_path;
mod cache_path;
mod file;
mod glob;
mod job;
mod needs;
mod patterns;
mod read;
mod trigger;

pub use self::artifact_path::{ArtifactPath, Search};
pub use self::cache_path::CachePath;
pub use self::file::{Mistake, Severity, Workflow, WorkflowFile};
pub use self::glob::{Glob, PatternError};
pub use self::job::{
    Checkout, Env, Job, Resources, Service, Shell, Step, Superseded, is_variable_name,
};
pub use self::needs::{DiskKind, GpuNeed, Needs};
pub use self::patterns::{PathPatterns, RefPatterns};
pub use self::read::{FOLDERS, Refusal, Selection, Source, parse_all};
pub use self::trigger::{Event, Trigger, Triggers};

pub const JSON_SCHEMA: &str = include_str!("../../../docs/workflow.schema.json");
