use std::path::{Path, PathBuf};

use nodewell_base::{keys, text_file};
use nodewell_sqlite as sqlite;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is well formed, but cannot be granted as things stand.
    #[error("{0}")]
    Conflict(String),
    /// A token or certificate is not accepted.
    #[error("{0}")]
    Distrusted(String),
    /// The change is in force, but a restart would lose it.
    #[error("the change is not on disk yet: {0}")]
    NotSaved(String),
    #[error("cannot use {}", path.display())]
    File { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    /// A part of a state directory that was in use is gone.
    #[error(
        "{} is missing or empty, although {evidence}; restore it from a backup, or to go on \
         without it ({cost}) start once with `accept_loss = true` under `[fleet]`",
        path.display()
    )]
    Lost { path: PathBuf, evidence: &'static str, cost: &'static str },
    #[error(transparent)]
    Key(#[from] keys::Error),
    #[error(transparent)]
    Text(#[from] text_file::Error),
    #[error(transparent)]
    Open(#[from] sqlite::Error),
    #[error("the fleet's database failed")]
    Database(#[from] rusqlite::Error),
    #[error("cannot make a certificate")]
    Certificate(#[from] rcgen::Error),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn in_file<E>(path: &Path) -> impl Fn(E) -> Self
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        move |source| Self::File { path: path.to_owned(), source: source.into() }
    }
}
