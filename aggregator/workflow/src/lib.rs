//! Workflow files: their model, and reading them with every mistake reported at once. No I/O.

mod after;
mod artifact_path;
mod cache_path;
mod expression;
mod file;
mod inputs;
mod job;
mod matrix;
mod mistake;
mod needs;
mod patterns;
mod plan;
mod read;
mod run_condition;
mod schedule;
mod scope;
mod setting;
mod step;
mod stored;
mod trigger;
mod values;
mod variables;

use nodewell_base::glob;

pub use self::after::{After, ExportConflict, Outcome, Predecessor, join_exports};
pub use self::artifact_path::{ArtifactPath, Search};
pub use self::cache_path::CachePath;
pub use self::file::{Workflow, WorkflowFile};
pub use self::glob::{Glob, PatternError};
pub use self::inputs::{Input, InputError, Inputs};
pub use self::job::{Checkout, Job, Resources, Service, Superseded};
pub use self::matrix::Cell;
pub use self::mistake::{Mistake, Severity};
pub use self::needs::{Arch, DiskKind, GpuNeed, Needs};
pub use self::patterns::{PathPatterns, RefPatterns};
pub use self::plan::StepEvaluator;
pub use self::read::{FOLDERS, Refusal, Selection, SharedSources, Source, parse_all, parse_with};
pub use self::run_condition::RunCondition;
pub use self::schedule::Schedule;
pub use self::scope::EventContext;
pub use self::step::{Prediction, Shell, Step};
pub use self::trigger::{Event, Trigger, Triggers};
pub use self::variables::{Env, MAX_VALUE_BYTES, is_reserved_variable, is_variable_name};

pub const JSON_SCHEMA: &str = include_str!("../../../docs/workflow.schema.json");
