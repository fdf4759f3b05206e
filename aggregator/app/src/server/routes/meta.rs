//! The routes about the aggregator itself: liveness, version, metrics and the API's description.

use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use nodewell_fleet::Fleet;

use crate::api::{ApiError, ApiResult, Query};
use crate::dashboard::{self, ErrorPage};
use crate::server::metrics;
use crate::server::state::{AppState, Routes};

pub const DESCRIPTION: &str = include_str!("../../../openapi.yaml");
const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn routes() -> Routes {
    let description = async || ([(header::CONTENT_TYPE, "application/yaml")], DESCRIPTION);
    vec![
        ("/healthz", get(health)),
        ("/metrics", get(metrics)),
        ("/metrics/checks", get(check_metrics)),
        ("/api/v1/version", get(version)),
        ("/api/v1/openapi.yaml", get(description)),
    ]
}

pub async fn not_found(headers: HeaderMap) -> Response {
    if dashboard::wants_page(&headers) {
        return ErrorPage::from(ApiError::not_found("there is no such page")).into_response();
    }
    ApiError::not_found("there is no such route").into_response()
}

/// It takes no lock that a task holds while it works, so it answers at once.
async fn health(State(fleet): State<Fleet>) -> ApiResult<&'static str> {
    match fleet.liveness().trouble(Instant::now()) {
        None => Ok("ok\n"),
        Some(trouble) => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, trouble)),
    }
}

async fn version() -> Json<serde_json::Value> {
    Json(serde_json::json!({"version": nodewell_base::RELEASE, "commit": nodewell_base::commit!()}))
}

async fn metrics(
    State(AppState { fleet, ci, .. }): State<AppState>,
) -> ApiResult<impl IntoResponse> {
    let text = metrics::encode(fleet, &ci).await.map_err(ApiError::internal)?;
    Ok(([(header::CONTENT_TYPE, METRICS_TYPE)], text))
}

async fn check_metrics(
    State(fleet): State<Fleet>,
    Query(choice): Query<metrics::checks::Choice>,
) -> ApiResult<impl IntoResponse> {
    let body = Body::from_stream(metrics::checks::encode(&fleet, choice)?);
    Ok(([(header::CONTENT_TYPE, METRICS_TYPE)], body))
}
