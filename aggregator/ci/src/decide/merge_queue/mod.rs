//! The merge queue of one branch: which pulls are tested together, which land, and which leave.

mod bisect;
pub mod branch_state;
pub mod commit_message;
pub mod machine;
pub mod messages;
pub mod outcome;
mod refusals;
#[cfg(test)]
mod simulation;
