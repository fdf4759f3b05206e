//! Caches: whose a run may start from and replace, and how they are stored.
//!
//! A cache is one compressed tar file, and is unpacked only in a sandbox.

mod draft;
mod filter;
mod format;
mod held_secrets;
mod key;
mod relocation;
mod sources;
mod store;

pub(crate) use self::filter::Filter;
pub(crate) use self::format::Base;
pub(crate) use self::held_secrets::HeldSecrets;
pub(crate) use self::key::Rights;
pub use self::key::{Description, Key};
pub(crate) use self::sources::{Sources, Times};
pub use self::store::{Caches, Limits, Listed, Store};
