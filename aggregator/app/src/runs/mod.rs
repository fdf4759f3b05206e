//! The runs' side of the aggregator: its settings, routes and commands.

mod api;
mod caches;
mod commands;
mod forges;
mod metrics;
mod placement_api;
mod pull_settings;
mod queue_api;
mod repos;
mod secrets;
mod settings;
mod storage;
mod threads;

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use nodewell_ci::{Ci, Problems, Settings};
use nodewell_fleet::Fleet;
use prometheus_client::registry::Registry;

pub use self::commands::{Command, full_ref, short_ref};
pub use self::placement_api::NewQuarantine;
pub use self::repos::{RepoTable, check as check_repos};
pub use self::secrets::{KEY_ROUTE, check_file as check_secrets_file, sources as secret_sources};
pub use self::settings::{ExecutorFlags, ExecutorKind, Flags};
pub use self::threads::Threads;
use crate::fitness::FleetNodes;
use crate::fleet;

pub struct Service(Arc<Ci>);

impl Service {
    pub fn start(
        state_dir: &Path,
        settings: Option<Settings>,
        fleet: Fleet,
    ) -> anyhow::Result<Self> {
        let key = nodewell_runner::secrets::abbreviate(&secrets::make_key(state_dir)?);
        tracing::info!("owners seal secrets to {key}, which `nodewell secret key` prints in full");
        Ok(Self(Ci::start(state_dir, settings, FleetNodes::new(fleet))?))
    }

    pub fn routes(&self) -> Router {
        api::routes(self.0.clone())
            .merge(placement_api::routes(self.0.clone()))
            .merge(queue_api::routes(self.0.clone()))
            .merge(secrets::routes(self.0.clone()))
            .merge(forges::webhook::routes(self.0.clone()))
            .merge(caches::routes(self.0.clone()))
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register_collector(Box::new(metrics::Metrics(self.0.clone())));
    }

    pub fn ci(&self) -> Arc<Ci> {
        self.0.clone()
    }

    /// From now on each problem is an alarm, and so a banner, a metric and an alert.
    pub fn raise_alarms_in(&self, fleet: Arc<fleet::Service>) {
        let mut changes = self.0.problems();
        tokio::spawn(async move {
            let mut raised = Problems::new();
            loop {
                let current = changes.borrow_and_update().clone();
                for name in raised.keys().chain(current.keys()) {
                    fleet.set_alarm(name, current.get(name).map(String::as_str));
                }
                raised = current;
                if changes.changed().await.is_err() {
                    return;
                }
            }
        });
    }

    pub fn reload(&self, settings: Option<Settings>) {
        self.0.reload(settings);
    }

    pub async fn drain(&self, give_up: impl Future<Output = ()>) {
        self.0.drain(give_up).await;
        self.0.flush_outbox().await;
    }
}
