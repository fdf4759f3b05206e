//! The inputs of placement.

use jiff::Timestamp;

use super::policy::Policy;
use crate::model::fitness::Fitness;
use crate::model::node_record::Records;

/// All that decisions about nodes rest on.
#[derive(Clone, Copy)]
pub(crate) struct World<'a> {
    pub fitness: &'a Fitness,
    pub records: &'a Records,
    pub policy: &'a Policy,
    /// The only node, for an executor that has no cluster.
    pub host: Option<&'a str>,
    pub now: Timestamp,
}
