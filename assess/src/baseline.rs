//! expect.baseline: compares a host with an earlier report of itself.

use nodewell_proto::{
    Attachment, Check, CheckId, Facts, GaugeKind, Grade, History, HistoryStep, KnownDevice, Memory,
};

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::history;

pub(crate) const BASELINE: Descriptor = Descriptor {
    title: "No reboot since the baseline",
    reads: "The report given to `--baseline`, and the kernel's boot id.",
    judges: "Fails when the host has rebooted since the baseline. A device that has vanished \
        since fails its own check.",
    section: None,
    subjects: Subjects::Host,
};

#[derive(Clone)]
pub struct Baseline {
    pub taken_at_unix: i64,
    pub boot_id: String,
    pub checks: Vec<Check>,
}

impl Baseline {
    /// The baseline's counters and devices, so that an assessor sees what has grown or gone since.
    pub(crate) fn memory(&self) -> Memory {
        let mut memory = Memory { boot_id: self.boot_id.clone(), ..Memory::default() };
        for check in &self.checks {
            for gauge in check.gauges.iter().filter(|gauge| is_counter(gauge.kind())) {
                let Some(value) = check.number(&gauge.key) else { continue };
                let steps = vec![HistoryStep { at_unix: self.taken_at_unix, value: value as u64 }];
                let per_boot = gauge.kind() == GaugeKind::BootCounter;
                let key = history::key(&check.id, &check.identity, &gauge.key);
                memory.histories.insert(key, History { steps, per_boot, zero_at_unix: None });
            }
            memory.devices.extend(known(check));
        }
        memory
    }

    /// None if either boot id is not known.
    pub fn has_rebooted(&self, facts: &Facts) -> Option<bool> {
        let boot_id = &facts.host.as_ref()?.boot_id;
        (!boot_id.is_empty() && !self.boot_id.is_empty()).then(|| *boot_id != self.boot_id)
    }
}

/// The device gets no `place`, since another device must not replace the one that was tested.
fn known(check: &Check) -> Option<KnownDevice> {
    let device = check.device.as_ref()?;
    matches!(device.attachment(), Attachment::Fitted | Attachment::Assembled).then(|| KnownDevice {
        check_id: check.id.clone(),
        identity: check.identity.clone(),
        subject: check.subject.clone(),
        model: device.model.clone(),
        ..KnownDevice::default()
    })
}

pub(crate) fn is_counter(kind: GaugeKind) -> bool {
    matches!(kind, GaugeKind::Counter | GaugeKind::BootCounter)
}

pub(crate) fn grade(context: &mut Context, baseline: &Baseline) {
    let has_rebooted = baseline.has_rebooted(context.facts);
    let mut check = context.host_check(CheckId::ExpectBaseline);
    check.may_lapse();
    let Some(has_rebooted) = has_rebooted else {
        check.doubt(
            "a reboot cannot be told without both boot ids",
            "Check that /proc/sys/kernel/random/boot_id can be read.",
        );
        return check.unknown(None);
    };
    check.measure("rebooted", has_rebooted);
    if has_rebooted {
        let advice = "If nobody rebooted it, it crashed. Read `journalctl -b -1` and the BMC's \
            event log.";
        check.fault(Grade::Fail, "rebooted", "the host has rebooted since the baseline", advice);
    }
    check.finish("no reboot since the baseline");
}
