//! The HTTP server: its listener, the guard, the API's routes and the metrics.

mod artifact_body;
mod body_limit;
mod forge_login;
mod guard;
mod listener;
mod metrics;
#[cfg(test)]
mod openapi;
#[cfg(test)]
mod operation;
mod reports;
mod rights;
mod route;
mod routes;
mod session;
mod state;
mod tls;

pub use self::listener::{Listener, Server, reachable};
pub use self::routes::router;
pub use self::routes::webhook::PATH as WEBHOOK_PATH;
pub use self::state::AppState;
pub use self::tls::Certificate;
