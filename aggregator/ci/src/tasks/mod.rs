//! The background tasks. Each acts on the current state, so a lost wake-up costs only time.

pub mod attempt;
pub mod cleanup;
pub mod dispatcher;
pub mod maintenance;
pub mod notifier;
pub mod outbox;
pub mod prover;
pub mod recovery;
pub mod supervisor;
pub mod watcher;
