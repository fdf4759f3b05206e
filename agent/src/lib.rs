//! Collects and grades a host's hardware, then prints or streams the checks.

pub mod daemon;
