//! Caches: which ones a run may read and replace, and how they are stored.
//!
//! A cache is one compressed tar file, and is unpacked only in a sandbox.

mod draft;
mod format;
mod held_secrets;
mod key;
mod store;

pub(crate) use nodewell_transfer::{Filter, Packed, Sources, Times};

pub(crate) use self::draft::{Draft, Origin};
pub(crate) use self::format::Base;
pub(crate) use self::held_secrets::HeldSecrets;
pub(crate) use self::key::Rights;
pub use self::key::{Description, Key};
pub use self::store::{Caches, Limits, Listed, Store};
