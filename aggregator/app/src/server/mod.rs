//! The HTTP server: its listener, the guard, the API's routes and the metrics.

mod body_limit;
mod guard;
mod listener;
mod metrics;
mod routes;
mod session;
mod state;
mod tls;

pub use self::listener::Server;
pub use self::routes::router;
pub use self::state::AppState;
