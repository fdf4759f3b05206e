//! `/api/v1/caches`.

use axum::Json;
use axum::extract::State;
use axum::routing::get;
use nodewell_runner::cache::Store;
use serde::Deserialize;

use crate::api::caches::{Cache, Choice, Cleared};
use crate::api::{ApiError, ApiResult, Listing, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

/// Beside the paging keys, which [`Choice`] by itself would refuse.
#[derive(Deserialize)]
struct ListQuery {
    #[serde(flatten)]
    choice: Choice,
}

pub fn routes() -> Routes {
    vec![("/api/v1/caches", get(list).delete(clear))]
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<Listing<Cache>>> {
    Ok(paging.cut_by_position(on_disk(&ci, query.choice, Choice::list).await?)?.named("caches"))
}

async fn clear(
    State(ci): State<CiBridge>,
    Query(choice): Query<Choice>,
) -> ApiResult<Json<Cleared>> {
    let cleared = on_disk(&ci, choice, Choice::clear).await?;
    tracing::info!("the operator cleared caches: {}", cleared.removed);
    Ok(Json(cleared))
}

async fn on_disk<T: Send + 'static>(
    ci: &CiBridge,
    mut choice: Choice,
    work: fn(&Choice, &Store) -> std::io::Result<T>,
) -> ApiResult<T> {
    choice.repo = choice.repo.map(|given| ci.repo_name(given));
    let store = Store::new(ci.state_dir());
    let working = tokio::task::spawn_blocking(move || work(&choice, &store));
    working.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}
