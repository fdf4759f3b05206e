//! The dashboard: pages rendered on the server, and a little script that keeps them fresh.
//!
//! A page only reads. Its buttons call the HTTP API, as the commands do.

mod account;
mod assets;
mod badge;
mod chart;
mod fleet;
mod frame;
mod log;
pub mod login;
mod node;
mod parts;
mod pipeline;
mod pipelines;
mod queue;
mod repo;
mod repos;
mod run;
mod runs;
mod sources;
pub mod url;
mod widgets;

use axum::Router;
use axum::routing::get;
use nodewell_fleet::Fleet;
use tokio::sync::watch;

pub use self::badge::PATH as BADGE_PATH;
pub use self::frame::{ErrorPage, wants_page};
use self::sources::Sources;
use crate::bridge::CiBridge;

pub fn routes(fleet: Fleet, ci: CiBridge, dashboard_url: watch::Receiver<String>) -> Router {
    Router::new()
        .route("/", get(fleet::page))
        .route("/nodes/{name}", get(node::page))
        .route("/parts", get(parts::page))
        .route("/repos", get(repos::page))
        .route("/repos/{*name}", get(repo::page))
        .route(BADGE_PATH, get(badge::image))
        .route("/account", get(account::page))
        .route("/runs", get(runs::page))
        .route("/runs/{id}", get(run::page))
        .route("/runs/{id}/lines", get(run::lines))
        .route("/pipelines", get(pipelines::page))
        .route("/pipelines/{id}", get(pipeline::page))
        .route("/queue", get(queue::page))
        .route("/login", get(login::page))
        .route("/assets/{version}/{name}", get(assets::serve))
        .with_state(Sources { fleet, ci, dashboard_url })
}

/// Whether the path needs no login. These paths reveal nothing about the fleet.
pub fn is_open(path: &str) -> bool {
    path == "/login" || path.starts_with("/assets/")
}
