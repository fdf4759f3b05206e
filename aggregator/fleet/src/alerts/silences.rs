//! Starting and ending silences.

use std::time::Duration;

use nodewell_base::clock::StepDetector;
use nodewell_base::keys;
use nodewell_proto::Check;

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind, check_title, lost_advice};
use crate::model::input::{clipped, end_of, now, required_reason};
use crate::model::node::no_such_node;
use crate::model::presence::State;
use crate::model::silence::{CheckFilter, Silence};
use crate::pattern::Pattern;
use crate::state::handle::{Fleet, off_thread};
use crate::state::registry::Registry;

const TICK: Duration = Duration::from_millis(500);
const MAX_SILENCES: usize = 1_000;

pub async fn end_when_due(fleet: Fleet) {
    let mut clock = StepDetector::default();
    loop {
        let (now, step) = clock.read();
        if let Some(step) = step {
            tracing::warn!(
                "the clock was stepped by {step:#}; silences keep the time that they have left"
            );
            fleet
                .registry()
                .edit_ledger()
                .silences
                .iter_mut()
                .for_each(|silence| silence.shift(step));
        }
        fleet.registry().end_silences(|silence| silence.is_over(now));
        tokio::time::sleep(TICK).await;
    }
}

impl Fleet {
    pub fn silences(&self) -> Vec<Silence> {
        self.registry().ledger.silences.clone()
    }

    pub async fn silence(
        &self,
        node: Option<Pattern>,
        filter: CheckFilter,
        duration: Duration,
        reason: &str,
    ) -> Result<Silence> {
        let (since, until) = (now(), end_of(duration)?);
        let silence = Silence {
            id: keys::random_hex(4),
            node,
            filter,
            reason: required_reason(reason)?,
            since,
            until,
            drain: false,
        };
        self.check_target(&silence).await?;
        self.commit(|registry| {
            if registry.ledger.silences.iter().filter(|it| !it.drain).count() >= MAX_SILENCES {
                return Err(Error::Conflict(format!("there are already {MAX_SILENCES} silences")));
            }
            if let Some(node) = silence.node.as_ref().filter(|node| !node.is_glob()) {
                let summary = format!("silenced {} until {until:.0}: {reason}", silence.target());
                registry.record(Event::note(node.as_str(), &summary));
            }
            registry.edit_ledger().silences.push(silence.clone());
            Ok(silence)
        })
        .await
    }

    pub async fn end_silence(&self, id: &str) -> Result<()> {
        self.commit(|registry| {
            let silence = registry.ledger.silences.iter().find(|silence| silence.id == id);
            match silence.ok_or_else(|| Error::NotFound(format!("there is no silence {id:?}")))? {
                Silence { drain: true, node: Some(node), .. } => Err(Error::Conflict(format!(
                    "this silence is part of a drain; `nodewell nodes undrain {}` ends both",
                    node.as_str()
                ))),
                _ => {
                    registry.end_silences(|silence| silence.id == id);
                    Ok(())
                }
            }
        })
        .await
    }

    /// A silence with a typo in it would silence nothing, and nobody would be told.
    async fn check_target(&self, silence: &Silence) -> Result<()> {
        let filter = silence.filter.clone();
        if silence.node.is_none() && filter.picks_all() {
            return Err(Error::Invalid("name a node, a check or both".into()));
        }
        let (reports, is_known) = {
            let registry = self.registry();
            let nodes: Vec<_> =
                registry.nodes.iter().filter(|(name, _)| silence.is_for(name)).collect();
            if let Some(pattern) = silence.node.as_ref().filter(|_| nodes.is_empty()) {
                return Err(no_such_node(pattern.as_str()));
            }
            let reports: Vec<_> =
                nodes.iter().filter_map(|(_, node)| node.report.clone()).collect();
            // An outlier's check exists only while it warns, and planned work is silenced before
            // that.
            let is_known = super::fleet_checks().any(|id| filter.matches(id, "", ""))
                || nodes
                    .iter()
                    .flat_map(|(_, node)| node.fleet_checks())
                    .any(|it| filter.picks(it));
            (reports, is_known)
        };
        let is_reported = move || {
            reports.iter().any(|report| report.decode().checks.iter().any(|it| filter.picks(it)))
        };
        if is_known || off_thread(is_reported).await {
            return Ok(());
        }
        Err(Error::NotFound(format!("no check matches {}", silence.target())))
    }
}

impl Registry {
    /// Ends the chosen silences, with a reminder of each fault that they hid.
    pub(super) fn end_silences(&mut self, is_chosen: impl Fn(&Silence) -> bool) {
        let ended: Vec<_> =
            self.ledger.silences.extract_if(.., |silence| is_chosen(silence)).collect();
        if ended.is_empty() {
            return;
        }
        self.unsaved.ledger = true;
        let mut reminders = Vec::new();
        for (name, node) in self.nodes.iter().filter(|(_, node)| node.is_listed()) {
            let is_uncovered = |check: Option<&Check>| {
                let covers = |silence: &Silence| silence.covers(name, check);
                ended.iter().any(covers) && !self.ledger.silences.iter().any(covers)
            };
            let mut remind = |of: Option<&Check>, summary: &str, advice: &str| {
                let (check, grade) = of.map(|check| (clipped(&check.id), check.grade())).unzip();
                let event = Event::new(Some(name), EventKind::Reminder { check, grade }, summary);
                reminders.push(Event { advice: clipped(advice), ..event });
            };
            if node.presence.state == State::Lost && is_uncovered(None) {
                remind(None, "still lost", &lost_advice(name, node.awaits_approval()));
            }
            // This covers a lost node too, which comes back with the same grades and so with no
            // event.
            for check in node.problems().filter(|check| is_uncovered(Some(check))) {
                let (title, grade) = (check_title(&check.id, &check.subject), check.grade());
                remind(
                    Some(check),
                    &format!("{title} is still {grade}: {}", check.summary),
                    &check.advice,
                );
            }
        }
        reminders.into_iter().for_each(|reminder| self.record(reminder));
    }
}
