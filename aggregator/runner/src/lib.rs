//! One attempt at one run: the checkout, the executors, secrets and caches.
//!
//! It knows nothing of queues, retries or the database. The caller always names the executor.
//! Imports run one way: `spec` and the stores, then `executor`, then `attempt`.

pub mod artifacts;
pub mod attempt;
pub mod bucket;
pub mod cache;
pub mod checkout;
pub mod executor;
pub mod secrets;
pub mod spec;
pub mod sweep;
pub mod workflows;

mod blocking;
mod fault;
#[cfg(test)]
#[path = "../../../transfer/src/hostile.rs"]
mod hostile;
mod log;
mod mask;

pub use fault::{Fault, FaultKind, Sign};
pub use log::Log;
use nodewell_transfer::archive;
