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

use super::state::{AppState, Routes};
use super::{forge_login, reports, rights};
use crate::dashboard;

pub fn router(state: AppState) -> Router {
    let pages =
        dashboard::routes(state.fleet.clone(), state.ci.clone(), state.dashboard_url.clone());
    let api = routes().into_iter().fold(Router::new(), |api, (path, route)| api.route(path, route));
    let api = api.merge(forge_login::routes()).merge(reports::routes()).fallback(meta::not_found);
    let rights = middleware::from_fn_with_state(state.clone(), rights::enforce);
    api.with_state(state).merge(pages).layer(rights)
}

fn routes() -> Routes {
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
    .concat()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_description_has_exactly_these_paths() {
        let document: serde_json::Value = serde_saphyr::from_str(meta::DESCRIPTION).unwrap();
        let described: BTreeSet<_> =
            document["paths"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(described, routes().iter().map(|(path, _)| path.replace("{*", "{")).collect());
    }
}
