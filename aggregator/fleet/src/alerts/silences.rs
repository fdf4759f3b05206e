//! Starting and ending silences.

use std::time::Duration;

use nodewell_base::clock::StepDetector;
use nodewell_base::keys;
use nodewell_proto::Check;

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind, LOST_ADVICE, check_title};
use crate::model::input::{clipped, end_of, now, required_reason};
use crate::model::presence::State;
use crate::model::silence::{CheckFilter, Silence};
use crate::state::handle::{Fleet, off_thread};
use crate::state::registry::Registry;

const TICK: Duration = Duration::from_millis(500);
const MAX_SILENCES: usize = 1_000;
const OUTLIER_CHECKS: [&str; 5] =
    ["fleet.kernel", "fleet.driver", "fleet.firmware", "fleet.temperature", "fleet.wear"];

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
        node: Option<String>,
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
        };
        self.check_target(&silence).await?;
        self.commit(|registry| {
            if registry.ledger.silences.len() >= MAX_SILENCES {
                return Err(Error::Conflict(format!("there are already {MAX_SILENCES} silences")));
            }
            if let Some(node) = &silence.node {
                let summary = format!("silenced {} until {until:.0}: {reason}", silence.target());
                registry.record(Event::note(node, &summary));
            }
            registry.edit_ledger().silences.push(silence.clone());
            Ok(silence)
        })
        .await
    }

    pub async fn end_silence(&self, id: &str) -> Result<()> {
        self.commit(|registry| match registry.end_silences(|silence| silence.id == id) {
            0 => Err(Error::NotFound(format!("there is no silence {id:?}"))),
            _ => Ok(()),
        })
        .await
    }

    /// A silence with a typo in it would silence nothing, and nobody would be told.
    async fn check_target(&self, silence: &Silence) -> Result<()> {
        let filter = silence.filter.clone();
        let reports: Vec<_> = match &silence.node {
            Some(name) => self.registry().node(name)?.report.iter().cloned().collect(),
            None if filter.picks_all() => {
                return Err(Error::Invalid("name a node, a check or both".into()));
            }
            None => self.registry().nodes.values().filter_map(|node| node.report.clone()).collect(),
        };
        // An outlier's check exists only while it warns, and planned work is silenced before that.
        let is_known = OUTLIER_CHECKS.iter().any(|id| filter.matches(id, "", ""))
            || self.registry().nodes.iter().any(|(name, node)| {
                node.record.outliers.iter().any(|check| silence.covers(name, Some(check)))
            });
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
    /// Ends the chosen silences, with a reminder of each fault that they hid. Returns their number.
    fn end_silences(&mut self, is_chosen: impl Fn(&Silence) -> bool) -> usize {
        let ended: Vec<_> =
            self.ledger.silences.extract_if(.., |silence| is_chosen(silence)).collect();
        if ended.is_empty() {
            return 0;
        }
        self.unsaved.ledger = true;
        let mut reminders = Vec::new();
        for (name, node) in self.nodes.iter().filter(|(_, node)| node.is_listed()) {
            let is_uncovered = |check: Option<&Check>| {
                let covers = |silence: &Silence| silence.covers(name, check);
                ended.iter().any(covers) && !self.ledger.silences.iter().any(covers)
            };
            let mut remind = |summary: &str, advice: &str| {
                let event = Event::new(Some(name), EventKind::Reminder, summary);
                reminders.push(Event { advice: clipped(advice), ..event });
            };
            if node.presence.state == State::Lost && is_uncovered(None) {
                remind("still lost", LOST_ADVICE);
            }
            // Of a lost node too: it comes back with the same grades, and so with no event for them.
            for check in node.problems().filter(|check| is_uncovered(Some(check))) {
                let (title, grade) = (check_title(&check.id, &check.subject), check.grade());
                remind(&format!("{title} is still {grade}: {}", check.summary), &check.advice);
            }
        }
        reminders.into_iter().for_each(|reminder| self.record(reminder));
        ended.len()
    }
}
