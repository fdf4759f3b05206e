//! Alerts: alarms about the aggregator itself, and the webhooks that hear of all that is wrong.

mod payload;
mod webhook;

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::webhook::{Webhook, WebhookSettings};
use crate::roster::Roster;
use crate::{Event, Fleet, Happening, Result, event};

pub const LOST_ADVICE: &str = "Check the host, its network and its nodewell-agent service.";
/// The alarm that cannot be stored, and so has no event.
const DATABASE_ALARM: &str = "fleet.database";
pub const LEFTOVER_GRACE: Duration = Duration::from_mins(15);

/// `[alerts]` in the config file.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertSettings {
    webhook: Vec<WebhookSettings>,
}

/// Something that is wrong with the aggregator itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Alarm {
    pub name: String,
    pub summary: String,
    pub since: Timestamp,
    /// False for one that an earlier process raised, until this one raises it too.
    #[serde(skip)]
    is_confirmed: bool,
}

impl AlertSettings {
    /// Takes relative paths from the config file's folder.
    pub fn resolve_paths(&mut self, folder: &Path) {
        self.webhook.iter_mut().for_each(|webhook| webhook.resolve_paths(folder));
    }

    pub(crate) fn webhooks(&self) -> Result<Vec<Webhook>> {
        self.webhook.iter().map(Webhook::new).collect()
    }
}

impl Fleet {
    /// Raises an alarm, or resolves it with `None`. While it is raised, a new summary alerts nobody.
    pub fn set_alarm(&self, name: &str, summary: Option<&str>) {
        let mut roster = self.roster();
        let raised = roster.ledger.alarms.iter().position(|alarm| alarm.name == name);
        match (raised, summary.map(event::clipped)) {
            (None, None) => {}
            (Some(raised), Some(summary)) => {
                let alarm = &mut roster.ledger.alarms[raised];
                (alarm.summary, alarm.is_confirmed) = (summary, true);
            }
            (None, Some(summary)) => {
                tracing::warn!("{name}: {summary}");
                roster.record(alarm_event(name, true, &summary));
                let alarm = Alarm {
                    name: name.to_owned(),
                    summary,
                    since: event::now(),
                    is_confirmed: true,
                };
                roster.edit_ledger().alarms.push(alarm);
            }
            (Some(raised), None) => {
                tracing::info!("{name}: resolved");
                let alarm = roster.edit_ledger().alarms.remove(raised);
                roster.record(alarm_event(name, false, &alarm.summary));
            }
        }
    }

    pub fn alarms(&self) -> Vec<Alarm> {
        let roster = self.roster();
        let database = roster.save_error.clone().map(|summary| Alarm {
            name: DATABASE_ALARM.to_owned(),
            summary,
            since: event::now(),
            is_confirmed: true,
        });
        roster.ledger.alarms.iter().cloned().chain(database).collect()
    }
}

/// Resolves the alarms from before the start that nothing raises again: their cause may be
/// something that is no longer even configured.
pub async fn resolve_leftovers(fleet: Fleet, grace: Duration) {
    tokio::time::sleep(grace).await;
    for alarm in fleet.alarms().iter().filter(|alarm| !alarm.is_confirmed) {
        fleet.set_alarm(&alarm.name, None);
    }
}

impl Roster {
    /// A new webhook hears what happens from now on, and one that is no longer set is dropped.
    pub fn track_webhooks(&mut self, webhooks: &[Webhook]) {
        let through = |webhook: &Webhook| {
            let known = self.ledger.delivered.get(webhook.id());
            (webhook.id().to_owned(), known.copied().unwrap_or(self.last_event_id))
        };
        let delivered = webhooks.iter().map(through).collect();
        if delivered != self.ledger.delivered {
            self.edit_ledger().delivered = delivered;
        }
    }
}

fn alarm_event(name: &str, firing: bool, summary: &str) -> Event {
    Event::new(None, Happening::Alarm { name: name.to_owned(), firing }, summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EventQuery, Settings};

    #[tokio::test]
    async fn an_alarm_fires_once_over_restarts_and_ends_if_nothing_raises_it_again() {
        let dir = tempfile::TempDir::new().unwrap();
        let open =
            || Fleet::open(dir.path(), &Settings::default(), &AlertSettings::default()).unwrap();
        let fleet = open();
        for name in ["disk", "disk", "repo"] {
            fleet.set_alarm(name, Some("wrong"));
        }
        fleet.shut_down().await;

        let fleet = open();
        fleet.set_alarm("disk", Some("still wrong"));
        resolve_leftovers(fleet.clone(), Duration::ZERO).await;
        fleet.shut_down().await;
        let events = fleet.events(EventQuery { node: None, before: None, limit: 9 }).await.unwrap();
        let told: Vec<_> = events.iter().rev().map(|stored| stored.event.headline()).collect();
        assert_eq!(told, ["disk: firing", "repo: firing", "repo: resolved"]);
        assert_eq!(fleet.alarms()[0].summary, "still wrong");
    }
}
