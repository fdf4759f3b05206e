//! The kernel's log, as a count of the events that tell of faults.
//!
//! `stream` reads records, `classify` looks each up in `patterns`, and `tally` counts what it
//! finds.

mod classify;
mod glob;
mod patterns;
mod probe;
mod reader;
mod record;
mod stream;
mod tally;
#[cfg(test)]
mod tests;
mod xid;

pub(crate) use self::probe::probes;
pub use self::reader::KernelLogReader;
