//! The errors of this crate.

use crate::decide::pipelines::Refusal;
use crate::decide::plan::CannotStart;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    /// The request is not valid in the current state.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Run(#[from] Refusal),
    #[error(transparent)]
    Git(#[from] nodewell_git::Error),
    #[error(transparent)]
    Forge(#[from] nodewell_forge::Error),
    #[error(transparent)]
    Open(#[from] nodewell_sqlite::Error),
    #[error("the database of runs failed: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<CannotStart> for Error {
    fn from(why: CannotStart) -> Self {
        match why {
            CannotStart::NoSuchWorkflow { .. } => Self::NotFound(why.to_string()),
            _ => Self::Refused(why.to_string()),
        }
    }
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::Run(Refusal::NoSuchRun(_)))
    }
}
