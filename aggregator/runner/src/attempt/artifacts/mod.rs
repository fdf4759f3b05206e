//! The artifacts coming out: choosing them in the sandbox, and keeping what its tar sends.

mod keep;
mod select;
mod stored;

pub use self::keep::keep;
