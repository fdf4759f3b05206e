//! `ci.sqlite`. One thread writes to it, and any number read from it without waiting for that one.

mod actions;
mod branches;
mod columns;
mod comments;
mod connection;
mod database;
mod merge_queue;
mod migrations;
mod nodes;
mod notices;
mod outbox;
mod pipelines;
mod pulls;
mod queue_changes;
mod refs;
mod retention;
mod runs;
mod schedules;
mod search;
mod singletons;
mod test_history;
mod transaction;

pub use self::connection::Store;
pub use self::database::Database;
pub use self::migrations::UNRECORDED_SANDBOX;
pub use self::notices::PendingNotice;
pub use self::outbox::Outgoing;
pub use self::queue_changes::{BranchQueue, ENTRIES_KEPT};
pub use self::search::Filter;
pub use self::singletons::{Hold, HoldCause};
pub use self::test_history::ATTEMPTS_IN_HISTORY;
pub use self::transaction::{Effect, Transaction};
