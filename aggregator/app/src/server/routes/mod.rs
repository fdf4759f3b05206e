//! The routes of the API, and the dashboard's beside them.

mod caches;
mod fleet;
mod login;
mod meta;
mod parts;
mod pipelines;
mod placement;
mod queue;
mod repos;
pub mod results;
mod runs;
mod secrets;
pub mod webhook;

use axum::{Router, middleware};

use super::route::Route;
use super::state::AppState;
use super::{forge_login, reports, rights};
use crate::dashboard;

pub fn router(state: AppState) -> Router {
    let pages =
        dashboard::routes(state.fleet.clone(), state.ci.clone(), state.dashboard_url.clone());
    let api = routes().into_iter().fold(Router::new(), |api, it| api.route(it.path, it.handler));
    let api = api.merge(forge_login::routes()).merge(reports::routes()).fallback(meta::not_found);
    let rights = middleware::from_fn_with_state(state.clone(), rights::enforce);
    api.with_state(state).merge(pages).layer(rights)
}

pub fn routes() -> Vec<Route> {
    [
        meta::routes(),
        login::routes(),
        fleet::routes(),
        parts::routes(),
        runs::routes(),
        results::routes(),
        pipelines::routes(),
        placement::routes(),
        queue::routes(),
        secrets::routes(),
        caches::routes(),
        repos::routes(),
        webhook::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
