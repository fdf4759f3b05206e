//! What goes on by itself. Each task acts on how things stand, so a lost wake-up costs only time.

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
