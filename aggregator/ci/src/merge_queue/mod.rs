//! The merge queue. `machine` and `search` decide, and the rest observes and acts for them.

pub(crate) mod batch_ref;

mod build;
mod driver;
mod entry;
mod lane;
mod ledger;
mod machine;
mod observe;
mod outcome;
mod peer;
mod requests;
mod search;
#[cfg(test)]
mod simulation;
mod words;

pub use self::entry::{EntryState, PullChoice, QueueEntry, QueuePause};
pub(crate) use self::lane::Lane;
pub(crate) use self::observe::ReviewCache;
