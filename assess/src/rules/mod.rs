//! One file for each kind of thing that is judged.

mod clock;
mod disk;
mod ecc;
mod fan;
mod filesystem;
mod gpu;
pub(crate) mod memory;
mod net;
mod pci;
mod pressure;
mod raid;
mod thermal;
mod workload;

use nodewell_proto::{DeviceClass, Facts, Grade, KnownDevice, Obstacle, Unlisted, Unread};

use crate::CheckId;
use crate::draft::Sheet;

/// What each id says on a host that has nothing for it to judge.
const ABSENT: [(CheckId, &str); 17] = [
    (CheckId::GpuDriver, "no GPU"),
    (CheckId::GpuRender, "no GPU"),
    (CheckId::GpuErrors, "no GPU that counts its errors"),
    (CheckId::DiskSmart, "no disk"),
    (CheckId::DiskSpace, "no local filesystem"),
    (CheckId::DiskFilesystem, "no local filesystem"),
    (CheckId::DiskRaid, "no md array"),
    (CheckId::ThermalSensor, "no temperature sensor"),
    (CheckId::ThermalThrottle, "the CPUs do not count throttling"),
    (CheckId::ThermalFan, "no fan sensor"),
    (CheckId::MemoryEcc, "no ECC memory that the kernel watches"),
    (CheckId::PciAer, "no PCI Express error counters"),
    (CheckId::PciLink, "no PCI Express link"),
    (CheckId::NetLink, "no network device"),
    (CheckId::WorkloadCpu, "no run"),
    (CheckId::WorkloadMemory, "no run"),
    (CheckId::WorkloadIo, "no run"),
];

pub(crate) fn grade(sheet: &mut Sheet) {
    let rules = [
        gpu::grade,
        disk::grade,
        filesystem::grade,
        raid::grade,
        thermal::grade,
        fan::grade,
        pressure::grade,
        memory::grade,
        ecc::grade,
        pci::grade,
        net::grade,
        clock::grade,
        workload::grade,
    ];
    for rule in rules {
        rule(sheet);
    }
    for unlisted in &sheet.facts.unlisted {
        for id in checks_of(unlisted.class()) {
            sheet.draft(*id, &unlisted.name, &unlisted.name).unknown(unlisted.unread.as_ref());
        }
    }
    for (id, summary) in ABSENT {
        if !sheet.checks.iter().any(|check| check.id == id.name()) {
            sheet.draft_for_host(id).skip(summary);
        }
    }
    // Two lists of one class can both be unreadable.
    sheet.checks.dedup_by(|a, b| a.key() == b.key());
}

/// The checks that stand for a list of devices that could not be read.
fn checks_of(class: DeviceClass) -> &'static [CheckId] {
    match class {
        DeviceClass::Gpu => &[CheckId::GpuDriver, CheckId::GpuRender],
        DeviceClass::Disk => &[CheckId::DiskSmart],
        DeviceClass::Filesystem => &[CheckId::DiskSpace, CheckId::DiskFilesystem],
        DeviceClass::Raid => &[CheckId::DiskRaid],
        DeviceClass::Sensor => &[CheckId::ThermalSensor],
        DeviceClass::MemoryController => &[CheckId::MemoryEcc],
        DeviceClass::Pci => &[CheckId::PciLink],
        DeviceClass::Net => &[CheckId::NetLink],
        DeviceClass::Workload => {
            &[CheckId::WorkloadCpu, CheckId::WorkloadMemory, CheckId::WorkloadIo]
        }
        DeviceClass::Unspecified => &[],
    }
}

/// Whether a check of this id can be missing because a list of that class could not be read.
pub(crate) fn unlisted_hides(class: DeviceClass, id: &str) -> bool {
    let also: &[CheckId] = match class {
        DeviceClass::Gpu => &[CheckId::GpuErrors],
        DeviceClass::Sensor => &[CheckId::ThermalFan],
        // A GPU with no DRM device is found on the bus.
        DeviceClass::Pci => &[CheckId::PciAer, CheckId::GpuDriver],
        _ => &[],
    };
    checks_of(class).iter().chain(also).any(|hidden| hidden.name() == id)
}

/// Whether a device could be there unseen, since its entry or its whole list could not be read.
pub(crate) fn may_be_unlisted(facts: &Facts, id: CheckId, subject: &str, identity: &str) -> bool {
    let hides = |it: &Unlisted| {
        unlisted_hides(it.class(), id.name()) && ["", subject, identity].contains(&&*it.name)
    };
    facts.unlisted.iter().any(hides)
}

/// Fails each device that was there in an earlier sample and is not among `present`.
fn grade_gone(sheet: &mut Sheet, id: CheckId, present: Vec<KnownDevice>, advice: &str) {
    let facts = sheet.facts;
    let may_be_unlisted =
        |device: &KnownDevice| may_be_unlisted(facts, id, &device.subject, &device.identity);
    for device in sheet.past.inventory.update(id, present, may_be_unlisted, sheet.now as i64) {
        // It is there still, but is no longer a kind that is missed.
        if sheet.checks.iter().any(|check| check.key() == (id.name(), &device.identity)) {
            continue;
        }
        let mut draft = sheet.draft(id, &device.subject, &device.identity);
        draft.note("model", &*device.model);
        // If it comes back and goes again, this grows past what was acknowledged.
        draft.note_some("gone_since_unix", device.gone_since_unix);
        let summary = format!("{} ({}) was there and is gone", device.model, device.identity);
        draft.fault(Grade::Fail, "gone_since_unix", summary.trim(), advice);
        draft.finish("");
    }
}

fn is_obstacle(why: Option<&Unread>, obstacle: Obstacle) -> bool {
    why.is_some_and(|why| why.obstacle() == obstacle)
}

/// The parts that are not empty, with commas between them.
fn listed<const N: usize>(parts: [String; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
