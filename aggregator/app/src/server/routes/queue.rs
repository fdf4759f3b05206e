//! `/api/v1/queue`.

use axum::Json;
use serde::Deserialize;

use crate::api::queue::{Added, Addition, Entry, Queue, Removal};
use crate::api::{ApiResult, Body, Paging, Query};
use crate::server::route::{Route, routes};
use crate::server::state::Scoped;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Filter {
    /// A repository's name or URL.
    repo: Option<String>,
}

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/queue" => list, "listQueue",
            "List the merge queue's entries and the lately ended ones, newest first";
        POST "/api/v1/queue" => add, "addToQueue",
            "Queue pulls at the commits that were seen";
        DELETE "/api/v1/queue" => remove, "removeFromQueue",
            "Take a pull out of the queue";
    }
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
