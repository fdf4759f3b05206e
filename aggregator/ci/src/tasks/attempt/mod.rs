//! One attempt, from its start to its verdict on the disk.

mod driver;
mod execute;
mod monitor;
mod test_reports;

pub use self::driver::{Attempts, Started};
pub use self::execute::Execution;
