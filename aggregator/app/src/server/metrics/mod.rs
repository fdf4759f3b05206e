//! What `/metrics` shows.

mod fleet;
mod runs;

use std::sync::Arc;

use nodewell_ci::Ci;
use nodewell_fleet::Fleet;
use prometheus_client::registry::Registry;

pub fn registry(fleet: Fleet, ci: Arc<Ci>) -> Registry {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(fleet::Metrics(fleet)));
    registry.register_collector(Box::new(runs::Metrics(ci)));
    registry
}
