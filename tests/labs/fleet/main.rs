//! The fleet under faults that need root to make, and beside the real Prometheus tools.

mod clock;
mod faults;
mod full_disk;
mod prometheus;
mod small_disk;

use std::process::Command;

use nodewell_tests::{Finished, finish};

/// Runs a command line that has no spaces within its words.
#[track_caller]
fn run(line: &str) -> Finished {
    let mut words = line.split_whitespace();
    finish(Command::new(words.next().unwrap()).args(words)).exits(0)
}
