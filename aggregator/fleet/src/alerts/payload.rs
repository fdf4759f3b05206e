//! The body of a post, in each format.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Check, Grade};
use serde_json::{Value, json};

use super::filter::{ALARM, Filter, LOST, RED};
use super::webhook::Webhook;
use crate::model::event::{
    Event, EventKind, StoredEvent, WorkflowChange, check_title, lost_advice,
};
use crate::model::group::Labels;
use crate::model::input::now;
use crate::model::presence::State;
use crate::settings::Format;
use crate::state::handle::Fleet;

/// Alertmanager takes an alert as resolved unless it is repeated.
pub const RESEND_PERIOD: Duration = Duration::from_mins(1);
/// A red workflow is sent once, so it fires for this long unless it recovers.
const RED_FOR: Duration = Duration::from_hours(7 * 24);
const MAX_SLACK_LINES: usize = 20;

/// `None` if there is nothing to say.
pub fn body(webhook: &Webhook, fleet: &Fleet, events: &[StoredEvent]) -> Option<Value> {
    match webhook.format {
        Format::Json => Some(json!({ "schema": 1, "events": events })),
        Format::Slack => Some(slack(events)),
        Format::Alertmanager => alertmanager(fleet, &webhook.filter, events),
    }
}

fn slack(events: &[StoredEvent]) -> Value {
    let line = |StoredEvent { event, .. }: &StoredEvent| {
        let node = match &event.kind {
            EventKind::Workflow(change) => &slack_escaped(&change.repo),
            _ => event.node.as_deref().unwrap_or("aggregator"),
        };
        let labels: String =
            event.labels.iter().map(|(name, value)| format!("[{name}={value}] ")).collect();
        let text = format!("{labels}{} ({}) {}", event.headline(), event.summary, event.advice);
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

/// What an Alertmanager alert is about.
enum Topic<'a> {
    Check { id: &'a str, subject: &'a str, identity: &'a str, grade: Grade },
    Lost,
    Alarm(&'a str),
    Workflow(&'a WorkflowChange),
}

/// The node that an alert is about. For an alarm, each field is empty.
#[derive(Clone, Copy)]
struct Place<'a> {
    node: &'a str,
    groups: &'a [String],
    labels: &'a Labels,
}

/// All that fires now, and what these events ended.
fn alertmanager(fleet: &Fleet, filter: &Filter, events: &[StoredEvent]) -> Option<Value> {
    let now = now();
    let mut alerts = BTreeMap::new();
    let events = events.iter().map(|stored| &stored.event);
    // With no start, Alertmanager takes the end for it. Of an alert's starts it keeps the earliest.
    let start = |event| Some((Topic::begun_by(event)?.labels(Place::of(event)), event.at.min(now)));
    let starts: BTreeMap<_, _> = events.clone().filter_map(start).collect();
    let mut add = |topic: Topic, place: Place, summary: &str, advice: &str, ends: Timestamp| {
        if topic.passes(filter, place) {
            let labels = topic.labels(place);
            let alert = json!({
                "labels": labels, "annotations": { "summary": summary, "description": advice },
                "startsAt": starts.get(&labels).unwrap_or(&now), "endsAt": ends,
            });
            alerts.insert(labels, alert);
        }
    };
    for event in events {
        if let Some(topic) = Topic::ended_by(event) {
            add(topic, Place::of(event), &event.summary, "", now);
        } else if let Some(topic @ Topic::Workflow(_)) = Topic::begun_by(event) {
            add(topic, Place::of(event), &event.summary, &event.advice, now + RED_FOR);
        }
    }

    let (silences, ends) = (fleet.silences(), now + 4 * RESEND_PERIOD);
    for node in fleet.nodes().iter().filter(|node| !node.silenced) {
        let place = Place { node: &node.name, groups: &node.groups, labels: &node.labels };
        if node.state == State::Lost {
            let summary = format!("last seen at {:.0}", node.last_seen);
            add(Topic::Lost, place, &summary, &lost_advice(&node.name, node.awaits_approval), ends);
        }
        // A fault does not end because its node is away.
        for check @ Check { id, subject, identity, summary, advice, .. } in &node.problems {
            if !silences.iter().any(|silence| silence.covers(&node.name, Some(check))) {
                let topic = Topic::Check { id, subject, identity, grade: check.grade() };
                add(
                    topic,
                    place,
                    &format!("{}: {summary}", check_title(id, subject)),
                    advice,
                    ends,
                );
            }
        }
    }
    let nowhere = Place { node: "", groups: &[], labels: &Labels::new() };
    for alarm in fleet.alarms.list() {
        add(Topic::Alarm(&alarm.id.to_string()), nowhere, &alarm.message, "", ends);
    }
    (!alerts.is_empty()).then(|| alerts.into_values().collect())
}

impl<'a> Place<'a> {
    fn of(event: &'a Event) -> Self {
        let node = event.node.as_deref().unwrap_or_default();
        Self { node, groups: &event.groups, labels: &event.labels }
    }
}

impl<'a> Topic<'a> {
    fn begun_by(event: &'a Event) -> Option<Self> {
        match &event.kind {
            EventKind::Grade { check, subject, identity, to: Some(to), .. } if to.is_alarm() => {
                Some(Self::Check { id: check, subject, identity, grade: *to })
            }
            EventKind::State { to: State::Lost, .. } => Some(Self::Lost),
            EventKind::Alarm { name, firing: true } => Some(Self::Alarm(name)),
            EventKind::Workflow(change) if change.red => Some(Self::Workflow(change)),
            _ => None,
        }
    }

    fn ended_by(event: &'a Event) -> Option<Self> {
        match &event.kind {
            EventKind::Grade { check, subject, identity, from: Some(from), .. }
                if from.is_alarm() =>
            {
                Some(Self::Check { id: check, subject, identity, grade: *from })
            }
            EventKind::State { from: State::Lost, .. } => Some(Self::Lost),
            EventKind::Alarm { name, firing: false } => Some(Self::Alarm(name)),
            EventKind::Workflow(change) if !change.red => Some(Self::Workflow(change)),
            _ => None,
        }
    }

    fn passes(&self, filter: &Filter, place: Place) -> bool {
        match *self {
            Self::Check { id, grade, .. } => filter.takes(place.groups, id, grade),
            Self::Lost => filter.takes(place.groups, LOST, Grade::Fail),
            Self::Alarm(_) => filter.takes(place.groups, ALARM, Grade::Fail),
            Self::Workflow(_) => filter.takes(place.groups, RED, Grade::Fail),
        }
    }

    fn labels(&self, place: Place) -> Labels {
        let (name, severity, own) = match *self {
            Self::Check { id, subject, identity, grade } => {
                let own = vec![("check", id), ("subject", subject), ("identity", identity)];
                match grade {
                    Grade::Fail => ("NodewellCheckFailing", "critical", own),
                    _ => ("NodewellCheckWarning", "warning", own),
                }
            }
            Self::Lost => ("NodewellNodeLost", "critical", Vec::new()),
            Self::Alarm(name) => ("NodewellAlarm", "critical", vec![("name", name)]),
            Self::Workflow(WorkflowChange { repo, workflow, event, .. }) => {
                let own = vec![("repo", &**repo), ("workflow", workflow), ("event", event)];
                ("NodewellWorkflowRed", "warning", own)
            }
        };
        let group = place.groups.first().map_or("", String::as_str);
        let all =
            [("alertname", name), ("severity", severity), ("node", place.node), ("group", group)];
        let given = all.into_iter().chain(own).filter(|(_, value)| !value.is_empty());
        given
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .chain(place.labels.clone())
            .collect()
    }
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
