//! Opens the fleet's part of a state directory, and starts its tasks.

use std::path::Path;
use std::time::Duration;

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::keys;
use nodewell_base::liveness::Liveness;
use nodewell_sqlite::Origin;

use crate::alerts::webhook::Webhook;
use crate::alerts::{delivery, silences};
use crate::authority::{Authority, CA_FILE};
use crate::error::{Error, Result};
use crate::groups;
use crate::history::{backup, retention};
use crate::kubernetes::Publisher;
use crate::nodes::deadlines;
use crate::outliers;
use crate::settings::{AlertSettings, Settings};
use crate::state::handle::Fleet;
use crate::state::registry::Registry;
use crate::state::writer;
use crate::store::{self, Loaded, Store};

/// How long an alarm from before the start waits to be raised again.
const LEFTOVER_GRACE: Duration = Duration::from_mins(15);

impl Fleet {
    /// Opens `fleet.sqlite` and the CA in the state directory, or makes them. From then on the
    /// fleet stores each of `alarms`, and tells the webhooks of it.
    pub fn open(
        state_dir: &Path,
        settings: &Settings,
        alerts: &AlertSettings,
        alarms: Alarms,
        liveness: &Liveness,
    ) -> Result<Self> {
        let (store, loaded, authority) = open_stored(state_dir, settings.accept_loss)?;
        alarms.restore(loaded.ledger.alarms.clone());
        let registry = Registry::restore(loaded, settings.clone());
        let fleet = Self::new(registry, store, authority, alarms, liveness.clone());
        fleet.configure(settings, alerts)?;
        fleet.tasks.spawn(writer::keep_saving(fleet.clone(), liveness.register("fleet writer")));
        fleet.tasks.spawn(deadlines::watch(fleet.clone(), liveness.register("node monitor")));
        fleet.spawn(&fleet.stop, silences::end_when_due(fleet.clone()));
        fleet.spawn(&fleet.stop, retention::keep_applying(fleet.clone()));
        fleet.spawn(&fleet.stop, outliers::watch(fleet.clone()));
        fleet.spawn(&fleet.stop, clear_leftovers(fleet.alarms.clone(), LEFTOVER_GRACE));
        Ok(fleet)
    }

    /// Takes new settings, or fails and changes nothing.
    pub fn configure(&self, settings: &Settings, alerts: &AlertSettings) -> Result<()> {
        let (groups, webhooks) = (groups::load(&settings.groups)?, webhooks(settings, alerts)?);
        let publisher = settings.kubernetes.clone().map(Publisher::new).transpose()?;

        let outputs = self.replace_outputs();
        self.registry().settings = settings.clone();
        self.registry().set_groups(groups);
        delivery::start(self, webhooks, &outputs);
        match publisher {
            Some(publisher) => self.spawn(&outputs, publisher.publish(self.clone())),
            None => self.alarms.clear_if(|alarm| {
                matches!(alarm.id.kind, AlarmKind::Kubernetes | AlarmKind::TaintLimit)
            }),
        }
        Ok(())
    }

    /// Fails where [`Self::configure`] would, and starts nothing.
    pub fn check_settings(settings: &Settings, alerts: &AlertSettings) -> Result<()> {
        groups::load(&settings.groups)?;
        webhooks(settings, alerts)?;
        settings.kubernetes.clone().map(Publisher::new).transpose().map(drop)
    }

    pub fn alarms(&self) -> &Alarms {
        &self.alarms
    }

    pub fn liveness(&self) -> &Liveness {
        &self.liveness
    }
}

fn webhooks(settings: &Settings, alerts: &AlertSettings) -> Result<Vec<Webhook>> {
    let groups: Vec<_> = settings.groups.iter().map(|group| group.name.as_str()).collect();
    alerts.webhook.iter().map(|webhook| Webhook::new(webhook, &groups)).collect()
}

/// A first start makes the database and then the CA, so a crash between them looks like no loss.
fn open_stored(state_dir: &Path, accepts_loss: bool) -> Result<(Store, Loaded, Authority)> {
    if accepts_loss {
        tracing::warn!("`accept_loss` is set; take it out, so that the next loss is noticed");
    }
    let authority = Authority::open(state_dir)?;
    let (store, origin) = Store::open(state_dir)?;
    let databases = backup::databases_in(state_dir).map_err(Error::in_file(state_dir))?;
    let is_lost = origin == Origin::New && (authority.is_some() || databases.len() > 1);
    if is_lost && !accepts_loss {
        return Err(Error::Lost {
            path: state_dir.join(store::FILE),
            evidence: "an aggregator has used this state directory",
            cost: "nodes, tokens, silences and history are gone",
        });
    }
    if origin != Origin::InUse {
        store.mark_in_use(is_lost || origin == Origin::Backup)?;
    }
    let loaded = store.load()?;
    let has_enrolled = loaded.nodes.iter().any(|(_, record, _)| record.key.is_some());
    let authority = match authority {
        Some(authority) => authority,
        None if has_enrolled && !accepts_loss => {
            return Err(Error::Lost {
                path: keys::path(state_dir, CA_FILE),
                evidence: "nodes have enrolled with it",
                cost: "each node needs a new token",
            });
        }
        None => Authority::create(state_dir)?,
    };
    Ok((store, loaded, authority))
}

/// Clears the restored alarms that nothing raised again. Their cause may have left the config.
async fn clear_leftovers(alarms: Alarms, grace: Duration) {
    tokio::time::sleep(grace).await;
    alarms.clear_if(|alarm| !alarm.is_confirmed);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::EventQuery;

    #[tokio::test]
    async fn an_alarm_fires_once_over_restarts_and_ends_if_nothing_raises_it_again() {
        let dir = tempfile::TempDir::new().unwrap();
        let open = || {
            let (settings, alerts, alarms, liveness) = Default::default();
            Fleet::open(dir.path(), &settings, &alerts, alarms, &liveness).unwrap()
        };
        let fleet = open();
        for kind in [AlarmKind::Disk, AlarmKind::Disk, AlarmKind::Executor] {
            fleet.alarms.raise(kind, "wrong");
        }
        fleet.shut_down().await;

        let fleet = open();
        fleet.alarms.raise(AlarmKind::Disk, "still wrong");
        clear_leftovers(fleet.alarms.clone(), Duration::ZERO).await;
        fleet.shut_down().await;
        let events = fleet.events(EventQuery { node: None, before: None, limit: 9 }).await.unwrap();
        let told: Vec<_> = events.iter().rev().map(|stored| stored.event.headline()).collect();
        assert_eq!(told, ["runs.disk: firing", "runs.executor: firing", "runs.executor: resolved"]);
        assert_eq!(fleet.alarms.list()[0].message, "still wrong");
    }
}
