//! All decisions. Each part is pure and takes the time as input, so a simulation can drive it.

pub mod admission;
pub mod blame;
pub mod commands;
pub mod gate;
pub mod junit;
pub mod merge_queue;
pub mod notices;
pub mod pipelines;
pub mod placement;
pub mod plan;
pub mod schedule;
pub mod status;
pub mod test_history;
pub mod usage;
