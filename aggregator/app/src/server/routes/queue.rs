//! `/api/v1/queue`.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::routing::get;
use axum::{Json, Router};
use nodewell_ci::{Ci, QueueEntry};
use serde::Deserialize;

use crate::api::queue::{Added, Addition, Queue, Removal};
use crate::api::{ApiError, ApiResult, Page, Query};

/// Only the operator's token may change anything.
const OPERATOR: &str = "the operator";

#[derive(Deserialize)]
struct Filter {
    repo: Option<String>,
}

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new().route("/api/v1/queue", get(list).post(add).delete(remove)).with_state(ci)
}

async fn list(
    State(ci): State<Arc<Ci>>,
    Query(page): Query<Page>,
    Query(Filter { repo }): Query<Filter>,
) -> ApiResult<Json<Queue>> {
    let (limit, cursor) = (page.limit()?, page.cursor.as_deref().filter(|it| !it.is_empty()));
    if let Some(cursor) = cursor
        && ci.queue_entry(cursor).map_err(ApiError::internal)?.is_none()
    {
        return Err(ApiError::bad_request("the cursor is not one that this list gave"));
    }
    let repo = repo.map(|given| ci.repo_name(given));
    let mut entries =
        ci.queue_entries(repo.as_deref(), cursor, limit + 1).map_err(ApiError::internal)?;
    let has_more = entries.len() > limit;
    entries.truncate(limit);
    let next_cursor = entries.last().filter(|_| has_more).map(|entry| entry.id.clone());
    let mut paused = ci.queue_pauses().map_err(ApiError::internal)?;
    paused.retain(|pause| repo.as_ref().is_none_or(|repo| pause.repo == *repo));
    Ok(Json(Queue { entries, paused, next_cursor }))
}

async fn add(
    State(ci): State<Arc<Ci>>,
    addition: Result<Json<Addition>, JsonRejection>,
) -> ApiResult<Json<Added>> {
    let Json(Addition { repo, pulls }) =
        addition.map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))?;
    Ok(Json(Added { entries: ci.queue_add(&repo, &pulls, OPERATOR).await? }))
}

async fn remove(
    State(ci): State<Arc<Ci>>,
    Query(Removal { repo, pull }): Query<Removal>,
) -> ApiResult<Json<QueueEntry>> {
    Ok(Json(ci.queue_remove(&repo, &pull, OPERATOR)?))
}
