//! What `max`, `crit` and `emergency` mean, which differs from driver to driver.
//!
//! A sensor warns where its device begins to slow itself, and fails where it would shut down.

use nodewell_proto::{DiskKind, Facts, Sensor, SensorKind};

use super::{SensorLimits, Settings};
use crate::settings::Limit;

/// A lower limit of a disk is a recommendation, or was never set.
const MIN_DISK_LIMIT: f64 = 55.0;

#[derive(Clone, Copy)]
pub(crate) struct Threshold {
    pub celsius: f64,
    /// The limit that it comes from, which may be a little higher.
    limit: f64,
    name: &'static str,
}

pub(crate) struct Thresholds {
    pub warn: Option<Threshold>,
    pub fail: Option<Threshold>,
}

/// Unset limits show as zero, absolute zero, 255 or tens of thousands.
pub(crate) fn plausible_limit(celsius: f64) -> Option<f64> {
    (40.0..=150.0).contains(&celsius).then_some(celsius)
}

impl Threshold {
    fn at(limit: Option<f64>, name: &'static str) -> Option<Self> {
        limit.map(|limit| Self { celsius: limit, limit, name })
    }

    fn lowered(self, margin: f64) -> Self {
        Self { celsius: self.celsius - margin, ..self }
    }

    pub fn words(self) -> String {
        format!("{} is {:.0} °C", self.name, self.limit)
    }
}

impl Thresholds {
    pub fn of(facts: &Facts, sensor: &Sensor, policy: &Settings) -> Self {
        let own = |limit: Option<f64>, name| Threshold::at(limit.and_then(plausible_limit), name);
        let max = own(sensor.max_celsius, "its maximum");
        let critical = own(sensor.critical_celsius, "its critical limit");
        let emergency = own(sensor.emergency_celsius, "its shutdown limit");
        let usual = Threshold::at(usual_limit(facts, sensor, policy), "the usual limit");
        let near_shutdown =
            |limit: Threshold| limit.lowered(policy.below_shutdown.0.unwrap_or(0.0));
        let before = |max: Option<Threshold>, end: Option<Threshold>| match end {
            Some(end) => {
                let near_end = policy.below_critical.0.map(|margin| end.lowered(margin));
                max.filter(|max| max.limit < end.limit).or(near_end)
            }
            None => max.or(usual),
        };
        let (warn, fail) = match &*sensor.chip {
            // These devices throttle at `crit`. Their `max` is a fan's target, a constant or a
            // default.
            "coretemp" | "k10temp" | "zenpower" | "spd5118" => (critical.or(usual), None),
            "jc42" => (max.or(critical).or(usual), None),
            // The firmware regulates to `crit`. On the oldest cards, which have only the edge's
            // sensor and no `emergency`, `crit` is where they shut down.
            "amdgpu" if emergency.is_some() || ["junction", "mem"].contains(&&*sensor.label) => {
                (critical.or(usual), emergency.map(near_shutdown))
            }
            "i915" | "xe" | "nvidia" => (critical.or(usual), emergency.map(near_shutdown)),
            "drivetemp" => {
                match [max, critical].map(|it| it.filter(|it| it.limit >= MIN_DISK_LIMIT)) {
                    [Some(max), Some(critical)] if max.limit >= critical.limit => (Some(max), None),
                    [max, critical] => (before(max, critical), critical),
                }
            }
            // The kernel powers off at a zone's critical trip, so the alarm must come before it.
            chip if chip == "acpitz" || sensor.identity.starts_with("zone/") => {
                (before(max, critical), critical.map(near_shutdown))
            }
            // Such a chip's limits are whatever its registers hold.
            _ if sensor.kind() == SensorKind::Board => (usual, None),
            _ => (before(max, critical.or(emergency)), critical.or(emergency.map(near_shutdown))),
        };
        Self { warn, fail }
    }

    pub fn overridden_by(self, set: Option<&SensorLimits>) -> Self {
        let Some(set) = set else { return self };
        let level = |set: Option<Limit>, own| {
            set.map_or(own, |limit| Threshold::at(limit.0, "the policy's limit"))
        };
        Self { warn: level(set.warn, self.warn), fail: level(set.fail, self.fail) }
    }
}

fn usual_limit(facts: &Facts, sensor: &Sensor, policy: &Settings) -> Option<f64> {
    let is_flash =
        || facts.disks.iter().any(|it| it.location == sensor.device && it.kind() == DiskKind::Ssd);
    let limit = match sensor.kind() {
        SensorKind::Cpu => policy.cpu_warn,
        SensorKind::Gpu => policy.gpu_warn,
        SensorKind::Nvme => policy.nvme_warn,
        SensorKind::Disk if is_flash() => policy.ssd_warn,
        SensorKind::Disk => policy.hdd_warn,
        SensorKind::Memory => policy.memory_warn,
        SensorKind::Board | SensorKind::Other => policy.other_warn,
    };
    limit.0
}
