//! One attempt at one run: the executors, secrets and caches.
//!
//! It knows nothing of queues, retries or the database. The caller always names the executor.

pub mod artifacts;
pub mod attempt;
pub mod cache;
pub mod executor;
pub mod secrets;
pub mod workflows;

mod fault;
mod log;

pub use fault::{Fault, FaultKind, Sign};
pub use log::Log;
