//! One attempt, from its start to its verdict on the disk.

mod execute;
mod monitor;
mod oversee;
mod test_reports;

pub use self::execute::Execution;
pub use self::oversee::{Attempts, Started};
