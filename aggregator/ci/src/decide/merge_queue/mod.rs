//! The merge queue of one branch: which pulls are tested together, which land, and which leave.

pub mod commit_message;
pub mod lane;
pub mod machine;
pub mod outcome;
mod refusals;
mod search;
#[cfg(test)]
mod simulation;
pub mod words;
