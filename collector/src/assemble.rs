//! Assembles what the probes found into `Facts`, and makes every subject's name unique.

use std::collections::HashMap;

use nodewell_proto::{
    Boots, CpuSpeed, CustomFile, KernelCounters, KernelLog, Nvml, Platform, PowerMonitor,
};
use nodewell_proto::{
    Clock, Cpu, Dimm, Disk, Facts, Fan, Filesystem, FilesystemErrors, Gpu, Host, MemoryController,
    Mounts, Multipath, NetLink, Paging, PciDevice, PciErrors, PciLink, Pressure, RaidArray, Ram,
    RdmaPort, Sensor, Swap, Throttling, Unlisted, Unread, Workload, ZfsPool,
};

/// Declares `Fact`, with the field of `Facts` that each kind goes to.
macro_rules! facts {
    (one: $($one:ident => $slot:ident),*; many: $($many:ident => $list:ident),*) => {
        #[derive(Clone, PartialEq)]
        pub(crate) enum Fact {
            $($one(Box<$one>),)*
            $($many(Box<$many>),)*
            Uptime(Option<u64>),
            /// A filesystem's errors, which have their own probe and are joined by the device's
            /// name.
            ErrorsOf(String, FilesystemErrors),
        }

        $(impl From<$one> for Fact {
            fn from(fact: $one) -> Self {
                Self::$one(Box::new(fact))
            }
        })*
        $(impl From<$many> for Fact {
            fn from(fact: $many) -> Self {
                Self::$many(Box::new(fact))
            }
        })*

        /// This names every field, so that a field with no kind of `Fact` fails to compile.
        fn no_facts() -> Facts {
            Facts { $($slot: None,)* $($list: Vec::new(),)* uptime_seconds: None }
        }

        impl Fact {
            pub fn with_unread(mut self, why: Unread) -> Self {
                match &mut self {
                    $(Self::$one(fact) => fact.unread = Some(why),)*
                    $(Self::$many(fact) => fact.unread = Some(why),)*
                    Self::ErrorsOf(_, errors) => errors.unread = Some(why),
                    Self::Uptime(_) => {}
                }
                self
            }

            fn add_to(self, facts: &mut Facts) {
                match self {
                    $(Self::$one(fact) => facts.$slot = Some(*fact),)*
                    $(Self::$many(fact) => facts.$list.push(*fact),)*
                    Self::Uptime(seconds) => facts.uptime_seconds = seconds,
                    Self::ErrorsOf(source, errors) => join_errors(facts, source, errors),
                }
            }
        }
    };
}

facts! {
    one: Host => host, Cpu => cpu, Ram => ram, Paging => paging, Swap => swap,
        Throttling => throttling, Clock => clock, Mounts => mounts,
        KernelLog => kernel_log, KernelCounters => kernel_counters, Nvml => nvml,
        CpuSpeed => cpu_speed, Boots => boots, Platform => platform;
    many: Gpu => gpus, Disk => disks, Filesystem => filesystems, RaidArray => raid_arrays,
        Sensor => sensors, Fan => fans, Pressure => pressures, Dimm => dimms, RdmaPort => rdma_ports,
        MemoryController => memory_controllers, PciLink => pci_links, PciErrors => pci_errors,
        ZfsPool => zfs_pools, Multipath => multipaths, PciDevice => pci_devices,
        PowerMonitor => power_monitors, CustomFile => custom_files,
        NetLink => net_links, Workload => workloads, Unlisted => unlisted
}

pub(crate) fn assemble(found: Vec<Fact>) -> Facts {
    let mut facts = no_facts();
    for fact in found {
        fact.add_to(&mut facts);
    }
    facts.gpus = each_once(std::mem::take(&mut facts.gpus));
    make_unique(&mut facts.power_monitors, |chip| (&mut chip.identity, &chip.chip));
    make_unique(&mut facts.power_monitors, |chip| (&mut chip.name, &chip.identity));
    make_unique(&mut facts.disks, |disk| (&mut disk.identity, &disk.location));
    make_unique(&mut facts.sensors, |sensor| (&mut sensor.name, &sensor.device));
    make_unique(&mut facts.sensors, |sensor| (&mut sensor.identity, &sensor.name));
    make_unique(&mut facts.fans, |fan| (&mut fan.name, &fan.device));
    make_unique(&mut facts.fans, |fan| (&mut fan.identity, &fan.name));
    make_unique(&mut facts.net_links, |link| (&mut link.identity, &link.name));
    make_unique(&mut facts.raid_arrays, |array| (&mut array.identity, &array.name));
    make_unique(&mut facts.multipaths, |volume| (&mut volume.identity, &volume.name));
    facts
}

/// Merges duplicates: a GPU can be found by its card, its render node and the PCI bus, in that
/// order.
fn each_once(found: Vec<Gpu>) -> Vec<Gpu> {
    let mut gpus: Vec<Gpu> = Vec::new();
    for gpu in found {
        match gpus.iter_mut().find(|known| known.identity == gpu.identity) {
            Some(known) => known.render_node = known.render_node.take().or(gpu.render_node),
            None => gpus.push(gpu),
        }
    }
    gpus
}

fn join_errors(facts: &mut Facts, source: String, errors: FilesystemErrors) {
    if let Some(filesystem) = facts.filesystems.iter_mut().find(|it| it.source == source) {
        filesystem.errors = Some(errors);
    }
}

/// Appends a qualifier to each name that is not unique, and a number where that is not enough.
fn make_unique<T>(items: &mut [T], parts: fn(&mut T) -> (&mut String, &String)) {
    if items.len() < 2 {
        return;
    }
    for by_number in [false, true] {
        let mut positions = HashMap::<&str, Vec<usize>>::new();
        for (position, item) in items.iter_mut().enumerate() {
            positions.entry(parts(item).0).or_default().push(position);
        }
        let clashes: Vec<_> = positions.into_values().filter(|group| group.len() > 1).collect();
        if clashes.is_empty() {
            return;
        }
        for (rank, position) in clashes.into_iter().flat_map(|group| (1..).zip(group)) {
            let (name, qualifier) = parts(&mut items[position]);
            name.push_str(&if by_number { format!("#{rank}") } else { format!("@{qualifier}") });
        }
    }
}
