//! Why an attempt starts again in a new sandbox, and what it then does without.
//!
//! An image may have no `rm`, so only a new sandbox is sure to hold no half-unpacked archive.

use std::fmt;

/// Each start that fails gives up one of these, so an attempt has three sandboxes at most.
#[derive(Clone, Copy)]
pub struct Speedups {
    pub cache: bool,
    pub helper: bool,
}

/// Why the attempt needs a new sandbox. No step has run yet.
pub enum StartOver {
    Cold {
        full_ref: String,
        why: String,
    },
    /// The aggregator then reads the store itself, and so does not trust a pod's claim that an
    /// object is damaged.
    WithoutHelper(String),
}

impl StartOver {
    pub fn remaining(&self, speedups: Speedups) -> Speedups {
        match self {
            Self::Cold { .. } => Speedups { cache: false, ..speedups },
            Self::WithoutHelper(_) => Speedups { helper: false, ..speedups },
        }
    }
}

impl fmt::Display for StartOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cold { full_ref, why } => write!(
                f,
                "cache: cold, in a new sandbox, since the cache of {full_ref} did not unpack: {why}"
            ),
            Self::WithoutHelper(why) => write!(f, "starting again without the helper: {why}"),
        }
    }
}
