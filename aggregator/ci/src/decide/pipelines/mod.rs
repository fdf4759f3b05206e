//! The life of a run: one state machine for a repository. `docs/pipelines.md` states its rules.
//!
//! [`handle`] takes the state and what happened, and returns what to save and to do. It keeps
//! nothing else, so a crash needs no code of its own.

mod attempts;
mod concurrency;
mod input;
mod machine;
mod record;
mod requests;
mod settle;
mod step;
#[cfg(test)]
mod tests;
mod upstream;

pub use self::input::{Action, Ending, InitialState, Input, Plan, PlannedRun, Refusal};
pub use self::machine::handle;
pub use self::upstream::{Supplies, Supply};
