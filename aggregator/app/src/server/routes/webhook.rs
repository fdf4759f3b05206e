//! `/api/v1/webhooks/forge`, the one route that takes a signature in place of a token.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use nodewell_forge::webhook::Delivery;

use crate::api::answer::{Empty, NoContent};
use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;
use crate::server::route::{Route, routes};

pub const PATH: &str = "/api/v1/webhooks/forge";

pub fn routes() -> Vec<Route> {
    routes! {
        POST PATH => receive, "takeWebhook",
            "Take a forge's signed webhook as a prompt to fetch";
    }
}

async fn receive(
    State(ci): State<CiBridge>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult<NoContent> {
    if !ci.take_webhook(&Delivery::new(&headers, &body)).await {
        let why = "the webhook is not signed with the secret in a watched repository's \
                   `webhook_secret_file`";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, why));
    }
    Ok(Empty)
}
