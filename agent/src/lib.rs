//! Collects and grades a host's hardware, then prints or streams the checks.

pub mod cli;
pub mod daemon;
pub mod monitor;
mod output;
mod report;
pub mod systemd;
pub mod toml_file;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub const COMMIT: &str = env!("NODEWELL_COMMIT");
/// The release and the commit that it was built from.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("NODEWELL_COMMIT"), ")");
