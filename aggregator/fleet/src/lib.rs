//! Nodes: enrolment, presence, groups, history, parts and alerts.
//!
//! What is true now lives in memory, behind one lock (`state::registry`). Each change is noted as
//! unsaved, and one task writes those notes to SQLite (`store`). Whoever must not answer before a
//! change is on disk waits for that task. Only history is read back from the database.
//!
//! Imports run one way: `start` > the folder of each job > `state` > `store` > `model`.

mod alerts;
mod authority;
mod enrolment;
mod error;
mod groups;
mod history;
mod kubernetes;
mod model;
mod nodes;
mod outliers;
mod pattern;
mod rate_limiter;
#[cfg(feature = "json-schema")]
pub mod schema;
mod settings;
mod start;
mod state;
mod store;
mod stream;

pub use self::enrolment::Enrolment;
pub use self::error::{Error, Result};
pub use self::groups::GroupSummary;
pub use self::history::backup::back_up;
pub use self::history::parts::{PartCursor, PartFilter};
pub use self::model::acknowledgement::AcknowledgedFault;
pub use self::model::event::{
    Event, EventKind, StoredEvent, WorkflowChange, check_title, lost_advice,
};
pub use self::model::group::{PolicyState, PolicySummary};
pub use self::model::node::{Claim, Drain};
pub use self::model::part::{Part, PartFault, PartKind, PartState, Stay};
pub use self::model::presence::State;
pub use self::model::proof::{ProofOutcome, ProofRecord, ProofSummary};
pub use self::model::report::{DiskSummary, GpuSummary, Hardware};
pub use self::model::series::{Point, Series, SeriesName, SeriesQuery};
pub use self::model::silence::{CheckFilter, Silence};
pub use self::model::token::TokenSummary;
pub use self::nodes::readings::Readings;
pub use self::nodes::views::{NodeDetail, NodeSummary, NodeView};
pub use self::pattern::Pattern;
pub use self::settings::{AlertSettings, GroupSettings, ProofSettings, Settings};
pub use self::state::handle::Fleet;
pub use self::state::registry::Counters;
pub use self::store::EventQuery;
