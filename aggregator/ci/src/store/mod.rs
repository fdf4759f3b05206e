//! `ci.sqlite`. One thread writes to it, and any number read from it without waiting for that one.

mod columns;
mod comments;
mod connection;
mod database;
mod merge_queue;
mod migrations;
mod nodes;
mod outbox;
mod pipelines;
mod pulls;
mod queue_changes;
mod refs;
mod retention;
mod runs;
mod schedules;
mod singletons;
mod transaction;

pub use self::connection::Store;
pub use self::database::Database;
pub use self::migrations::UNRECORDED_SANDBOX;
pub use self::outbox::Outgoing;
pub use self::queue_changes::{BranchQueue, ENTRIES_KEPT};
pub use self::runs::Filter;
pub use self::singletons::{Hold, HoldCause};
pub use self::transaction::{Effect, Transaction};
