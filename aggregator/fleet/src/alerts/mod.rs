//! Alerts: alarms about the aggregator itself, and the webhooks that hear of all that is wrong.

mod payload;
mod webhook;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::webhook::{Webhook, WebhookSettings};
use crate::roster::Roster;
use crate::{Event, Fleet, Happening, Result, event};

pub const LOST_ADVICE: &str = "Check the host, its network and its nodewell-agent service.";
/// The alarm that cannot be stored, and so has no event.
const DATABASE_ALARM: &str = "fleet.database";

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
}

impl AlertSettings {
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
            (Some(raised), Some(summary)) => roster.ledger.alarms[raised].summary = summary,
            (None, Some(summary)) => {
                tracing::warn!("{name}: {summary}");
                roster.record(alarm_event(name, true, &summary));
                let alarm = Alarm { name: name.to_owned(), summary, since: event::now() };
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
        });
        roster.ledger.alarms.iter().cloned().chain(database).collect()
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
