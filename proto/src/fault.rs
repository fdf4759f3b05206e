//! Faults, and what an acknowledgement of one covers.

use crate::{Acknowledgement, Check, Fault, GaugeKind, Value};

impl Fault {
    /// The fault of `workload.memory` when the host, and not its own limit, killed a run's process.
    pub const HOST_OOM_KILLS: &str = "host_oom_kills";

    /// Whether this is the fault that was acknowledged, and has gone no further.
    pub fn is_within(&self, known: &Self) -> bool {
        let number = |fault: &Self| fault.value.as_ref().and_then(Value::as_number);
        let is_no_larger = match (number(self).zip(number(known)), self.kind()) {
            (None, _) => self.value == known.value,
            (Some((now, then)), GaugeKind::Reserve) => now >= then,
            (Some((now, then)), _) => now <= then,
        };
        // Release 0.1 named no parts, and a boot only for counters.
        let is_of_known_parts =
            known.parts.is_empty() || self.parts.iter().all(|part| known.parts.contains(part));
        let is_of_known_boot = self.boot_id == known.boot_id
            || (self.kind() != GaugeKind::BootCounter && known.boot_id.is_empty())
            || self.boot_id.is_empty();
        self.key == known.key
            && self.grade() <= known.grade()
            && (self.recurring || self.episode <= known.episode)
            && is_no_larger
            && is_of_known_parts
            && is_of_known_boot
    }
}

impl Acknowledgement {
    /// Accepts a check's faults as they stand.
    pub fn of(check: &Check) -> Self {
        Self {
            check_id: check.id.clone(),
            identity: check.identity.clone(),
            grade: check.grade,
            evidence: check.evidence.clone(),
            faults: check.faults.clone(),
        }
    }

    pub fn key(&self) -> (&str, &str) {
        (&self.check_id, &self.identity)
    }
}
