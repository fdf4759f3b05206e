//! `/api/v1/webhooks/forge`, the one route that takes a signature in place of a token.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use nodewell_forge::webhook::Delivery;

use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

pub const PATH: &str = "/api/v1/webhooks/forge";

pub fn routes() -> Routes {
    vec![(PATH, post(receive))]
}

async fn receive(
    State(ci): State<CiBridge>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult<StatusCode> {
    if !ci.take_webhook(&Delivery::new(&headers, &body)).await {
        let why =
            "it is not signed with the secret of a watched repository's `webhook_secret_file`";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, why));
    }
    Ok(StatusCode::NO_CONTENT)
}
