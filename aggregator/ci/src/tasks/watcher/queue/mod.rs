//! Observes and acts for the merge queue, which `decide::merge_queue` moves.

mod build;
mod driver;
mod observe;
mod peer;
mod reviews;

pub use self::driver::drive;
pub use self::peer::follow_batches;
pub use self::reviews::ReviewCache;
