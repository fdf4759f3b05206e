//! `/api/v1/pipelines` and `/api/v1/hold`.

use axum::Json;
use axum::extract::{Path, State};
use axum::routing::get;

use crate::api::pipelines::{HoldAnswer, Pipeline, PipelineFilter};
use crate::api::{ApiResult, Listing, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

pub fn routes() -> Routes {
    vec![
        ("/api/v1/pipelines", get(list)),
        ("/api/v1/pipelines/{id}", get(show)),
        ("/api/v1/hold", get(hold).delete(resume)),
    ]
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(filter): Query<PipelineFilter>,
) -> ApiResult<Json<Listing<Pipeline>>> {
    Ok(ci.pipelines(filter, &paging).await?.named("pipelines"))
}

async fn show(State(ci): State<CiBridge>, Path(id): Path<String>) -> ApiResult<Json<Pipeline>> {
    ci.pipeline(&id).await.map(Json)
}

async fn hold(State(ci): State<CiBridge>) -> ApiResult<Json<HoldAnswer>> {
    ci.hold().await.map(Json)
}

async fn resume(State(ci): State<CiBridge>) -> ApiResult<Json<HoldAnswer>> {
    ci.resume().await.map(Json)
}
