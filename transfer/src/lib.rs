//! What the aggregator shares with the helper in a pod: which entries of a tar stream may pass,
//! how a stream is cut into parts for an object store, and what the two say to each other.

pub mod archive;
pub mod parts;
pub mod protocol;

mod failure;
mod filter;
#[cfg(test)]
mod hostile;
mod raw;
mod relocation;
mod sources;
mod unpack;

pub use self::failure::{Failure, error_code};
pub use self::filter::{Filter, Packed};
pub use self::sources::{Digest, Sources, Times, each_chunk};
pub use self::unpack::unpack;
