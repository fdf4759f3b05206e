//! The wire schema: facts, checks and the gRPC service.

mod check;
mod check_id;
mod facts;
mod fault;
pub mod fleet;
mod json;
mod nvml;
#[cfg(feature = "json-schema")]
pub mod schema;
mod upgrade;

pub use check::{MAX_EXACT_INTEGER, Verdict};
pub use check_id::{CheckId, Family};
pub use generated::*;

#[allow(clippy::all, unused_qualifications, reason = "generated from the schema")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/nodewell.v1.rs"));
}
