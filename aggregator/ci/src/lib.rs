//! What runs and when: watching repositories, scheduling, retries and the record of runs.
//!
//! It knows of nodes only what [`fitness::Nodes`] tells it, and nothing of HTTP or the command line.

pub mod fitness;
pub mod foreground;

mod blame;
mod disk;
mod execute;
mod forge;
mod grants;
mod merge_queue;
mod oversight;
mod placement;
mod plan;
mod pulls;
mod queue;
mod requests;
mod run;
mod scheduler;
mod service;
mod settings;
mod store;
mod upkeep;
mod usage;
mod watch;
mod witness;

pub use blame::{Evidence, EvidenceKind, Quarantine, QuarantinedBy};
pub use forge::{LinkKey, Reporting, ResultCommand, RunLinks};
pub use grants::{Grant, Source};
pub use merge_queue::{EntryState, PullChoice, QueueEntry, QueuePause};
pub use placement::{Policy as PlacementPolicy, Standing, Standings, Takes};
pub use pulls::{MergeStyle, PullSettings, RefPattern};
pub use requests::RequestError;
pub use run::{AttemptRecord, Cause, Run, Status};
pub use service::{Ci, Problems};
pub use settings::{Repo, RunSettings, Settings};
pub use store::{Filter, StoreError};
pub use usage::{
    AskedSize, AttemptReport, Hint, HintKind, NodeState, Sample, StepReport, Usage, Workload,
};
