//! The version of a program.
//!
//! These are macros, and a program names `find_commit.rs` as its own build script. A constant here
//! would make each commit rebuild every crate.

/// The commit that the calling crate was built from.
#[macro_export]
macro_rules! commit {
    () => {
        env!("NODEWELL_COMMIT")
    };
}

/// The release and the commit, as `--version` prints them.
#[macro_export]
macro_rules! version {
    () => {
        concat!(env!("CARGO_PKG_VERSION"), " (", $crate::commit!(), ")")
    };
}

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
