//! What a run knows of the workflows in its `after`.

use std::collections::BTreeMap;

use crate::variables::Env;

/// The workflows of `after`, by name.
pub type After = BTreeMap<String, Predecessor>;

/// The joint result of all cells of one workflow.
#[derive(Clone, Debug, PartialEq)]
pub struct Predecessor {
    pub outcome: Outcome,
    pub exports: Env,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// A skipped workflow counts as passed.
    Skipped,
    Failure,
    Error,
    Cancelled,
    /// The workflow never ran, since something before it failed.
    Blocked,
    /// This event does not trigger the workflow, which neither passed nor failed.
    NotRun,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{one} and {other} export different values as {name}")]
pub struct ExportConflict {
    pub name: String,
    pub one: String,
    pub other: String,
}

impl Outcome {
    pub(crate) const STATUSES: [&str; 5] = ["success", "skipped", "failure", "error", "cancelled"];

    pub(crate) fn status(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Skipped | Self::Blocked | Self::NotRun => "skipped",
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Merges sets of exports. Each set comes with the name of its source, such as a cell.
pub fn join_exports<'a>(
    all: impl IntoIterator<Item = (&'a str, &'a Env)>,
) -> Result<Env, ExportConflict> {
    let mut joined = BTreeMap::new();
    for (source, exports) in all {
        for (name, value) in exports {
            let (first_source, first_value) = *joined.entry(name).or_insert((source, value));
            if first_value != value {
                let (one, other) = (first_source.to_owned(), source.to_owned());
                return Err(ExportConflict { name: name.clone(), one, other });
            }
        }
    }
    Ok(joined.into_iter().map(|(name, (_, value))| (name.clone(), value.clone())).collect())
}
