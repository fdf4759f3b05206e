//! Compares the online nodes from time to time, and keeps each one's `fleet.*` checks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use nodewell_assess::outliers::{self, Profile};
use nodewell_proto::Check;
use tokio::time::{Instant, sleep};

use crate::model::event::Event;
use crate::model::presence::State;
use crate::model::report::Report;
use crate::state::handle::{Fleet, off_thread};
use crate::state::registry::Registry;

const MIN_PERIOD: Duration = Duration::from_secs(2);
/// A larger fleet is compared less often, so that the cost stays level.
const PERIOD_FOR_A_NODE: Duration = Duration::from_millis(20);

/// Since when each finding has differed from what is shown, by node, check and identity.
type PendingChanges = HashMap<[String; 3], Instant>;

pub async fn watch(fleet: Fleet) {
    let (mut profiles, mut pending) = (HashMap::new(), PendingChanges::new());
    let mut period = MIN_PERIOD;
    loop {
        sleep(period).await;
        let reports = fleet.registry().reports_to_compare();
        let elapsed = period;
        period = MIN_PERIOD.max(PERIOD_FOR_A_NODE * reports.len() as u32);
        let mut findings;
        (profiles, findings) = off_thread(move || compare(reports, profiles, elapsed)).await;

        let mut registry = fleet.registry();
        if !registry.settings.outliers {
            findings = registry.nodes.keys().map(|name| (name.clone(), Vec::new())).collect();
        }
        let earlier = std::mem::take(&mut pending);
        for (name, found) in findings {
            registry.settle_outliers(&name, found, &earlier, &mut pending);
        }
    }
}

/// A node, its snapshot, and the workflow and the seconds of its proof.
type NodeInput = (String, Arc<Report>, Option<(String, f64)>);
type Findings = Vec<(String, Vec<Check>)>;

fn compare(
    reports: Vec<NodeInput>,
    mut earlier: HashMap<String, Profile>,
    elapsed: Duration,
) -> (HashMap<String, Profile>, Findings) {
    let profile = |(name, report, proof): NodeInput| {
        let facts = report.decode().facts.unwrap_or_default();
        let mut profile = Profile::new(&facts, earlier.remove(&name).as_ref(), elapsed);
        profile.proof = proof;
        (name, profile)
    };
    let (names, profiles): (Vec<_>, Vec<_>) = reports.into_iter().map(profile).unzip();
    let findings = names.iter().cloned().zip(outliers::find(&profiles)).collect();
    (names.into_iter().zip(profiles).collect(), findings)
}

impl Registry {
    fn reports_to_compare(&self) -> Vec<NodeInput> {
        let nodes = self.nodes.iter().filter(|(_, node)| {
            self.settings.outliers && node.is_listed() && node.presence.state == State::Online
        });
        nodes
            .filter_map(|(name, node)| {
                Some((name.clone(), node.report.clone()?, node.record.proof.time.clone()))
            })
            .collect()
    }

    /// Shows a finding, or drops one, once the change has lasted.
    fn settle_outliers(
        &mut self,
        name: &str,
        found: Vec<Check>,
        earlier: &PendingChanges,
        pending: &mut PendingChanges,
    ) {
        let Some(node) = self.nodes.get_mut(name) else { return };
        let (settings, now) = (&self.settings, Instant::now());
        let mut has_lasted = |check: &Check| {
            let key = [name, &check.id, &check.identity].map(str::to_owned);
            let since = earlier.get(&key).copied().unwrap_or(now);
            let is_settled = !settings.outliers || now - since >= settings.outlier_delay;
            // A settled change must not count towards the change back.
            if !is_settled {
                pending.insert(key, since);
            }
            is_settled
        };
        let is_acknowledged = |check: &Check| {
            node.record.acknowledged.iter().any(|known| outliers::is_within(check, &known.fault))
        };

        let (mut shown, mut events) = (Vec::new(), Vec::new());
        for old in &node.record.outliers {
            match found.iter().find(|new| new.key() == old.key()) {
                Some(new) if is_acknowledged(new) => {
                    events.push(Event::gone(name, old, "acknowledged"))
                }
                Some(new) => shown.push(new.clone()),
                None if has_lasted(old) => {
                    events.push(Event::gone(name, old, "no longer stands out"))
                }
                None => shown.push(old.clone()),
            }
        }
        for new in found {
            let is_shown = node.record.outliers.iter().any(|old| old.key() == new.key());
            if !is_shown && !is_acknowledged(&new) && has_lasted(&new) {
                events.push(Event::grade(name, &new, None));
                shown.push(new);
            }
        }
        node.record.outliers = shown;
        for event in events {
            self.unsaved.records.insert(name.to_owned());
            self.record(event);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;
    use crate::store::Loaded;

    #[test]
    fn a_finding_that_was_just_shown_waits_again_before_it_goes() {
        let delay = Duration::from_secs(30);
        let settings = Settings { outlier_delay: delay, ..Settings::default() };
        let mut registry = Registry::restore(Loaded::default(), settings);
        registry.add_node("odd");

        let finding = Check { id: "fleet.temperature".into(), ..Check::default() };
        let key = ["odd", "fleet.temperature", ""].map(str::to_owned);
        let mut pending = PendingChanges::from([(key, Instant::now() - delay)]);
        for found in [vec![finding], Vec::new()] {
            let earlier = std::mem::take(&mut pending);
            registry.settle_outliers("odd", found, &earlier, &mut pending);
            assert_eq!(registry.nodes["odd"].record.outliers.len(), 1);
        }
    }
}
