//! The body of a post, in each format.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::Grade;
use serde_json::{Value, json};

use crate::model::event::{Event, EventKind, LOST_ADVICE, StoredEvent, check_title};
use crate::model::input::now;
use crate::model::presence::State;
use crate::settings::Format;
use crate::state::handle::Fleet;

/// Alertmanager takes an alert as resolved unless it is repeated.
pub const RESEND_PERIOD: Duration = Duration::from_mins(1);
const MAX_SLACK_LINES: usize = 20;

impl Format {
    /// `None` if there is nothing to say.
    pub fn body(self, fleet: &Fleet, events: &[StoredEvent]) -> Option<Value> {
        match self {
            Self::Json => Some(json!({ "schema": 1, "events": events })),
            Self::Slack => Some(slack(events)),
            Self::Alertmanager => alertmanager(fleet, events),
        }
    }
}

fn slack(events: &[StoredEvent]) -> Value {
    let line = |StoredEvent { event, .. }: &StoredEvent| {
        let node = event.node.as_deref().unwrap_or("aggregator");
        let text = format!("{} ({}) {}", event.headline(), event.summary, event.advice);
        format!("*{node}* {}", slack_escaped(text.trim_end()))
    };
    let mut lines: Vec<_> = events.iter().take(MAX_SLACK_LINES).map(line).collect();
    if let more @ 1.. = events.len() - lines.len() {
        lines.push(format!("and {more} more; see `nodewell events`"));
    }
    json!({ "text": lines.join("\n") })
}

/// A device's name must not be able to mention a channel, make a link or start a line.
fn slack_escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(char::is_control, " ")
}

type Labels = BTreeMap<&'static str, String>;

/// All that fires now, and what these events ended.
fn alertmanager(fleet: &Fleet, events: &[StoredEvent]) -> Option<Value> {
    let now = now();
    let mut alerts = BTreeMap::new();
    // With no start, Alertmanager takes the end for it. Of an alert's starts it keeps the earliest.
    let starts: BTreeMap<_, _> =
        events.iter().filter_map(|it| Some((begun_by(&it.event)?, it.event.at.min(now)))).collect();
    let mut add = |labels: Labels, summary: &str, advice: &str, ends: Timestamp| {
        let alert = json!({
            "labels": labels, "annotations": { "summary": summary, "description": advice },
            "startsAt": starts.get(&labels).unwrap_or(&now), "endsAt": ends,
        });
        alerts.insert(labels, alert);
    };
    for StoredEvent { event, .. } in events {
        if let Some(labels) = ended_by(event) {
            add(labels, &event.summary, "", now);
        }
    }

    let (silences, ends) = (fleet.silences(), now + 4 * RESEND_PERIOD);
    for node in fleet.nodes().iter().filter(|node| !node.silenced) {
        if node.state == State::Lost {
            let summary = format!("last seen at {:.0}", node.last_seen);
            add(lost_labels(&node.name), &summary, LOST_ADVICE, ends);
        }
        // A fault does not end because its node is away.
        for check in &node.problems {
            if !silences.iter().any(|silence| silence.covers(&node.name, Some(check))) {
                let labels = check_labels(&node.name, &check.id, &check.identity, check.grade());
                let title = check_title(&check.id, &check.subject);
                add(labels, &format!("{title}: {}", check.summary), &check.advice, ends);
            }
        }
    }
    for alarm in fleet.alarms.list() {
        add(alarm_labels(&alarm.id.to_string()), &alarm.message, "", ends);
    }
    (!alerts.is_empty()).then(|| alerts.into_values().collect())
}

fn begun_by(event: &Event) -> Option<Labels> {
    let node = event.node.as_deref().unwrap_or_default();
    match &event.kind {
        EventKind::Grade { check, identity, to: Some(to), .. } if to.is_alarm() => {
            Some(check_labels(node, check, identity, *to))
        }
        EventKind::State { to: State::Lost, .. } => Some(lost_labels(node)),
        EventKind::Alarm { name, firing: true } => Some(alarm_labels(name)),
        _ => None,
    }
}

fn ended_by(event: &Event) -> Option<Labels> {
    let node = event.node.as_deref().unwrap_or_default();
    match &event.kind {
        EventKind::Grade { check, identity, from: Some(from), .. } if from.is_alarm() => {
            Some(check_labels(node, check, identity, *from))
        }
        EventKind::State { from: State::Lost, .. } => Some(lost_labels(node)),
        EventKind::Alarm { name, firing: false } => Some(alarm_labels(name)),
        _ => None,
    }
}

fn check_labels(node: &str, check: &str, identity: &str, grade: Grade) -> Labels {
    let (name, severity) = match grade {
        Grade::Fail => ("NodewellCheckFailing", "critical"),
        _ => ("NodewellCheckWarning", "warning"),
    };
    labels(name, severity, &[("node", node), ("check", check), ("identity", identity)])
}

fn lost_labels(node: &str) -> Labels {
    labels("NodewellNodeLost", "critical", &[("node", node)])
}

fn alarm_labels(name: &str) -> Labels {
    labels("NodewellAlarm", "critical", &[("name", name)])
}

fn labels(name: &str, severity: &str, more: &[(&'static str, &str)]) -> Labels {
    let all = [("alertname", name), ("severity", severity)].into_iter().chain(more.iter().copied());
    all.filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key, value.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slack_message_is_short_and_mentions_nobody() {
        let event = Event::note("rack3-07", "model <!channel> & co\n*rack1* is fine");
        let body = slack(&vec![StoredEvent { id: "1".into(), event }; 25]);
        let lines: Vec<_> = body["text"].as_str().unwrap().lines().collect();
        assert_eq!(lines[0], "*rack3-07* note (model &lt;!channel&gt; &amp; co *rack1* is fine)");
        assert_eq!(lines[20..], ["and 5 more; see `nodewell events`"]);
    }
}
