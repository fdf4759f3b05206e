//! The wire schema: facts, checks and the gRPC service.

mod check;
pub mod fleet;
mod json;

pub use check::{LARGEST_EXACT, Verdict};
pub use generated::*;

#[allow(clippy::all, unused_qualifications, reason = "generated from the schema")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/nodewell.v1.rs"));
}
