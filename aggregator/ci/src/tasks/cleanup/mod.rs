//! Removes what is no longer needed: sandboxes, old pipelines, and files past their limits.

mod bucket;
mod disk;
mod results;
mod retention;
mod sandboxes;

pub use self::bucket::BucketKeeper;
pub use self::disk::Disk;
pub use self::retention::Retention;
pub use self::sandboxes::Sweeper;
