//! The key numbers of each check, over time.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Check, Family};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::input::{self, clipped};
use super::silence::CheckFilter;

const BUCKET: Duration = Duration::from_mins(1);
const MAX_IN_A_BUCKET: usize = 2_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeriesName {
    pub check: String,
    pub identity: String,
    /// The latest one.
    pub subject: String,
    /// The key in the check's evidence.
    pub key: String,
}

#[derive(Serialize, Deserialize)]
pub struct Series {
    #[serde(flatten)]
    pub name: SeriesName,
    /// Oldest first.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub at: Timestamp,
    /// The length of the time that it sums up.
    pub seconds: u32,
    pub min: f32,
    pub mean: f32,
    pub max: f32,
}

pub struct SeriesQuery {
    pub check: CheckFilter,
    pub key: Option<String>,
    pub since: Timestamp,
}

/// The least, the greatest and the weighted mean of some numbers.
#[derive(Clone, Copy)]
pub struct Spread {
    pub min: f32,
    pub mean: f32,
    pub max: f32,
    pub weight: f32,
}

/// One minute of one node.
pub struct Bucket {
    pub at: Timestamp,
    pub spreads: Vec<(SeriesName, Spread)>,
}

/// The minute that is being filled. Series are known by a hash of their name, to save memory.
#[derive(Default)]
pub struct Accumulator {
    spreads: HashMap<u64, Spread>,
    due: Option<Instant>,
}

impl Spread {
    pub fn of(value: f32) -> Self {
        Self { min: value, mean: value, max: value, weight: 1.0 }
    }

    pub fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.mean += (other.mean - self.mean) * (other.weight / self.weight);
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
    }
}

impl Accumulator {
    /// Gives a bucket at the first sample, and then once a minute.
    pub fn add(&mut self, checks: &[Check], now: Instant) -> Option<Bucket> {
        for (check, key, value) in gauges(checks) {
            let (hash, spread) = (hash_of(check, key), Spread::of(value));
            if let Some(so_far) = self.spreads.get_mut(&hash) {
                so_far.merge(spread);
            } else if self.spreads.len() < MAX_IN_A_BUCKET {
                self.spreads.insert(hash, spread);
            }
        }
        if self.due.is_some_and(|due| now < due) {
            return None;
        }
        // A little early, or a sample that is due just then would often slip to the next bucket.
        self.due = Some(now + BUCKET - Duration::from_millis(500));
        let named = gauges(checks).filter_map(|(check, key, _)| {
            let [id, identity, subject, name] =
                [&check.id, &check.identity, &check.subject, key].map(clipped);
            let name = SeriesName { check: id, identity, subject, key: name };
            Some((name, self.spreads.remove(&hash_of(check, key))?))
        });
        let spreads: Vec<_> = named.collect();
        self.spreads.clear();
        Some(Bucket { at: input::now(), spreads })
    }
}

fn gauges(checks: &[Check]) -> impl Iterator<Item = (&Check, &str, f32)> {
    // Containers come and go by the thousand, and each would start series of its own.
    let checks = checks.iter().filter(|check| check.family() != Some(Family::Workload));
    checks.flat_map(|check| {
        check.gauges.iter().filter_map(move |gauge| {
            let value = check.number(&gauge.key)? as f32;
            value.is_finite().then_some((check, gauge.key.as_str(), value))
        })
    })
}

fn hash_of(check: &Check, key: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (check.key(), key).hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use nodewell_proto::Gauge;

    use super::*;

    #[test]
    fn a_minute_keeps_its_spike() {
        let sensor = |celsius: i32| Check {
            evidence: [("celsius".into(), celsius.into()), ("limit".into(), 95.into())].into(),
            gauges: vec![Gauge { key: "celsius".into(), ..Gauge::default() }],
            ..Check::default()
        };
        let (mut series, start) = (Accumulator::default(), Instant::now());
        let mut add = |celsius, seconds| {
            let bucket = series.add(&[sensor(celsius)], start + Duration::from_secs(seconds))?;
            let [(_, Spread { min, mean, max, .. })] = bucket.spreads[..] else { panic!() };
            Some([min, mean, max])
        };
        assert_eq!(add(10, 0), Some([10.0; 3]));
        assert_eq!([add(40, 20), add(90, 40)], [None; 2]);
        assert_eq!(add(50, 60), Some([40.0, 60.0, 90.0]));
    }
}
