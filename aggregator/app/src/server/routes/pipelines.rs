//! `/api/v1/pipelines` and `/api/v1/hold`.

use axum::Json;
use axum::extract::Path;
use axum::routing::get;

use crate::api::pipelines::{HoldAnswer, Pipeline, PipelineFilter};
use crate::api::{ApiResult, Listing, Paging, Query};
use crate::server::state::{Routes, Scoped};

pub fn routes() -> Routes {
    vec![
        ("/api/v1/pipelines", get(list)),
        ("/api/v1/pipelines/{id}", get(show)),
        ("/api/v1/hold", get(hold).delete(resume)),
    ]
}

async fn list(
    Scoped(ci): Scoped,
    paging: Paging,
    Query(filter): Query<PipelineFilter>,
) -> ApiResult<Json<Listing<Pipeline>>> {
    Ok(ci.pipelines(filter, &paging).await?.named("pipelines"))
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
