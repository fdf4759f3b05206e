//! A commit's checkout on the aggregator, which all its attempts share and none changes.

mod index;
mod pack;
mod shared;

pub(crate) use self::shared::{Checkout, Lease, Source};
pub use self::shared::{Checkouts, restore_commit};
