//! Bytes that go straight between a pod and the store, moved by the helper in the pod.
//!
//! A transfer can always fall back to exec, so nothing here fails a run.

mod choice;
mod link;

pub use self::link::Link;
