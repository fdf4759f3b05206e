//! `/api/v1/caches`.

use axum::Json;
use axum::extract::State;
use nodewell_runner::cache::Store;
use serde::Deserialize;

use crate::api::caches::{Cache, CacheFilter, Cleared};
use crate::api::{ApiError, ApiResult, Page, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::route::{Route, routes};

/// Flattening lets the paging keys pass, which [`CacheFilter`] by itself would refuse.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListQuery {
    #[serde(flatten)]
    filter: CacheFilter,
}

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/caches" => list, "listCaches",
            "List the caches";
        DELETE "/api/v1/caches" => clear, "clearCaches",
            "Remove caches";
    }
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<Page<Cache>>> {
    paging.cut_by_position(on_disk(&ci, query.filter, CacheFilter::list).await?).map(Json)
}

async fn clear(
    State(ci): State<CiBridge>,
    Query(filter): Query<CacheFilter>,
) -> ApiResult<Json<Cleared>> {
    let cleared = on_disk(&ci, filter, CacheFilter::clear).await?;
    tracing::info!("the operator cleared caches: {}", cleared.removed);
    Ok(Json(cleared))
}

async fn on_disk<T: Send + 'static>(
    ci: &CiBridge,
    mut filter: CacheFilter,
    work: fn(&CacheFilter, &Store) -> std::io::Result<T>,
) -> ApiResult<T> {
    filter.repo = filter.repo.map(|given| ci.repo_name(given));
    let store = Store::new(ci.state_dir());
    let working = tokio::task::spawn_blocking(move || work(&filter, &store));
    working.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}
