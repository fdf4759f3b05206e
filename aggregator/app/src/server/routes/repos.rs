//! The routes about which repositories are watched.

use axum::Json;
use nix::sys::signal::{Signal, raise};

use crate::api::answer::{Accepted, Empty};
use crate::api::repos::Repos;
use crate::api::{ApiError, ApiResult};
use crate::server::route::{Route, routes};
use crate::server::state::Scoped;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/repos" => list, "listRepos",
            "List the repositories that are watched";
        POST "/api/v1/reload" => reload, "reload",
            "Read the config file again, as SIGHUP does. The answer does not wait, and a file \
             that is refused raises the alarm `settings`.";
    }
}

async fn list(Scoped(ci): Scoped) -> Json<Repos> {
    Json(Repos { repos: ci.repos() })
}

async fn reload() -> ApiResult<Accepted> {
    raise(Signal::SIGHUP).map_err(ApiError::internal)?;
    Ok(Empty)
}
