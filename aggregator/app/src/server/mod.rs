//! The HTTP server: its listener, the guard, the API's routes and the metrics.

mod guard;
mod listener;
mod metrics;
mod routes;
mod tls;

pub use self::listener::Server;
pub use self::routes::routes;
