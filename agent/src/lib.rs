//! Collects and grades a host's hardware, then prints or streams the checks.

pub mod cli;
pub mod daemon;
pub mod monitor;
mod output;
pub mod prometheus;
mod report;

pub const VERSION: &str = nodewell_base::version!();
