//! A run's artifacts, kept as one plain tar file.
//!
//! It is never unpacked on the aggregator, so a link in it is never followed there. It holds only
//! folders, files and symbolic links, each under a relative path that leads through no link.

mod leaks;
mod read;
mod store;

pub(crate) use self::leaks::LeakFinder;
pub(crate) use self::read::copy_into;
pub use self::read::{Artifact, list};
pub(crate) use self::store::{StoreError, store};
