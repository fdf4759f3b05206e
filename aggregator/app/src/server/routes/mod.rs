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
mod results;
mod runs;
mod secrets;
pub mod webhook;

use axum::Router;

use super::state::{AppState, Routes};
use crate::dashboard;

pub fn router(state: AppState) -> Router {
    let pages = dashboard::routes(state.fleet.clone(), state.ci.clone());
    let api = routes().into_iter().fold(Router::new(), |api, (path, route)| api.route(path, route));
    api.fallback(meta::not_found).with_state(state).merge(pages)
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
