//! `/api/v1/webhooks/forge`, the one route that takes a signature in place of a token.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use nodewell_ci::Ci;
use nodewell_forge::webhook::Delivery;

use crate::api::{ApiError, ApiResult};

/// Anyone can send a body. A push too large for this is found by the next poll.
const LARGEST_BODY: usize = 1 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new().route("/api/v1/webhooks/forge", post(receive)).with_state(ci)
}

async fn receive(
    State(ci): State<Arc<Ci>>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<StatusCode> {
    let body = tokio::time::timeout(TIME_LIMIT, to_bytes(body, LARGEST_BODY))
        .await
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took over 10 s"))?
        .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB"))?;
    if !ci.take_webhook(&Delivery::new(&headers, &body)) {
        let why =
            "it is not signed with the secret of a watched repository's `webhook_secret_file`";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, why));
    }
    Ok(StatusCode::NO_CONTENT)
}
