//! `/api/v1/runs`.

use axum::Json;
use axum::extract::Path;

use crate::api::runs::{NewRun, RetryOptions, Run, RunDetail, RunFilter};
use crate::api::tests::{TestFilter, Tests};
use crate::api::{ApiResult, Body, Page, Paging, Query};
use crate::server::route::{Route, routes};
use crate::server::state::Scoped;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/runs" => list, "listRuns",
            "List the runs, newest first";
        POST "/api/v1/runs" => start, "startRun",
            "Start a workflow that has `on: asked`. For a matrix, the answer is the first cell's \
             run, whose pipeline has the others.";
        GET "/api/v1/runs/{id}" => show, "getRun",
            "Show a run with its attempts";
        GET "/api/v1/runs/{id}/tests" => tests, "listTests",
            "List the tests in a run's JUnit reports";
        POST "/api/v1/runs/{id}/retry" => retry, "retryRun",
            "Queue an ended run again";
        POST "/api/v1/runs/{id}/cancel" => cancel, "cancelRun",
            "End a queued or running run";
    }
}

async fn list(
    Scoped(ci): Scoped,
    paging: Paging,
    Query(filter): Query<RunFilter>,
) -> ApiResult<Json<Page<Run>>> {
    ci.runs(filter, &paging).await.map(Json)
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
