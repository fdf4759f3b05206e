//! How far each workflow's schedule has been followed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// By workflow. It is stored as JSON, so its names are a stored format.
pub type Clocks = BTreeMap<String, Clock>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    /// No tick up to this time is owed.
    pub since: Timestamp,
    /// The first tick after that. A schedule that gives another has been changed.
    pub next: Timestamp,
}
