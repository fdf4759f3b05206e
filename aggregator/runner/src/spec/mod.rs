//! What a caller asks of an attempt, and what it hears of it. Only types.

mod counters;
mod helper;
mod interrupt;
mod limits;
mod observer;
mod placement;
mod revision;
mod sandbox_id;
mod size;
mod toleration;

pub(crate) use self::counters::COUNTERS_SCRIPT;
pub use self::counters::Counters;
pub use self::helper::Helper;
pub use self::interrupt::Interrupt;
pub use self::limits::Limits;
pub use self::observer::{Keyboard, Observer, Progress};
pub use self::placement::{Obstacle, Placement};
pub use self::revision::{Merge, Revision};
pub use self::sandbox_id::SandboxId;
pub(crate) use self::size::SizeClass;
pub use self::size::{Size, Sizes};
pub(crate) use self::toleration::Toleration;
