//! The description of a pipeline's commit. It is stored as JSON, so its names are a stored format.

use nodewell_forge::markdown::one_line;
use serde::{Deserialize, Serialize};

use super::ids::PullId;

const MAX_CHARS: usize = 200;

/// A run that the first release recorded has an empty summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// The subject of the commit, or of a pull's head.
    pub subject: Option<String>,
    /// `NAME <ADDRESS>`.
    pub author: Option<String>,
    /// The branch that a pull comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The pulls of a batch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pulls: Vec<PullId>,
}

impl Summary {
    pub(crate) fn of_commit((author, message): &(String, String)) -> Self {
        let subject = message.trim_start().lines().next().unwrap_or_default();
        let [subject, author] = [subject, author].map(|text| Some(one_line(text, MAX_CHARS)));
        Self { subject, author, ..Self::default() }
    }
}
