//! Repositories, and a rig that runs their workflows on any executor.

pub mod artifact_suite;
pub mod build_suite;
pub mod cache_suite;
pub mod container_suite;
pub mod flow_suite;
pub mod secret_suite;
pub mod step_suite;
pub mod suite;

mod git_trace;
mod pipelines;
mod pulls;
mod repo;
mod rig;

pub use git_trace::GitTrace;
pub use repo::{DOCS, Repo};
pub use rig::{Backend, Rig, ShellBackend};

/// The lab's image, which the shell executor ignores.
pub const IMAGE: &str = "127.0.0.1:5000/lab/busybox:1";
