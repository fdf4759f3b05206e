//! What requests and tasks hold. Each handle is cheap to clone, and has only what its work needs.

mod executor;
mod grants;
mod live;
mod nodes;
mod overview;
mod pushes;
mod queue;
mod repos;
mod results;
mod runs;
mod wakeups;

pub(crate) use self::executor::ExecutorState;
pub use self::grants::{Grant, Source};
pub(crate) use self::live::{LiveAttempt, LiveAttempts};
pub use self::nodes::NodeRegistry;
pub use self::overview::{Overview, TestOverview};
pub(crate) use self::pushes::Pushes;
pub use self::queue::Queue;
pub use self::repos::Repos;
pub use self::results::{Results, Stored};
pub use self::runs::{Held, Runs};
pub(crate) use self::wakeups::Wakeups;
