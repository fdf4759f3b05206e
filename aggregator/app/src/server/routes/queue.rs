//! `/api/v1/queue`.

use axum::Json;
use axum::extract::State;
use axum::routing::get;
use serde::Deserialize;

use crate::api::queue::{Added, Addition, Entry, Queue, Removal};
use crate::api::{ApiResult, Body, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

#[derive(Deserialize)]
struct Filter {
    repo: Option<String>,
}

pub fn routes() -> Routes {
    vec![("/api/v1/queue", get(list).post(add).delete(remove))]
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(Filter { repo }): Query<Filter>,
) -> ApiResult<Json<Queue>> {
    ci.queue(repo, &paging).await.map(Json)
}

async fn add(State(ci): State<CiBridge>, Body(addition): Body<Addition>) -> ApiResult<Json<Added>> {
    ci.enqueue(addition).await.map(Json)
}

async fn remove(
    State(ci): State<CiBridge>,
    Query(removal): Query<Removal>,
) -> ApiResult<Json<Entry>> {
    ci.dequeue(removal).await.map(Json)
}
