//! One attempt at one run: the checkout, the executors, secrets and caches.
//!
//! It knows nothing of queues, retries or the database. The caller always names the executor.
//! Imports run one way: `spec` and the stores, then `executor`, then `attempt`.

pub mod artifacts;
pub mod attempt;
pub mod cache;
pub mod checkout;
pub mod executor;
pub mod secrets;
pub mod spec;
pub mod workflows;

mod archive;
mod blocking;
mod fault;
mod log;
mod mask;

pub use fault::{Fault, FaultKind, Sign};
pub use log::Log;
