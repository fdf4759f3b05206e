//! Why a call failed, by what the caller should do next.

use std::time::Duration;

/// No message holds the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No answer, a server error, or an answer that is not the API's. A retry may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// Until `wait` is over, each call fails like this without a request.
    #[error("the forge's rate limit is used up")]
    RateLimited { wait: Duration },
    /// The token is wrong or may not do this. Only the operator can fix that.
    #[error("{0}")]
    Denied(String),
    /// There is no such thing, or the token may not see it.
    #[error("{0}")]
    NotFound(String),
    /// The forge understood, and will not do it.
    #[error("{0}")]
    Rejected(String),
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}
