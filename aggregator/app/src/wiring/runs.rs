//! Starts `ci`, and joins it to the fleet.

use std::path::Path;
use std::sync::Arc;

use nodewell_base::alarm::{AlarmId, Alarms};
use nodewell_ci::{Ci, Problems, Settings};
use nodewell_fleet::Fleet;

use super::fitness::FleetNodes;
use crate::bridge::CiBridge;
use crate::settings::secrets;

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

    pub fn ci(&self) -> CiBridge {
        CiBridge(self.0.clone())
    }

    /// From now on each problem is an alarm, and so a banner, a metric and an alert.
    pub fn raise_alarms_in(&self, alarms: Alarms) {
        let mut changes = self.0.problems();
        tokio::spawn(async move {
            let mut raised = Problems::new();
            loop {
                let current = changes.borrow_and_update().clone();
                for name in raised.keys().chain(current.keys()) {
                    let id = AlarmId::try_from(name.clone()).expect("`ci` raises known alarms");
                    alarms.set(id, current.get(name));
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
