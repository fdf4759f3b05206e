//! `/api/v1/caches`.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use nodewell_ci::Ci;
use nodewell_runner::cache::Store;
use serde::Deserialize;

use crate::api::caches::{CacheList, Choice, Cleared};
use crate::api::{ApiError, ApiResult, Page, Query};

/// Beside the paging keys, which [`Choice`] by itself would refuse.
#[derive(Deserialize)]
struct ListQuery {
    #[serde(flatten)]
    choice: Choice,
}

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new().route("/api/v1/caches", get(list).delete(clear)).with_state(ci)
}

async fn list(
    State(ci): State<Arc<Ci>>,
    Query(page): Query<Page>,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<CacheList>> {
    let (caches, next_cursor) =
        page.cut_by_position(on_disk(&ci, query.choice, Choice::list).await?)?;
    Ok(Json(CacheList { caches, next_cursor }))
}

async fn clear(
    State(ci): State<Arc<Ci>>,
    Query(choice): Query<Choice>,
) -> ApiResult<Json<Cleared>> {
    let cleared = on_disk(&ci, choice, Choice::clear).await?;
    tracing::info!("the operator cleared caches: {}", cleared.removed);
    Ok(Json(cleared))
}

async fn on_disk<T: Send + 'static>(
    ci: &Ci,
    mut choice: Choice,
    work: fn(&Choice, &Store) -> std::io::Result<T>,
) -> ApiResult<T> {
    choice.repo = choice.repo.map(|given| ci.repo_name(given));
    let store = Store::new(ci.state_dir());
    let working = tokio::task::spawn_blocking(move || work(&choice, &store));
    working.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}
