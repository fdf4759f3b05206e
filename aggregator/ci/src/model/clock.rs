//! The last and the next tick of each workflow's schedule.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The clocks by workflow. They are stored as JSON, so their names are a stored format.
pub type Clocks = BTreeMap<String, Clock>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// Every tick up to this time has been handled.
    pub since: Timestamp,
    /// The first tick after `since`. If the schedule gives a different one, it has been edited.
    pub next: Timestamp,
}
