//! Reads the checks of release 0.1, which kept their faults in their evidence and named no device.

use std::collections::BTreeMap;

use prost::{DecodeError, Message};

use crate::{
    Acknowledgement, Attachment, Check, CheckId, Device, DeviceClass, Family, Fault, GaugeKind,
    Grade, Remedy, Snapshot, Value,
};

/// This key of the evidence lists the keys that are at fault, with a space between them.
const FAULTS_KEY: &str = "faults";

impl Snapshot {
    /// Decodes what an agent of any release sent.
    pub fn read(encoded: &[u8]) -> Result<Self, DecodeError> {
        let mut snapshot = Self::decode(encoded)?;
        snapshot.upgrade();
        Ok(snapshot)
    }

    /// Fills in the faults and devices that an agent of release 0.1 does not send.
    fn upgrade(&mut self) {
        self.checks.iter_mut().for_each(Check::upgrade);
        let present = self.facts.iter().flat_map(|facts| &facts.gpus).map(|gpu| &gpu.identity);
        let graded = self.checks.iter().filter(|check| check.family() == Some(Family::Gpu));
        let mut gpus: Vec<_> = present.chain(graded.map(|it| &it.identity)).cloned().collect();
        gpus.retain(|gpu| !gpu.is_empty());
        gpus.sort();
        gpus.dedup();
        // The identity of a GPU's sensors, fans and link holds the GPU's own.
        for check in
            self.checks.iter_mut().filter(|it| it.device.is_none() && it.grade().is_alarm())
        {
            check.device =
                gpus.iter().find(|gpu| check.identity.contains(*gpu)).map(|gpu| Device {
                    class: DeviceClass::Gpu.into(),
                    identity: gpu.clone(),
                    ..Device::default()
                });
        }
    }
}

impl Check {
    /// Moves the faults of a check of release 0.1 out of its evidence.
    pub fn upgrade(&mut self) {
        let Some(keys) = self.evidence.remove(FAULTS_KEY) else { return };
        let is_alarm = self.grade().is_alarm();
        let keys = keys.as_text().unwrap_or_default().split(' ');
        // A check with faults that does not alarm is acknowledged, or switched off.
        for key in keys.filter(|_| self.grade != i32::from(Grade::Skip)) {
            let gauge = self.gauges.iter().find(|gauge| gauge.key == key);
            let kind = gauge.map_or(GaugeKind::Level, |gauge| gauge.kind());
            let mut fault = Fault {
                kind: kind.into(),
                latched: kind == GaugeKind::BootCounter && self.grade() == Grade::Fail,
                acknowledged: !is_alarm,
                summary: key.replace('_', " "),
                advice: self.advice.clone(),
                ..fault_in(&self.evidence, key, self.grade().max(Grade::Warn))
            };
            // The summary and the advice were not kept for each fault.
            if self.faults.is_empty() {
                fault.summary.clone_from(&self.summary);
                if self.evidence.contains_key("replace") {
                    fault.set_remedy(Remedy::Replace);
                }
            }
            self.faults.push(fault);
        }
    }

    /// The device that a check of release 0.1 stood for, if a baseline would miss it.
    pub fn fitted_device_of_release_0_1(&self) -> Option<Device> {
        let class = match self.id.parse().ok()? {
            CheckId::GpuDriver => DeviceClass::Gpu,
            CheckId::DiskSmart => DeviceClass::Disk,
            CheckId::DiskRaid => DeviceClass::Raid,
            CheckId::MemoryEcc => DeviceClass::MemoryController,
            CheckId::PciLink => DeviceClass::Pci,
            CheckId::NetLink => DeviceClass::Net,
            _ => return None,
        };
        let is_excused = ["detachable", "gone_since_unix", "gone", "corrupted_bytes"]
            .iter()
            .any(|key| self.evidence.contains_key(*key));
        // A check with no evidence stood for something that could not be listed.
        (!self.identity.is_empty() && !is_excused && !self.evidence.is_empty()).then(|| Device {
            class: class.into(),
            identity: self.identity.clone(),
            attachment: Attachment::Fitted.into(),
            model: self.text("model").or(self.text("driver")).unwrap_or_default().to_owned(),
            place: String::new(),
        })
    }
}

impl Acknowledgement {
    /// Fills in the faults of an acknowledgement that release 0.1 stored.
    pub fn upgrade(&mut self) {
        if !self.faults.is_empty() {
            return;
        }
        let keys: Vec<&str> = match self.evidence.get(FAULTS_KEY).and_then(Value::as_text) {
            Some(keys) => keys.split(' ').collect(),
            None => self.evidence.keys().map(String::as_str).collect(),
        };
        let fault = |key| fault_in(&self.evidence, key, self.grade());
        self.faults = keys.into_iter().map(fault).collect();
    }
}

fn fault_in(evidence: &BTreeMap<String, Value>, key: &str, grade: Grade) -> Fault {
    Fault {
        key: key.to_owned(),
        grade: grade.into(),
        value: evidence.get(key).cloned(),
        boot_id: evidence.get("boot_id").and_then(Value::as_text).unwrap_or_default().to_owned(),
        ..Fault::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_agents_checks_get_their_faults_and_their_gpu() {
        let checks = json!([
            {"id": "gpu.driver", "identity": "0000:03:00.0", "grade": "pass"},
            {"id": "thermal.fan", "identity": "amdgpu@0000:03:00.0/fan1", "grade": "fail",
             "evidence": {"faults": "stopped", "stopped": true}},
            {"id": "disk.smart", "identity": "S1", "grade": "warn",
             "evidence": {"faults": "percentage_used", "percentage_used": 95, "replace": true}},
            {"id": "net.link", "identity": "0000:04:00.0", "grade": "pass",
             "evidence": {"faults": "down", "down": true}},
        ]);
        let mut snapshot =
            Snapshot { checks: serde_json::from_value(checks).unwrap(), ..Snapshot::default() };
        snapshot.upgrade();
        let [_, fan, disk, link] = &snapshot.checks[..] else { panic!() };
        assert!(fan.is_of(DeviceClass::Gpu) && !disk.is_of(DeviceClass::Gpu));
        assert!(disk.advises_replacement() && !fan.advises_replacement());
        assert_eq!(disk.fault("percentage_used").unwrap().value, Some(95.into()));
        assert!(link.fault("down").unwrap().acknowledged);
    }

    #[test]
    fn an_old_acknowledgement_covers_its_fault_until_that_grows() {
        let stored = json!({"check_id": "disk.smart", "identity": "S1", "grade": "warn",
            "evidence": {"faults": "media_errors", "media_errors": 2}});
        let mut known: Acknowledgement = serde_json::from_value(stored).unwrap();
        known.upgrade();
        let is_covered = |errors: u32| {
            let fault = Fault { value: Some(errors.into()), ..known.faults[0].clone() };
            fault.is_within(&known.faults[0])
        };
        assert_eq!([2, 3].map(is_covered), [true, false]);
    }
}
