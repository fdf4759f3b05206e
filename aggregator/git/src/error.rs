//! What goes wrong with git. No error holds a credential.

use std::fmt::Display;
use std::io;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Git ran, and ended with an error.
    Failed,
    /// The remote accepted the login but refused the push, as a branch protection or a hook does.
    Refused,
    /// Git could not be started, or a signal ended it.
    NotRun,
    /// Git stalled, or went over its time limit.
    TimedOut,
    /// Another process holds the mirror's lock.
    Locked,
    /// The mirror is past its limit.
    TooLarge,
    /// A ref or a commit is not there.
    NotFound,
    /// Git's output or an object id cannot be parsed.
    Malformed,
    Io,
}

#[derive(Debug, thiserror::Error)]
pub enum CheckoutError {
    /// The commit itself cannot be checked out, so a retry will not help.
    #[error("{0}")]
    Commit(String),
    #[error(transparent)]
    Git(#[from] Error),
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For `map_err`.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new(ErrorKind::Io, format_args!("{}: {error}", path.display()))
    }

    /// For `map_err`: says what could not be done.
    pub(crate) fn cannot(action: impl Display) -> impl FnOnce(Self) -> Self {
        move |error| Self::new(error.kind, format_args!("cannot {action}: {error}"))
    }

    /// Git has one exit code for every failure, so only its message tells some of them apart.
    pub(crate) fn git_says(&self, words: &str) -> bool {
        self.kind == ErrorKind::Failed && self.message.contains(words)
    }
}

/// Runs file I/O on a blocking thread. An error names `path`.
pub(crate) async fn on_disk<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let owned = path.to_owned();
    let done = tokio::task::spawn_blocking(move || work(&owned)).await;
    done.map_err(io::Error::from).flatten().map_err(Error::at(path))
}
