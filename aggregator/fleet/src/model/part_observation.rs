//! The parts that one snapshot shows.

use std::hash::{Hash, Hasher};

use nodewell_assess::parts::is_for_work;
use nodewell_proto::{Check, CheckId, DeviceClass, DiskProtocol, Facts, Fault, Snapshot, Value};

use super::input::clipped;
use super::part::{Description, PartKind};

const MAX_PARTS: usize = 1_024;
/// The description has these keys already, or they describe the agent and not the part.
const NOT_READINGS: [&str; 8] =
    ["model", "serial", "firmware", "size_bytes", "slot", "replace", "age_seconds", "stale"];

/// One part in one snapshot. `serial` is empty where the node does not show one.
pub struct PartObservation<'a> {
    pub kind: PartKind,
    pub serial: &'a str,
    pub identity: &'a str,
    /// The part's health was measured in this sample.
    pub is_read: bool,
    pub name: &'a str,
    model: &'a str,
    firmware: &'a str,
    size_bytes: Option<u64>,
    slot: &'a str,
    board_serial: &'a str,
    checks: Vec<&'a Check>,
}

impl PartKind {
    pub(super) fn class(self) -> DeviceClass {
        match self {
            Self::Drive => DeviceClass::Disk,
            Self::Gpu => DeviceClass::Gpu,
            Self::Nic => DeviceClass::Net,
        }
    }
}

impl<'a> PartObservation<'a> {
    pub fn all(snapshot: &'a Snapshot) -> Vec<Self> {
        let Some(facts) = &snapshot.facts else { return Vec::new() };
        let mut all: Vec<_> =
            drives(facts).chain(gpus(facts)).chain(nics(facts)).take(MAX_PARTS).collect();
        for check in &snapshot.checks {
            if let Some(part) = all.iter_mut().find(|part| part.has(check)) {
                part.checks.push(check);
            }
        }
        all
    }

    fn new(
        kind: PartKind,
        serial: &'a str,
        identity: &'a str,
        name: &'a str,
        model: &'a str,
    ) -> Self {
        // Drivers show zeros or question marks where they have none.
        let is_known = !serial.contains('?') && serial.contains(|c| !"0x: ".contains(c));
        let serial = if is_known { serial.trim() } else { "" };
        let (firmware, size_bytes, slot, board_serial, checks) = Default::default();
        Self {
            kind,
            serial,
            identity,
            is_read: true,
            name,
            model,
            firmware,
            size_bytes,
            slot,
            board_serial,
            checks,
        }
    }

    /// Whether the check is about this part, or about a sensor or a link of it.
    pub fn has(&self, check: &Check) -> bool {
        match &check.device {
            Some(device) => device.class() == self.kind.class() && device.identity == self.identity,
            None => !self.identity.is_empty() && check.identity == self.identity,
        }
    }

    pub fn description(&self) -> Description {
        Description {
            kind: self.kind,
            serial: clipped(self.serial),
            board_serial: clipped(self.board_serial),
            model: clipped(self.model),
            firmware: clipped(self.firmware),
            size_bytes: self.size_bytes,
            name: clipped(self.name),
            slot: clipped(self.slot),
        }
    }

    /// The part's faults, each with the id of its check.
    pub fn faults(&self) -> impl Iterator<Item = (&'a str, &'a Fault)> {
        self.checks.iter().flat_map(|check| check.faults.iter().map(|fault| (&*check.id, fault)))
    }

    /// The evidence of the part's own checks. Its sensors are left out, since their keys would
    /// collide.
    pub fn readings(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let own = self.checks.iter().filter(|check| {
            check.identity == self.identity
                && (self.kind != PartKind::Drive || check.is(CheckId::DiskSmart))
        });
        own.flat_map(|check| &check.evidence).filter(|(key, _)| !NOT_READINGS.contains(&&***key))
    }
}

/// The hash leaves out the readings, which change with each sample.
impl Hash for PartObservation<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.serial, self.identity, self.name, self.firmware, self.is_read).hash(state);
        self.faults().for_each(|(check, fault)| (check, &fault.key, fault.grade).hash(state));
    }
}

fn drives(facts: &Facts) -> impl Iterator<Item = PartObservation<'_>> {
    // The others are volumes and sticks.
    facts.disks.iter().filter(|disk| disk.protocol() != DiskProtocol::None).map(|disk| {
        PartObservation {
            is_read: disk.smart.is_some(),
            firmware: &disk.firmware,
            size_bytes: disk.size_bytes,
            slot: &disk.slot,
            ..PartObservation::new(
                PartKind::Drive,
                &disk.serial,
                &disk.identity,
                &disk.name,
                &disk.model,
            )
        }
    })
}

fn gpus(facts: &Facts) -> impl Iterator<Item = PartObservation<'_>> {
    facts.gpus.iter().filter(|gpu| is_for_work(gpu.role())).map(|gpu| {
        let dumped = facts.nvml.as_ref().and_then(|nvml| nvml.gpu(&gpu.pci_address));
        PartObservation {
            is_read: !gpu.unresponsive,
            firmware: &gpu.firmware,
            size_bytes: gpu.vram_total_bytes,
            slot: &gpu.pci_address,
            board_serial: dumped.map_or("", |it| &it.serial),
            ..PartObservation::new(PartKind::Gpu, &gpu.serial, &gpu.identity, &gpu.name, &gpu.model)
        }
    })
}

fn nics(facts: &Facts) -> impl Iterator<Item = PartObservation<'_>> {
    let is_guest = facts.cpu.as_ref().is_some_and(|cpu| cpu.hypervisor);
    facts.net_links.iter().filter(move |link| !is_guest && !link.detachable).map(|link| {
        PartObservation {
            is_read: link.carrier.is_some(),
            slot: &link.identity,
            ..PartObservation::new(
                PartKind::Nic,
                &link.permanent_address,
                &link.identity,
                &link.name,
                &link.driver,
            )
        }
    })
}
