//! A run's own copy of a cache: putting it into the sandbox, and taking it out after a pass.

mod restore;
mod save;

pub use self::restore::RunCache;
