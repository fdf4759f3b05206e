//! What every route of the HTTP API shares: errors, paging, liveness and metrics.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::{HeaderMap, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use prometheus_client::registry::Registry;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::dashboard::{self, Trouble};

const DEFAULT_PAGE_SIZE: usize = 100;
pub const LARGEST_PAGE_SIZE: usize = 10_000;

const DESCRIPTION: ([(&str, &str); 1], &str) =
    ([("content-type", "application/yaml")], include_str!("../openapi.yaml"));

pub type ApiResult<T> = Result<T, ApiError>;

/// Answered as `{"error": "…"}`.
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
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
        (self.status, Json(serde_json::json!({ "error": self.message }))).into_response()
    }
}

/// A query string, refused in the API's own error format when it is wrong.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| ApiError::bad_request(rejection.body_text()))
    }
}

/// Which part of a list to give. The answer's `next_cursor` is null on the last page.
#[derive(Deserialize)]
pub struct Page {
    limit: Option<usize>,
    pub cursor: Option<String>,
}

impl Page {
    pub fn limit(&self) -> ApiResult<usize> {
        match self.limit.unwrap_or(DEFAULT_PAGE_SIZE) {
            limit @ 1..=LARGEST_PAGE_SIZE => Ok(limit),
            _ => Err(ApiError::bad_request(format!("limit must be 1 to {LARGEST_PAGE_SIZE}"))),
        }
    }

    /// This page and the next cursor, of a list whose items have no id.
    pub fn cut_by_position<T>(&self, all: Vec<T>) -> ApiResult<(Vec<T>, Option<String>)> {
        let start = self.cursor.as_deref().filter(|it| !it.is_empty()).map_or(Ok(0), str::parse);
        let start: usize = start
            .map_err(|_| ApiError::bad_request("the cursor is not one that this list gave"))?;
        let end = start.saturating_add(self.limit()?);
        let next_cursor = (end < all.len()).then(|| end.to_string());
        Ok((all.into_iter().take(end).skip(start).collect(), next_cursor))
    }
}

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
