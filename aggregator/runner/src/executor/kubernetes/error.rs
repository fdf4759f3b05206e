//! Why a request to the API server failed.

use jiff::Timestamp;

use crate::fault::{Fault, FaultKind};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct ApiError {
    pub action: String,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The server's own answer, with its HTTP status.
    #[error("{message}")]
    Status { code: u16, message: String },
    /// Holds the token's expiry, if that has passed. The server says "expired" only in its own log.
    #[error("{}; run `nodewell kubeconfig refresh`", refusal(.0))]
    Unauthorized(Option<Timestamp>),
    /// A plugin or a file gave no credential.
    #[error("{0}")]
    NoCredential(String),
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the API server does not answer")]
    NoAnswer,
}

fn refusal(expiry: &Option<Timestamp>) -> String {
    match expiry {
        Some(expiry) => format!("the cluster token expired at {expiry}"),
        None => "the cluster refuses the credential as expired or revoked".to_owned(),
    }
}

impl ApiError {
    /// The credential is not valid, or may not do this.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::Unauthorized(_) | Cause::Status { code: 403, .. })
    }

    /// The API server reports an unreachable kubelet with a 5xx status.
    pub fn is_server_error(&self) -> bool {
        matches!(self.cause, Cause::Status { code: 500.., .. })
    }
}

impl From<ApiError> for Fault {
    fn from(error: ApiError) -> Self {
        match error.cause {
            Cause::Unauthorized(_) => Self::new(FaultKind::Credential, error.cause),
            _ => Self::infrastructure(error),
        }
    }
}
