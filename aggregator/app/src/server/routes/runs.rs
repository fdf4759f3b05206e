//! `/api/v1/runs`.

use axum::Json;
use axum::extract::{Path, State};
use axum::routing::{get, post};

use crate::api::runs::{NewRun, RetryOptions, Run, RunDetail, RunFilter};
use crate::api::{ApiResult, Body, Listing, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

pub fn routes() -> Routes {
    vec![
        ("/api/v1/runs", get(list).post(start)),
        ("/api/v1/runs/{id}", get(show)),
        ("/api/v1/runs/{id}/retry", post(retry)),
        ("/api/v1/runs/{id}/cancel", post(cancel)),
    ]
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(filter): Query<RunFilter>,
) -> ApiResult<Json<Listing<Run>>> {
    Ok(ci.runs(filter, &paging).await?.named("runs"))
}

async fn show(State(ci): State<CiBridge>, Path(id): Path<String>) -> ApiResult<Json<RunDetail>> {
    ci.detail(&id).await.map(Json)
}

async fn start(State(ci): State<CiBridge>, Body(new): Body<NewRun>) -> ApiResult<Json<Run>> {
    ci.start(new).await.map(Json)
}

async fn retry(
    State(ci): State<CiBridge>,
    Path(id): Path<String>,
    Query(options): Query<RetryOptions>,
) -> ApiResult<Json<Run>> {
    ci.retry(&id, options.force).await.map(Json)
}

async fn cancel(State(ci): State<CiBridge>, Path(id): Path<String>) -> ApiResult<Json<Run>> {
    ci.cancel(&id).await.map(Json)
}
