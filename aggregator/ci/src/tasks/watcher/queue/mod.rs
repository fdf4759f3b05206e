//! Observes and acts for the merge queue, which `decide::merge_queue` moves.

mod build;
mod driver;
mod observe;
mod peer;

pub use self::driver::drive;
pub use self::observe::ReviewCache;
pub use self::peer::follow_batches;
