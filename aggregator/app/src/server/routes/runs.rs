//! `/api/v1/runs`.

use axum::Json;
use axum::extract::Path;
use axum::routing::{get, post};

use crate::api::runs::{NewRun, RetryOptions, Run, RunDetail, RunFilter};
use crate::api::tests::{TestFilter, Tests};
use crate::api::{ApiResult, Body, Listing, Paging, Query};
use crate::server::state::{Routes, Scoped};

pub fn routes() -> Routes {
    vec![
        ("/api/v1/runs", get(list).post(start)),
        ("/api/v1/runs/{id}", get(show)),
        ("/api/v1/runs/{id}/tests", get(tests)),
        ("/api/v1/runs/{id}/retry", post(retry)),
        ("/api/v1/runs/{id}/cancel", post(cancel)),
    ]
}

async fn list(
    Scoped(ci): Scoped,
    paging: Paging,
    Query(filter): Query<RunFilter>,
) -> ApiResult<Json<Listing<Run>>> {
    Ok(ci.runs(filter, &paging).await?.named("runs"))
}

async fn show(Scoped(ci): Scoped, Path(id): Path<String>) -> ApiResult<Json<RunDetail>> {
    ci.detail(&id).await.map(Json)
}

async fn tests(
    Scoped(ci): Scoped,
    Path(id): Path<String>,
    Query(filter): Query<TestFilter>,
) -> ApiResult<Json<Tests>> {
    ci.tests(&id, filter).await.map(Json)
}

async fn start(Scoped(ci): Scoped, Body(new): Body<NewRun>) -> ApiResult<Json<Run>> {
    ci.start(new).await.map(Json)
}

async fn retry(
    Scoped(ci): Scoped,
    Path(id): Path<String>,
    Query(options): Query<RetryOptions>,
) -> ApiResult<Json<Run>> {
    ci.retry(&id, options.force).await.map(Json)
}

async fn cancel(Scoped(ci): Scoped, Path(id): Path<String>) -> ApiResult<Json<Run>> {
    ci.cancel(&id).await.map(Json)
}
