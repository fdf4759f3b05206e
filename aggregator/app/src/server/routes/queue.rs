//! `/api/v1/queue`.

use axum::Json;
use axum::routing::get;
use serde::Deserialize;

use crate::api::queue::{Added, Addition, Entry, Queue, Removal};
use crate::api::{ApiResult, Body, Paging, Query};
use crate::server::state::{Routes, Scoped};

#[derive(Deserialize)]
struct Filter {
    repo: Option<String>,
}

pub fn routes() -> Routes {
    vec![("/api/v1/queue", get(list).post(add).delete(remove))]
}

async fn list(
    Scoped(ci): Scoped,
    paging: Paging,
    Query(Filter { repo }): Query<Filter>,
) -> ApiResult<Json<Queue>> {
    ci.queue(repo, &paging).await.map(Json)
}

async fn add(Scoped(ci): Scoped, Body(addition): Body<Addition>) -> ApiResult<Json<Added>> {
    ci.enqueue(addition).await.map(Json)
}

async fn remove(Scoped(ci): Scoped, Query(removal): Query<Removal>) -> ApiResult<Json<Entry>> {
    ci.dequeue(removal).await.map(Json)
}
