//! Reads each request's body whole before its route sees it, so that none can hold a connection.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;

use crate::api::{ApiError, ApiResult};

/// A forge's webhook that is larger loses nothing, since the next poll finds the push.
const MAX_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

pub async fn limit_body(request: Request, next: Next) -> ApiResult<Response> {
    let (parts, body) = request.into_parts();
    let body = tokio::time::timeout(TIMEOUT, to_bytes(body, MAX_BYTES))
        .await
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took over 10 s"))?
        .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB"))?;
    Ok(next.run(Request::from_parts(parts, Body::from(body))).await)
}
