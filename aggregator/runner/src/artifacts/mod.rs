//! A run's artifacts, kept as one tar file, on the disk or in the store.
//!
//! It is never unpacked on the aggregator, so a link in it is never followed there. It holds only
//! folders, files and symbolic links, each under a relative path that leads through no link.

mod leaks;
mod offloaded;
mod read;
mod store;

pub(crate) use self::leaks::LeakFinder;
pub(crate) use self::offloaded::{blob_ids, blob_of, offload};
pub use self::offloaded::{is_available, size_in_store};
pub(crate) use self::read::copy_into;
pub use self::read::{Artifact, Content, list};
pub(crate) use self::store::{StoreError, store};
