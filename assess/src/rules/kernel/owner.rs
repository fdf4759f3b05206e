//! Finds the check that stands for a device, from the name that the kernel's log has for it.

use nodewell_proto::KernelEventKind::*;
use nodewell_proto::{CheckId, Disk, Facts, KernelEvents, PciErrors};

use crate::rules::is_a_pods;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner<'f> {
    Check(CheckId, &'f str),
    /// The device's own counters tell the same, or it is no part of the node.
    Nobody,
    /// No check stands for the device.
    Host,
}

pub(super) fn of<'f>(facts: &'f Facts, events: &KernelEvents) -> Owner<'f> {
    let (name, kind) = (&events.device, events.kind());
    let check = |id, identity: Option<&'f String>| identity.map(|it| Owner::Check(id, it));
    let gpu = || facts.gpus.iter().find(|gpu| gpu.pci_address == *name).map(|gpu| &gpu.identity);
    let link = || {
        let is_named = |own: &String| own == name || own.split('/').next() == Some(name);
        facts.net_links.iter().find(|it| is_named(&it.name) || is_named(&it.identity))
    };
    let disk = || facts.disks.iter().find(|disk| is_disk(disk, name));
    let aer = || facts.pci_errors.iter().find(|it| it.address == *name);
    let counted =
        |count: fn(&PciErrors) -> u64| aer().filter(|it| count(it) > 0).map(|_| Owner::Nobody);
    let owner = match kind {
        Undervoltage => {
            let monitor = facts.power_monitors.iter().find(|it| it.chip == "rpi_volt");
            check(CheckId::PowerSupply, monitor.map(|it| &it.identity))
        }
        _ if name.is_empty() => None,
        // A fitted disk is the node's, whoever has mounted it.
        DiskError | DiskCommand | DiskReset | DiskDegraded | DiskDead
            if disk().is_some_and(|it| !it.detachable) =>
        {
            check(CheckId::DiskSmart, disk().map(|disk| &disk.identity))
        }
        _ if is_a_pods(facts, name) => Some(Owner::Nobody),
        DiskError | DiskCommand | DiskReset | DiskDegraded | DiskDead => match disk() {
            Some(disk) if disk.block_devices.iter().any(|it| is_a_pods(facts, it)) => {
                Some(Owner::Nobody)
            }
            disk => check(CheckId::DiskSmart, disk.map(|disk| &disk.identity)),
        },
        FilesystemError | FilesystemUnrepaired | FilesystemStopped => {
            let filesystem = facts.filesystems.iter().find(|it| it.block_device == *name);
            // The filesystem keeps its own count of errors, which a repair clears.
            let has_count =
                filesystem.is_some_and(|it| it.errors.as_ref().is_some_and(|it| it.count() > 0));
            let own = check(CheckId::DiskFilesystem, filesystem.map(|it| &it.mount_point));
            if has_count && kind != FilesystemStopped { Some(Owner::Nobody) } else { own }
        }
        RaidDegraded => {
            let array = facts.raid_arrays.iter().find(|it| it.name == *name);
            check(CheckId::DiskRaid, array.map(|it| &it.identity))
        }
        HardwareCorrected | HardwareUncorrected => {
            facts.memory_controllers.iter().find(|it| it.name == *name).map(|controller| {
                let count = if kind == HardwareCorrected {
                    controller.corrected()
                } else {
                    controller.uncorrected()
                };
                if count > 0 {
                    Owner::Nobody
                } else {
                    Owner::Check(CheckId::MemoryEcc, &controller.name)
                }
            })
        }
        PciCorrected | PciNonfatal | PciFatal => match kind {
            PciCorrected => counted(PciErrors::corrected),
            PciNonfatal => counted(PciErrors::nonfatal),
            _ => counted(PciErrors::fatal),
        }
        .or_else(|| check(CheckId::PciAer, aer().map(|it| &it.address))),
        // `net.link` measures the member's link itself.
        BondMemberDown => link().filter(|it| it.bond.is_some()).map(|_| Owner::Nobody),
        GpuThrottled => check(CheckId::GpuThrottle, gpu()),
        _ => check(CheckId::GpuErrors, gpu())
            .or_else(|| check(CheckId::NetLink, link().map(|it| &it.identity)))
            .or_else(|| check(CheckId::DiskSmart, disk().map(|it| &it.identity))),
    };
    owner.unwrap_or(Owner::Host)
}

fn is_disk(disk: &Disk, name: &str) -> bool {
    let mut own_names = disk.block_devices.iter().chain([&disk.name]);
    own_names.any(|own| is_part_of(name, own))
        || (name.starts_with("ata") && disk.location.split('/').any(|part| part == name))
        || (disk.name.starts_with("nvme") && disk.pci_address == name)
        // One path of a namespace, `nvme0c1n1`, goes through controller 1.
        || name.strip_prefix("nvme").and_then(|it| it.split_once('c')?.1.split_once('n'))
            .is_some_and(|(controller, _)| disk.name.strip_prefix("nvme") == Some(controller))
}

/// Whether `name` names `disk` or one of its partitions.
pub(super) fn is_part_of(name: &str, disk: &str) -> bool {
    let Some(rest) = name.strip_prefix(disk) else { return false };
    let number = if disk.ends_with(|char: char| char.is_ascii_digit()) {
        rest.strip_prefix('p')
    } else {
        Some(rest)
    };
    rest.is_empty() || number.is_some_and(|number| number.parse::<u32>().is_ok())
}
