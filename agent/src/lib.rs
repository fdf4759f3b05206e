//! Collects and grades a host's hardware, then prints or streams the checks.

pub mod cli;
pub mod daemon;
pub mod monitor;
mod output;
mod report;
pub mod toml_file;

/// The release and the commit that it was built from.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("NODEWELL_COMMIT"), ")");
