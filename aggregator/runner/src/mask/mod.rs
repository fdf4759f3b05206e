//! Finding secrets' values in what a run prints or leaves.

mod forms;
mod parts;
mod stream;

pub use self::forms::{MIN_DERIVED_BYTES, MIN_VALUE_BYTES};
pub use self::parts::keys_in;
pub use self::stream::{Mask, Masker};
