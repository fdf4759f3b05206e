//! One file for each thing that is read.

mod bus;
mod cgroup;
mod cpu_speed;
pub(crate) mod custom;
mod dimms;
pub(crate) mod disk;
mod disk_activity;
mod ecc;
mod filesystem;
mod gpu;
pub(crate) mod host;
mod hwmon;
mod memory;
pub(crate) mod mounts;
mod multipath;
mod net;
pub(crate) mod nvml;
mod pci;
mod pci_device;
mod platform;
mod power;
pub(crate) mod pressure;
mod raid;
mod rdma;
mod thermal;
pub(crate) mod workload;
mod zfs;

use crate::probe::Probe;

/// Facts are put together in this order.
pub(crate) fn all() -> Vec<Probe> {
    let sources = [
        host::probes,
        memory::probes,
        pressure::probes,
        ecc::probes,
        dimms::probes,
        gpu::probes,
        pci::probes,
        disk::probes,
        filesystem::probes,
        raid::probes,
        zfs::probes,
        multipath::probes,
        hwmon::probes,
        thermal::probes,
        net::probes,
        rdma::probes,
        workload::probes,
        nvml::probes,
        power::probes,
        cpu_speed::probes,
        platform::probes,
        custom::probes,
    ];
    sources.into_iter().flat_map(|probes| probes()).collect()
}

/// Whether `name` is `prefix` and a number, as `card0` is and `card0-DP-1` is not.
fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix)
        .is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The number after `key` in a file of lines such as `oom_kill 3`.
fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.trim().parse().ok())
}
