//! The merge queue's I/O. `decide::merge_queue` makes its decisions.

mod build;
mod driver;
mod observe;
mod peer;
mod reviews;

pub use self::driver::drive;
pub use self::peer::follow_batches;
pub use self::reviews::ReviewCache;
