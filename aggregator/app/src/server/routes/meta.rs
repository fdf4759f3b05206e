//! The routes about the aggregator itself: liveness, version, metrics and the API's description.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use prometheus_client::registry::Registry;

use crate::api::{ApiError, ApiResult};
use crate::dashboard::{self, Trouble};

const DESCRIPTION: ([(&str, &str); 1], &str) =
    ([("content-type", "application/yaml")], include_str!("../../../openapi.yaml"));

pub fn routes(metrics: Registry) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/api/v1/version", get(version))
        .route("/metrics", get(encode_metrics))
        .route("/api/v1/openapi.yaml", get(async || DESCRIPTION))
        .fallback(not_found)
        .with_state(Arc::new(metrics))
}

async fn not_found(headers: HeaderMap) -> Response {
    if dashboard::wants_page(&headers) {
        return Trouble::from(ApiError::not_found("there is no such page")).into_response();
    }
    ApiError::not_found("there is no such route").into_response()
}

async fn version() -> Json<serde_json::Value> {
    Json(serde_json::json!({"version": nodewell_agent::RELEASE, "commit": nodewell_agent::COMMIT}))
}

async fn encode_metrics(State(metrics): State<Arc<Registry>>) -> ApiResult<impl IntoResponse> {
    let encoding = tokio::task::spawn_blocking(move || {
        let mut text = String::new();
        prometheus_client::encoding::prometheus_text::encode(&mut text, &metrics).map(|()| text)
    });
    let text = encoding.await.map_err(ApiError::internal)?.map_err(ApiError::internal)?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
