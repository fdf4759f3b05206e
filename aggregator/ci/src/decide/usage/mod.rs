//! What an attempt used, how its node was meanwhile, and which size would fit it.

mod hints;
mod meter;
mod node_watch;

pub use self::hints::{Hint, HintKind};
pub(crate) use self::hints::{Measured, RUNS_CONSIDERED, hints};
pub(crate) use self::meter::Meter;
pub(crate) use self::node_watch::NodeWatch;
