//! The routes about which repositories are watched.

use axum::Json;
use axum::http::StatusCode;
use axum::routing::{get, post};
use nix::sys::signal::{Signal, raise};

use crate::api::repos::Repos;
use crate::api::{ApiError, ApiResult};
use crate::server::state::{Routes, Scoped};

pub fn routes() -> Routes {
    vec![("/api/v1/repos", get(list)), ("/api/v1/reload", post(reload))]
}

async fn list(Scoped(ci): Scoped) -> Json<Repos> {
    Json(Repos { repos: ci.repos() })
}

async fn reload() -> ApiResult<StatusCode> {
    raise(Signal::SIGHUP).map_err(ApiError::internal)?;
    Ok(StatusCode::ACCEPTED)
}
