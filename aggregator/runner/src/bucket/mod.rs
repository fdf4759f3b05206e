//! The operator's S3-compatible store.
//!
//! It holds only bytes. The state directory stays the index: a cache or a run's artifacts is still
//! a file there, which names a [`Blob`]. So size limits, retention and locks work as with no store,
//! and a blob that no file names and no pin holds is garbage.

mod blob;
mod check;
mod client;
mod health;
mod kind;
mod pins;
mod settings;
mod staging;

pub(crate) use self::blob::{Blob, Pinned};
pub use self::client::Bucket;
pub(crate) use self::kind::Kind;
pub(crate) use self::pins::{Pin, Pins};
pub use self::settings::{InvalidStore, StoreSettings};
pub(crate) use self::staging::Staging;
