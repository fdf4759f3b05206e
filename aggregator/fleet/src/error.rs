use std::path::{Path, PathBuf};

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
    /// The change is in force, and would not outlive a restart.
    #[error("the change is not on disk yet: {0}")]
    NotSaved(String),
    #[error("cannot use {}", path.display())]
    File { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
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

/// An error's last cause, which for a network error is the one that says something.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
