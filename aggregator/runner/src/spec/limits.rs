//! What the operator allows an attempt.

use std::time::Duration;

use bytesize::ByteSize;

#[derive(Clone, Debug)]
pub struct Limits {
    pub start_timeout: Duration,
    pub log: ByteSize,
    pub artifacts: ByteSize,
    /// The limit for all runs' logs and artifacts together.
    pub results: ByteSize,
    /// The limit for a folder that an attempt works in on the aggregator's host.
    pub work: ByteSize,
    pub mirror: ByteSize,
}
