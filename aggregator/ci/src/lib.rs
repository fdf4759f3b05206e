//! Decides what runs, when and where: it watches repositories, and keeps pipelines, placement and
//! the merge queue.
//!
//! This crate knows about nodes only through [`fitness::Nodes`], and nothing of HTTP or the command
//! line. Each module imports only those that are declared before it.

mod model;

mod decide;

mod error;
mod settings;

mod files;
mod log_times;
mod test_list;

mod source;
mod store;

mod handles;

mod tasks;

pub mod foreground;
mod service;
#[cfg(test)]
mod simulation;

/// The information about nodes that `ci` is given.
pub mod fitness {
    pub use crate::model::fitness::{
        Disk, Fitness, Gpu, NodeFitness, Presence, Problem, ProofOrder, ProofResult, Severity,
    };
    pub use crate::model::observation::{Nodes, Observation, Xids};
}

pub use decide::placement::{
    AcceptedRuns, PlacementSummary, Policy as PlacementPolicy, Schedulability,
};
pub use decide::usage::{Hint, HintKind};
pub use error::Error;
pub use handles::{
    Grant, Held, NodeRegistry, Overview, Queue, Repos, Results, Runs, Source, Stored, TestOverview,
};
pub use log_times::LogTimes;
pub use model::action::{Action, Actor, Verb};
pub use model::attempt::AttemptRecord;
pub use model::ids::{EntryId, PipelineId, PullId, RefName, RepoName, RunId};
pub use model::node_record::{Quarantine, QuarantinedBy};
pub use model::notice::Notice;
pub use model::pipeline::Pipeline;
pub use model::queue_entry::{EntryState, PullChoice, QueueEntry, QueuePause};
pub use model::report::{
    AskedSize, AttemptReport, Evidence, EvidenceKind, NodeState, Sample, StepReport, Usage,
    Workload,
};
pub use model::revision::{Merge, Revision};
pub use model::run::Run;
pub use model::state::{Cause, Status};
pub use model::summary::Summary;
pub use model::test_results::{Diagnosis, FlakyTest, Label, Test, TestStatus, TestSummary};
pub use service::{Handles, Service, Startup};
pub use settings::{
    LinkKey, MergeStyle, PullSettings, RefPattern, Repo, Reporting, ResultCommand, RunLinks,
    RunSettings, Settings,
};
pub use store::Filter;
