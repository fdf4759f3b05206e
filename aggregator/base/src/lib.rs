//! What the aggregator's crates share. It knows nothing of runs or nodes.

pub mod disk;
pub mod units;

mod id;
mod tree;

pub use id::random_id;
pub use tree::remove_tree;
