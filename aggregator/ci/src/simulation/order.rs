//! One planned run, as the model knows it.

use nodewell_workflow::Event;

use crate::model::ids::{RefName, RunId};

/// What the world asked for when it planned a run.
#[derive(Clone, Debug)]
pub struct Order {
    pub run: RunId,
    /// The world's own count of the events that it has planned.
    pub event: usize,
    pub kind: Event,
    pub full_ref: RefName,
    pub workflow: usize,
    pub cell: usize,
    pub commit: usize,
}
