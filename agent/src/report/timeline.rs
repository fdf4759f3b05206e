//! What a watch saw over time. Its size does not depend on the length of the watch.

use std::collections::BTreeMap;

use nodewell_assess::burn_in::{Load, Loaded};
use nodewell_assess::summary::CounterGrowth;
use nodewell_proto::{Check, CheckId, Facts};

const STEPS: f64 = 240.0;
/// The counters of these checks also grow on a healthy host.
const NO_ERRORS: [&str; 4] = ["workload.", "memory.swap", "thermal.", "pressure."];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Plot {
    Temperature,
    Load,
    Throughput,
    Errors,
}

/// Maps each step to the second of the watch and the value.
pub(super) type Series = BTreeMap<u32, (f64, f64)>;

#[derive(Default)]
pub(super) struct Timeline {
    planned_seconds: f64,
    series: BTreeMap<(Plot, String), Series>,
}

impl Timeline {
    pub fn new(planned_seconds: f64) -> Self {
        Self { planned_seconds, ..Self::default() }
    }

    pub fn of(&self, plot: Plot) -> impl Iterator<Item = (&str, &Series)> {
        self.series
            .iter()
            .filter(move |(key, _)| key.0 == plot)
            .map(|(key, series)| (&*key.1, series))
    }

    pub fn add_temperatures(&mut self, second: f64, facts: &Facts, checks: &[Check]) {
        for check in checks.iter().filter(|check| !check.gauges.is_empty()) {
            let Some(celsius) = check.number("temperature_celsius") else { continue };
            // A chip's sensors give one line, which follows the hottest.
            let sensor = facts
                .sensors
                .iter()
                .find(|it| check.is(CheckId::ThermalSensor) && it.identity == check.identity);
            let name = match sensor {
                Some(sensor) if sensor.device.starts_with(&sensor.chip) => sensor.device.clone(),
                Some(sensor) if sensor.name.contains('@') => {
                    format!("{} at {}", sensor.chip, sensor.device)
                }
                _ => check.subject.split('/').next().unwrap_or_default().to_owned(),
            };
            self.add(Plot::Temperature, name, second, celsius);
        }
    }

    pub fn add_loads(&mut self, second: f64, loads: &[Load]) {
        for load in loads {
            let (plot, value) = match load.part {
                Loaded::Disk => (Plot::Throughput, load.megabytes_per_second),
                Loaded::Cpu | Loaded::Gpu => (Plot::Load, load.busy_percent),
            };
            if let Some(value) = value {
                self.add(plot, load.subject.clone(), second, value);
            }
        }
    }

    /// Counters that have not grown share one line.
    pub fn add_errors(&mut self, second: f64, growth: &[CounterGrowth]) {
        let is_error = |it: &&CounterGrowth| {
            it.key != "percentage_used" && !NO_ERRORS.iter().any(|id| it.id.starts_with(id))
        };
        for counter in growth.iter().filter(is_error) {
            let grown = counter.growth.as_number().unwrap_or(0.0);
            let name = match grown > 0.0 {
                true => format!("{} {} {}", counter.id, counter.subject, counter.key),
                false => "counters that did not grow".to_owned(),
            };
            self.add(Plot::Errors, name, second, grown);
        }
    }

    /// Within a step the worst value stays, which for a load is the lowest.
    fn add(&mut self, plot: Plot, name: String, second: f64, value: f64) {
        let step = (STEPS * second / self.planned_seconds).min(STEPS) as u32;
        let point =
            self.series.entry((plot, name)).or_default().entry(step).or_insert((second, value));
        point.1 = match plot {
            Plot::Load | Plot::Throughput => point.1.min(value),
            Plot::Temperature | Plot::Errors => point.1.max(value),
        };
    }
}
