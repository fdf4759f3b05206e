//! A refusal or a failure, as the API answers it.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use nodewell_fleet::Error;
use serde::Serialize;

pub type ApiResult<T> = Result<T, ApiError>;

/// The client gets the status, and the message as an [`ErrorBody`].
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Error"))]
pub struct ErrorBody {
    error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The cause goes to the log alone, since it may name paths on the aggregator's host.
    pub fn internal(cause: impl Into<anyhow::Error>) -> Self {
        tracing::error!("cannot answer a request: {:#}", cause.into());
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the aggregator failed; its log says why")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(ErrorBody { error: self.message })).into_response()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Distrusted(_) => StatusCode::FORBIDDEN,
            Error::NotSaved(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => {
                return Self::internal(error);
            }
        };
        Self::new(status, error)
    }
}
