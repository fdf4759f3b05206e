//! One attempt: make a sandbox, put the checkout in, run the steps, take the artifacts, clean up.

mod artifacts;
mod assignments;
mod cache;
mod context;
mod control;
mod debug;
mod direct;
mod disk_limit;
mod failed_line;
mod leftovers;
mod meter;
mod process_tree;
mod run;
mod services;
mod session;
mod shell;
mod start_over;
mod step;
mod steps;
mod stopwatch;
mod upload;
mod variables;

pub use self::context::Attempt;
pub use self::run::Ended;
