//! Steps as processes of the aggregator's own user, on its host. It isolates nothing.

mod adoption;
mod executor;

pub use self::adoption::become_shell_if_asked;
pub(crate) use self::adoption::{descendants, kill_tree};
pub use self::executor::ShellExecutor;
