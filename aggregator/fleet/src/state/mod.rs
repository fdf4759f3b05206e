//! What is true of the fleet now, the handle on it, and the task that saves it.

pub mod handle;
pub mod registry;
pub mod writer;
