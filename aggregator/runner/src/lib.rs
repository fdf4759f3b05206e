//! One attempt at one run: the workflow file, the checkout, the executors, secrets and caches.
//!
//! It knows nothing of queues, retries or the database. The caller always names the executor.

pub mod artifacts;
pub mod attempt;
pub mod cache;
pub mod disk;
pub mod executor;
pub mod git;
pub mod secrets;
pub mod units;
pub mod workflow;

mod fault;
mod log;
mod tree;

pub use fault::{Fault, FaultKind, Sign};
pub use log::Log;
pub use tree::remove_tree;

/// A random id that is fit for a label, a file name and a URL.
pub fn random_id(length: usize) -> String {
    // No vowels, so that an id spells no word.
    const ALPHABET: &[u8] = b"0123456789bcdfghjkmnpqrstvwxz";
    (0..length).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}
