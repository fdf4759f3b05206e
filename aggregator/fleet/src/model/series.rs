//! The key numbers of each check, over time.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Check, Family, Snapshot};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::input::{self, clipped};
use super::part_observation::PartObservation;
use super::silence::CheckFilter;

const BUCKET: Duration = Duration::from_mins(1);
const MAX_IN_A_BUCKET: usize = 2_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct SeriesName {
    pub check: String,
    pub identity: String,
    /// The check's latest subject.
    pub subject: String,
    /// The key in the check's evidence.
    pub key: String,
    /// The serial of the part that is measured. A new part in the same place starts a new series.
    #[serde(default)]
    pub serial: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Series {
    #[serde(flatten)]
    pub name: SeriesName,
    /// Oldest first.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Point {
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub at: Timestamp,
    /// The length of the time that the point sums up.
    pub seconds: u32,
    pub min: f32,
    pub mean: f32,
    pub max: f32,
    pub last: f32,
}

pub struct SeriesQuery {
    pub check: CheckFilter,
    pub key: Option<String>,
    pub since: Timestamp,
}

/// The least, the greatest, the weighted mean and the last of some numbers.
#[derive(Clone, Copy)]
pub struct Spread {
    pub min: f32,
    pub mean: f32,
    pub max: f32,
    pub last: f32,
    pub weight: f32,
}

/// One minute of one node.
pub struct Bucket {
    pub at: Timestamp,
    pub spreads: Vec<(SeriesName, Spread)>,
}

/// The minute that is being filled. Series are known by a hash of their name, to save memory.
#[derive(Clone, Default)]
pub struct Accumulator {
    spreads: HashMap<u64, Spread>,
    /// The names of the series that the last sample lacks. That sample names the others.
    vanished: HashMap<u64, SeriesName>,
    due: Option<Instant>,
}

impl Spread {
    pub fn of(value: f32) -> Self {
        Self { min: value, mean: value, max: value, last: value, weight: 1.0 }
    }

    /// `other` is the later one.
    pub fn merge(&mut self, other: Self) {
        self.last = other.last;
        self.weight += other.weight;
        self.mean += (other.mean - self.mean) * (other.weight / self.weight);
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
    }
}

impl Accumulator {
    /// Gives a bucket at the first sample, and then once a minute. `earlier` gives the sample
    /// before.
    pub fn add(
        &mut self,
        checks: &[Check],
        parts: &[PartObservation],
        earlier: impl FnOnce() -> Snapshot,
        now: Instant,
    ) -> Option<Bucket> {
        let mut present = 0;
        for reading in readings(checks, parts) {
            let (hash, spread) = (reading.hash(), Spread::of(reading.value));
            if let Some(so_far) = self.spreads.get_mut(&hash) {
                so_far.merge(spread);
            } else if self.spreads.len() < MAX_IN_A_BUCKET {
                self.spreads.insert(hash, spread);
            } else {
                continue;
            }
            present += 1;
            if !self.vanished.is_empty() {
                self.vanished.remove(&hash);
            }
        }
        // The last readings of a drive that has died matter most, so its series keep their names.
        if present + self.vanished.len() < self.spreads.len() {
            let (earlier, kept) =
                (earlier(), readings(checks, parts).map(|it| it.hash()).collect::<HashSet<_>>());
            let earlier_parts = PartObservation::all(&earlier);
            let named = readings(&earlier.checks, &earlier_parts).map(|it| (it.hash(), it.name()));
            self.vanished.extend(
                named.filter(|(hash, _)| !kept.contains(hash) && self.spreads.contains_key(hash)),
            );
        }
        if self.due.is_some_and(|due| now < due) {
            return None;
        }
        // The bucket ends a little early, or a sample that is due just then would often slip to the
        // next.
        self.due = Some(now + BUCKET - Duration::from_millis(500));
        Some(self.flush(checks, parts))
    }

    pub fn is_empty(&self) -> bool {
        self.spreads.is_empty()
    }

    /// Ends the bucket. The checks and parts are those of the last sample.
    pub fn flush(&mut self, checks: &[Check], parts: &[PartObservation]) -> Bucket {
        let names = readings(checks, parts)
            .map(|it| (it.hash(), it.name()))
            .chain(std::mem::take(&mut self.vanished));
        let spreads =
            names.filter_map(|(hash, name)| Some((name, self.spreads.remove(&hash)?))).collect();
        self.spreads.clear();
        Bucket { at: input::now(), spreads }
    }
}

struct Reading<'a> {
    check: &'a Check,
    serial: &'a str,
    key: &'a str,
    value: f32,
}

fn readings<'a>(
    checks: &'a [Check],
    parts: &'a [PartObservation],
) -> impl Iterator<Item = Reading<'a>> {
    // Containers come and go by the thousand, and each would start series of its own.
    let checks = checks.iter().filter(|check| check.family() != Some(Family::Workload));
    checks.flat_map(|check| {
        let serial = parts.iter().find(|part| part.has(check)).map_or("", |part| part.serial);
        check.gauges.iter().filter_map(move |gauge| {
            let value = check.number(&gauge.key)? as f32;
            value.is_finite().then_some(Reading { check, serial, key: &gauge.key, value })
        })
    })
}

impl Reading<'_> {
    fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.check.key(), self.serial, self.key).hash(&mut hasher);
        hasher.finish()
    }

    fn name(&self) -> SeriesName {
        let Check { id, identity, subject, .. } = self.check;
        let [check, identity, subject, key, serial] =
            [id, identity, subject, self.key, self.serial].map(clipped);
        SeriesName { check, identity, subject, key, serial }
    }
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
            let bucket = series.add(
                &[sensor(celsius)],
                &[],
                Snapshot::default,
                start + Duration::from_secs(seconds),
            )?;
            let [(_, Spread { min, mean, max, last, .. })] = bucket.spreads[..] else { panic!() };
            Some([min, mean, max, last])
        };
        assert_eq!(add(10, 0), Some([10.0; 4]));
        assert_eq!([add(40, 20), add(90, 40)], [None; 2]);
        assert_eq!(add(50, 60), Some([40.0, 60.0, 90.0, 50.0]));
    }
}
