//! `/api/v1/pipelines` and `/api/v1/hold`.

use axum::Json;
use axum::extract::Path;

use crate::api::pipelines::{HoldAnswer, Pipeline, PipelineFilter};
use crate::api::{ApiResult, Page, Paging, Query};
use crate::server::route::{Route, routes};
use crate::server::state::Scoped;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/pipelines" => list, "listPipelines",
            "List the pipelines, newest first";
        GET "/api/v1/pipelines/{id}" => show, "getPipeline",
            "Show a pipeline with its runs";
        GET "/api/v1/hold" => hold, "getHold",
            "Show what is held back after a restore";
        DELETE "/api/v1/hold" => resume, "resume",
            "End the hold after a restore";
    }
}

async fn list(
    Scoped(ci): Scoped,
    paging: Paging,
    Query(filter): Query<PipelineFilter>,
) -> ApiResult<Json<Page<Pipeline>>> {
    ci.pipelines(filter, &paging).await.map(Json)
}

async fn show(Scoped(ci): Scoped, Path(id): Path<String>) -> ApiResult<Json<Pipeline>> {
    ci.pipeline(&id).await.map(Json)
}

async fn hold(Scoped(ci): Scoped) -> ApiResult<Json<HoldAnswer>> {
    ci.hold().await.map(Json)
}

async fn resume(Scoped(ci): Scoped) -> ApiResult<Json<HoldAnswer>> {
    ci.resume().await.map(Json)
}
