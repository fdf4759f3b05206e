//! What runs and when: watching repositories, scheduling, retries and the record of runs.
//!
//! It knows nothing of nodes, HTTP or the command line.

pub mod foreground;

mod disk;
mod execute;
mod forge;
mod grants;
mod merge_queue;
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
mod watch;

pub use forge::{LinkKey, Reporting, ResultCommand, RunLinks};
pub use grants::{Grant, Source};
pub use merge_queue::{EntryState, PullChoice, QueueEntry, QueuePause};
pub use pulls::{MergeStyle, PullSettings, RefPattern};
pub use requests::RequestError;
pub use run::{AttemptRecord, Cause, Run, Status};
pub use service::{Ci, Problems};
pub use settings::{Repo, RunSettings, Settings};
pub use store::{Filter, StoreError};
