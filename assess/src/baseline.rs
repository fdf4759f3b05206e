//! Holds a host against an earlier report of itself.

use nodewell_proto::{Check, Facts, GaugeKind, Grade, Memory, Trail, TrailStep};

use crate::policy::Policy;
use crate::rules::may_be_unlisted;
use crate::{CheckId, MEMORY_VERSION, trails};

/// The checks that have one subject for each device.
const DEVICE_CHECKS: [CheckId; 6] = [
    CheckId::GpuDriver,
    CheckId::DiskSmart,
    CheckId::DiskRaid,
    CheckId::MemoryEcc,
    CheckId::PciLink,
    CheckId::NetLink,
];

pub struct Baseline {
    pub taken_at_unix: i64,
    pub boot_id: String,
    pub checks: Vec<Check>,
}

impl Baseline {
    /// Its counters, so that an assessor sees what has grown since as new.
    pub fn memory(&self) -> Memory {
        let mut memory =
            Memory { version: MEMORY_VERSION, boot_id: self.boot_id.clone(), ..Memory::default() };
        for check in &self.checks {
            for gauge in check.gauges.iter().filter(|gauge| is_counter(gauge.kind())) {
                let Some(value) = check.number(&gauge.key) else { continue };
                let trail = Trail {
                    steps: vec![TrailStep { at_unix: self.taken_at_unix, value: value as u64 }],
                    per_boot: gauge.kind() == GaugeKind::BootCounter,
                    zero_at_unix: None,
                };
                memory.trails.insert(trails::key(&check.id, &check.identity, &gauge.key), trail);
            }
        }
        memory
    }

    /// None if either boot id is not known.
    pub fn has_rebooted(&self, facts: &Facts) -> Option<bool> {
        let boot_id = &facts.host.as_ref()?.boot_id;
        (!boot_id.is_empty() && !self.boot_id.is_empty()).then(|| *boot_id != self.boot_id)
    }

    /// Adds a check for the reboot, and a failure for each device that has vanished.
    pub fn compare(&self, facts: &Facts, policy: &Policy, checks: &mut Vec<Check>) {
        for id in DEVICE_CHECKS {
            for earlier in self
                .checks
                .iter()
                .filter(|check| check.id == id.name() && is_a_fitted_device(check))
            {
                let is_hidden = may_be_unlisted(facts, id, &earlier.subject, &earlier.identity);
                if !is_hidden && !checks.iter().any(|check| check.key() == earlier.key()) {
                    checks.retain(|check| check.key() != (id.name(), ""));
                    checks.push(unless_ignored(vanished(earlier), id, policy));
                }
            }
        }
        let (grade, summary, advice) = match self.has_rebooted(facts) {
            Some(false) => (Grade::Pass, "no reboot since the baseline", ""),
            Some(true) => (
                Grade::Fail,
                "the host has rebooted since the baseline",
                "If nobody rebooted it, it crashed. Read `journalctl -b -1` and the BMC's event \
                 log.",
            ),
            None => (
                Grade::Unknown,
                "a reboot cannot be told without both boot ids",
                "Check that /proc/sys/kernel/random/boot_id can be read.",
            ),
        };
        let id = CheckId::ExpectBaseline;
        let check = Check {
            id: id.name().into(),
            grade: grade.into(),
            summary: summary.into(),
            advice: advice.into(),
            ..Check::default()
        };
        checks.push(unless_ignored(check, id, policy));
    }
}

pub(crate) fn is_counter(kind: GaugeKind) -> bool {
    matches!(kind, GaugeKind::Counter | GaugeKind::BootCounter)
}

fn is_a_fitted_device(check: &Check) -> bool {
    let is_excused = ["detachable", "gone_since_unix", "corrupted_bytes"]
        .iter()
        .any(|key| check.evidence.contains_key(*key));
    // A check with no evidence stood for something that could not be listed.
    !check.identity.is_empty() && !is_excused && !check.evidence.is_empty()
}

fn vanished(earlier: &Check) -> Check {
    let name = earlier.text("model").or(earlier.text("driver")).unwrap_or("it");
    Check {
        grade: Grade::Fail.into(),
        summary: format!("{name} ({}) is in the baseline, and is gone", earlier.identity),
        advice: "Look at the kernel log, then check its power, cable and seating.".into(),
        evidence: [("gone".to_owned(), true.into())].into(),
        gauges: Vec::new(),
        ..earlier.clone()
    }
}

fn unless_ignored(check: Check, id: CheckId, policy: &Policy) -> Check {
    match policy.ignoring(id, &check.subject, &check.identity) {
        Some(ignore) => Check {
            grade: Grade::Skip.into(),
            summary: ignore.summary(),
            advice: String::new(),
            ..check
        },
        None => check,
    }
}
