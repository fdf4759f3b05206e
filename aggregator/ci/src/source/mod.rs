//! What a repository's mirror and its forge say: commits, pulls, batches, and the plans for them.

pub mod batch_ref;
pub mod merged;
pub mod planner;
pub mod pulls;
pub mod pushes;

pub const USUAL_BASES: [&str; 2] = ["refs/heads/main", "refs/heads/master"];
