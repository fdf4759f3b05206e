//! The routes about the aggregator itself: liveness, version, metrics and the API's description.

use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use nodewell_fleet::Fleet;
use serde::Serialize;

use crate::api::answer::{Prometheus, Raw, Text, Yaml};
use crate::api::{ApiError, ApiResult, Query};
use crate::dashboard::{self, ErrorPage};
use crate::server::metrics;
use crate::server::route::{Route, routes};
use crate::server::state::AppState;

const DESCRIPTION: &str = include_str!("../../../openapi.yaml");

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Version {
    commit: &'static str,
    version: &'static str,
}

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/healthz" => health, "getHealth",
            "Say whether the dispatcher and the writers are alive. A 503 names one that is not.";
        GET "/metrics" => metrics, "getMetrics",
            "Give the Prometheus metrics";
        GET "/metrics/checks" => check_metrics, "getCheckMetrics",
            "Give each node's grades and readings, for Prometheus";
        GET "/api/v1/version" => version, "getVersion",
            "Give the release and the commit";
        GET "/api/v1/openapi.yaml" => description, "getDescription",
            "Give this document";
    }
}

pub async fn not_found(headers: HeaderMap) -> Response {
    if dashboard::wants_page(&headers) {
        return ErrorPage::from(ApiError::not_found("there is no such page")).into_response();
    }
    ApiError::not_found("there is no such route").into_response()
}

/// Takes no lock that a task holds while it works, so the answer never waits.
async fn health(State(fleet): State<Fleet>) -> ApiResult<Raw<Text>> {
    match fleet.liveness().trouble(Instant::now()) {
        None => Ok(Raw::new("ok\n")),
        Some(trouble) => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, trouble)),
    }
}

async fn version() -> Json<Version> {
    Json(Version { commit: nodewell_base::commit!(), version: nodewell_base::RELEASE })
}

async fn description() -> Raw<Yaml> {
    Raw::new(DESCRIPTION)
}

async fn metrics(State(AppState { fleet, ci, .. }): State<AppState>) -> ApiResult<Raw<Prometheus>> {
    let text = metrics::encode(fleet, &ci).await.map_err(ApiError::internal)?;
    Ok(Raw::new(text))
}

async fn check_metrics(
    State(fleet): State<Fleet>,
    Query(choice): Query<metrics::checks::Choice>,
) -> ApiResult<Raw<Prometheus>> {
    let body = Body::from_stream(metrics::checks::encode(&fleet, choice)?);
    Ok(Raw::new(body))
}
