//! Sums up many samples: the worst of each check, the peaks, and every counter's growth.

use std::collections::BTreeMap;

use nodewell_proto::{Check, Facts, GaugeKind, Value, Verdict};
use serde::Serialize;

use crate::baseline::{Baseline, is_counter};

/// A check's id and identity, and a key of its evidence.
type Key = (String, String, String);

#[derive(Default)]
pub struct Summary {
    /// The baseline, until its counters are loaded with the first sample.
    baseline: Option<Baseline>,
    worst: Vec<Check>,
    latest: Vec<Check>,
    measures: BTreeMap<Key, Measure>,
}

struct Measure {
    subject: String,
    kind: GaugeKind,
    first: f64,
    last: f64,
    /// For a level its worst value, and for a counter the sum of its steps forward.
    outcome: f64,
}

#[derive(Debug, Serialize)]
pub struct Peak {
    pub id: String,
    pub subject: String,
    pub key: String,
    pub value: Value,
    /// The peak is the lowest value and not the highest, as for available memory.
    pub lowest: bool,
}

#[derive(Debug, Serialize)]
pub struct CounterGrowth {
    pub id: String,
    pub subject: String,
    pub key: String,
    pub from: Value,
    pub to: Value,
    pub growth: Value,
}

impl Summary {
    pub fn since(baseline: Option<Baseline>) -> Self {
        Self { baseline, ..Self::default() }
    }

    /// Counters are measured from the baseline. After a reboot, the kernel's counters start from
    /// zero.
    fn start_from(&mut self, baseline: &Baseline, has_rebooted: bool) {
        self.measure(&baseline.checks);
        self.measures.retain(|_, measure| is_counter(measure.kind));
        for measure in self.measures.values_mut() {
            if has_rebooted && measure.kind == GaugeKind::BootCounter {
                (measure.first, measure.last) = (0.0, 0.0);
            }
        }
    }

    pub fn add(&mut self, facts: &Facts, checks: Vec<Check>) {
        if let Some(baseline) = self.baseline.take() {
            self.start_from(&baseline, baseline.has_rebooted(facts) == Some(true));
        }
        self.measure(&checks);
        for check in checks.iter().filter(|check| check.grade().is_alarm()) {
            match self.worst.iter_mut().find(|worst| worst.key() == check.key()) {
                Some(worst) if worst.grade() <= check.grade() => *worst = check.clone(),
                Some(_) => {}
                None => self.worst.push(check.clone()),
            }
        }
        self.latest = checks;
    }

    pub fn latest(&self) -> &[Check] {
        &self.latest
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.latest.iter().chain(&self.worst))
    }

    /// The latest checks. A check that was worse earlier is given as it was then.
    pub fn checks(&self) -> Vec<Check> {
        let mut checks = self.latest.clone();
        for worst in &self.worst {
            let earlier = Check {
                summary: format!("{} (earlier in the watch)", worst.summary),
                ..worst.clone()
            };
            match checks.iter_mut().find(|check| check.key() == worst.key()) {
                Some(check) if check.grade() < worst.grade() => *check = earlier,
                Some(_) => {}
                None => checks.push(earlier),
            }
        }
        checks
    }

    pub fn peaks(&self) -> Vec<Peak> {
        let peak = |((id, _, key), measure): (&Key, &Measure)| Peak {
            id: id.clone(),
            subject: measure.subject.clone(),
            key: key.clone(),
            value: measure.outcome.into(),
            lowest: measure.kind == GaugeKind::Reserve,
        };
        self.measures.iter().filter(|(_, measure)| !is_counter(measure.kind)).map(peak).collect()
    }

    pub fn growth(&self) -> Vec<CounterGrowth> {
        let growth = |((id, _, key), measure): (&Key, &Measure)| CounterGrowth {
            id: id.clone(),
            subject: measure.subject.clone(),
            key: key.clone(),
            from: measure.first.into(),
            to: measure.last.into(),
            growth: measure.outcome.into(),
        };
        self.measures.iter().filter(|(_, measure)| is_counter(measure.kind)).map(growth).collect()
    }

    fn measure(&mut self, checks: &[Check]) {
        for check in checks {
            for gauge in &check.gauges {
                let Some(value) = check.number(&gauge.key) else { continue };
                let kind = gauge.kind();
                let outcome = if is_counter(kind) { 0.0 } else { value };
                let first =
                    Measure { subject: String::new(), kind, first: value, last: value, outcome };
                let measure = self
                    .measures
                    .entry((check.id.clone(), check.identity.clone(), gauge.key.clone()))
                    .or_insert(first);
                measure.outcome = match kind {
                    GaugeKind::Level => measure.outcome.max(value),
                    GaugeKind::Reserve => measure.outcome.min(value),
                    GaugeKind::Counter | GaugeKind::BootCounter => {
                        measure.outcome + (value - measure.last).max(0.0)
                    }
                };
                measure.last = value;
                measure.subject.clone_from(&check.subject);
            }
        }
    }
}
