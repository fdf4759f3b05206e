//! Repositories, and a rig that runs their workflows on any executor.

pub mod cache_suite;
pub mod container_suite;
pub mod secret_suite;
pub mod suite;

mod pulls;
mod repo;
mod rig;

pub use repo::Repo;
pub use rig::{Backend, Rig, ShellBackend};

/// The lab's image, which the shell executor ignores.
pub const IMAGE: &str = "127.0.0.1:5000/lab/busybox:1";
