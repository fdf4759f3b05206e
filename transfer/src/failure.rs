//! Why a transfer failed.

use std::io;

use serde::{Deserialize, Serialize};

/// A failure travels inside an [`io::Error`], through whatever reads or writes the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// The store does not answer in time, or refuses.
    #[error("the store fails: {0}")]
    Store(String),
    #[error("a part of it in the store is damaged or gone")]
    Damaged,
    #[error("the helper does not work: {0}")]
    Helper(String),
    /// Neither the store nor the helper is at fault.
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn of(error: &io::Error) -> Self {
        let inner = error.get_ref().and_then(|inner| inner.downcast_ref());
        inner.cloned().unwrap_or_else(|| Self::Other(error.to_string()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::of(&error)
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}

/// The code of an S3 error, such as `AccessDenied`. The rest of the body may quote the request and
/// its signature.
pub fn error_code(body: &str) -> Option<&str> {
    Some(body.split_once("<Code>")?.1.split_once('<')?.0)
}
