//! Pressure stall information.

use nodewell_proto::{Pressure, Resource, Stall};
use procfs::{FromRead, Uptime};

use super::cgroup;
use super::disk_activity::DiskActivity;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::Dir;
use crate::unread::{Read, garbled};

pub(super) const RESOURCES: [Resource; 3] = [Resource::Cpu, Resource::Memory, Resource::Io];

pub(super) fn probes() -> Vec<Probe> {
    let probe = |resource: Resource| {
        let subject = Pressure { resource: resource.into(), ..Pressure::default() };
        let mut disks = DiskActivity::default();
        Probe::new(path(resource), Pace::Live, subject, move |root| {
            let mut pressure = read(root, resource);
            if resource == Resource::Cpu {
                pressure.load = load(root);
            }
            // The cause is looked for only while there is pressure.
            if !pressure.some.is_some_and(|some| some.avg60 >= 1.0) {
                disks = DiskActivity::default();
                return pressure;
            }
            match resource {
                Resource::Cpu | Resource::Unspecified => {
                    pressure.idle_seconds = idle_seconds(root);
                    if pressure.some.is_some_and(|some| some.avg60 >= cgroup::HIGH_CPU_PRESSURE) {
                        pressure.limited_group =
                            cgroup::most_throttled(root, |group| stall_of(group, "cpu.pressure"));
                    }
                }
                Resource::Memory => {
                    pressure.limited_group =
                        cgroup::most_stalled(root, |group| stall_of(group, "memory.pressure"))
                }
                Resource::Io => {
                    let busiest = root.ask("busiest-disk", || {
                        let (name, disk_busy_percent) = disks.busiest(root).unzip();
                        let busiest_disk = name.unwrap_or_default();
                        Ok(Pressure { busiest_disk, disk_busy_percent, ..Pressure::default() })
                    });
                    let Pressure { busiest_disk, disk_busy_percent, .. } =
                        busiest.unwrap_or_default();
                    pressure = Pressure { busiest_disk, disk_busy_percent, ..pressure };
                }
            }
            pressure
        })
    };
    RESOURCES.map(probe).into()
}

pub(crate) fn path(resource: Resource) -> &'static str {
    match resource {
        Resource::Cpu | Resource::Unspecified => "/proc/pressure/cpu",
        Resource::Memory => "/proc/pressure/memory",
        Resource::Io => "/proc/pressure/io",
    }
}

pub(crate) fn read(root: &Root, resource: Resource) -> Pressure {
    read_file(root, resource, path(resource))
}

/// The host's file, or a control group's.
pub(super) fn read_file(root: &Root, resource: Resource, path: &str) -> Pressure {
    let mut pressure = Pressure { resource: resource.into(), ..Pressure::default() };
    pressure.unread = fill(root, path, &mut pressure).err();
    pressure
}

fn stall_of(group: &Dir, file: &str) -> Option<f64> {
    let pressure = read_file(group.root, Resource::Unspecified, &group.join(file));
    pressure.some.map(|stall| stall.avg10.max(stall.avg60))
}

/// `7.93 7.10 5.02 9/812 4242`
fn load(root: &Root) -> Option<u32> {
    let text = root.text("/proc/loadavg").ok()?;
    Some(text.split(' ').next()?.parse::<f64>().ok()?.round() as u32)
}

fn idle_seconds(root: &Root) -> Option<f64> {
    let idle = Uptime::from_read(&*root.bytes("/proc/uptime").ok()?).ok()?.idle;
    idle.is_finite().then_some(idle)
}

/// ```text
/// some avg10=0.10 avg60=2.00 avg300=3.85 total=15
/// full avg10=0.00 avg60=0.00 avg300=0.00 total=0
/// ```
fn fill(root: &Root, path: &str, pressure: &mut Pressure) -> Read<()> {
    for line in root.text(path)?.lines().filter(|line| !line.trim().is_empty()) {
        let slot = match line.get(..5) {
            Some("some ") => &mut pressure.some,
            Some("full ") => &mut pressure.full,
            _ => return Err(garbled(path)),
        };
        *slot = Some(stall(line).ok_or_else(|| garbled(path))?);
    }
    pressure.some.map(drop).ok_or_else(|| garbled(path))
}

/// `procfs` would build a hash map for each line, in every sample.
fn stall(line: &str) -> Option<Stall> {
    let mut fields = line.split_ascii_whitespace().skip(1);
    let mut percent = |key: &str| {
        let value: f64 = fields.next()?.strip_prefix(key)?.parse().ok()?;
        (0.0..=100.0).contains(&value).then_some(value)
    };
    let stall =
        Stall { avg10: percent("avg10=")?, avg60: percent("avg60=")?, avg300: percent("avg300=")? };
    // A line that was cut short has no total.
    fields.next()?.starts_with("total=").then_some(stall)
}
