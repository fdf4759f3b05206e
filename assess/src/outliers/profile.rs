//! The part of a node's facts by which it is compared.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use nodewell_proto::{DeviceClass, Facts, Resource, SensorKind};

use crate::parts::{is_for_work, memory_tolerance};
use crate::words::percent;

/// Peaks decay by this much an hour, so that they reflect about the last day.
const FADING_AN_HOUR: f64 = 1.0;
const PLAUSIBLE_CELSIUS: std::ops::Range<f64> = 1.0..130.0;
const MIN_POWER_ON_HOURS: u64 = 168;
const HOURS_A_YEAR: f64 = 8_766.0;

pub struct Profile {
    /// Equal for nodes of the same hardware. `None` if the facts do not say what it is.
    pub(super) hardware: Option<Vec<String>>,
    /// Like `hardware`, but it ignores how many GPUs of each model there are.
    pub(super) model: Option<Vec<String>>,
    pub(super) gpus: Option<u64>,
    /// The memory in bytes, and by how many bytes its twins may differ.
    pub(super) memory: Option<(u64, u64)>,
    pub(super) ports: Vec<Port>,
    /// Which workflow it last passed as its proof, and in how many seconds.
    pub proof: Option<(String, f64)>,
    pub(super) versions: BTreeMap<Version, String>,
    /// By the kind of part.
    pub(super) heats: BTreeMap<&'static str, Heat>,
    pub(super) drives: Vec<Drive>,
}

/// What has a version: the id of the check that compares it, and a name for the part.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub id: &'static str,
    pub part: String,
}

/// The hottest sensor of its kind, and how busy that part is, in percent.
#[derive(Clone, Copy)]
pub(super) struct Heat {
    pub celsius: f64,
    pub peak_celsius: f64,
    pub load: f64,
    pub peak_load: f64,
}

/// A network port that has a link.
pub(super) struct Port {
    pub name: String,
    pub mbps: u64,
}

pub(super) struct Drive {
    pub name: String,
    pub identity: String,
    pub model: String,
    pub percent_used: u32,
    pub years: f64,
}

impl Profile {
    /// `earlier` is the same node's profile from `elapsed` ago, whose peaks carry over.
    pub fn new(facts: &Facts, earlier: Option<&Self>, elapsed: Duration) -> Self {
        let mut heats = heats(facts);
        let faded = FADING_AN_HOUR * elapsed.as_secs_f64() / 3_600.0;
        for (part, heat) in &mut heats {
            if let Some(old) = earlier.and_then(|earlier| earlier.heats.get(part)) {
                heat.peak_celsius = heat.celsius.max(old.peak_celsius - faded);
                heat.peak_load = heat.load.max(old.peak_load - faded);
            }
        }
        let hardware = hardware(facts);
        // A guest has whatever size it was given.
        let is_guest = facts.cpu.as_ref().is_some_and(|cpu| cpu.hypervisor);
        let model = hardware.clone().filter(|_| !is_guest).map(|mut names| {
            names.dedup();
            names
        });
        let is_listed = !facts.unlisted.iter().any(|it| it.class() == DeviceClass::Gpu);
        let gpus = facts.gpus.iter().filter(|gpu| is_for_work(gpu.role())).count() as u64;
        let memory = facts.ram.as_ref().and_then(|ram| ram.total_bytes);
        Self {
            hardware,
            model,
            gpus: is_listed.then_some(gpus),
            memory: memory.map(|bytes| (bytes, memory_tolerance(facts, bytes))),
            ports: ports(facts),
            proof: None,
            versions: versions(facts),
            heats,
            drives: drives(facts),
        }
    }
}

fn hardware(facts: &Facts) -> Option<Vec<String>> {
    let (host, cpu) = (facts.host.as_ref()?, facts.cpu.as_ref()?);
    let gpus = facts.gpus.iter().filter(|gpu| gpu.is_accelerator());
    let mut gpus: Vec<_> = gpus.map(|gpu| gpu.pci_id.clone()).collect();
    gpus.sort();
    let machine = [&host.vendor, &host.product, &cpu.model, &cpu.threads?.to_string()];
    Some(machine.into_iter().cloned().chain(gpus).collect())
}

fn ports(facts: &Facts) -> Vec<Port> {
    let wired = facts.net_links.iter().filter(|link| !link.detachable && !link.wireless);
    let active = facts.rdma_ports.iter().filter(|port| port.state == "ACTIVE");
    let speeds = (wired.map(|link| (&link.name, link.speed_mbps)))
        .chain(active.map(|port| (&port.name, port.rate_mbps)));
    speeds.filter_map(|(name, mbps)| Some(Port { name: name.clone(), mbps: mbps? })).collect()
}

fn versions(facts: &Facts) -> BTreeMap<Version, String> {
    let mut all = BTreeMap::<Version, BTreeSet<String>>::new();
    let mut add = |id, part: &str, version: &str| {
        // What could not be read is not another version.
        if !version.trim().is_empty() {
            all.entry(Version { id, part: part.into() }).or_default().insert(version.trim().into());
        }
    };
    if let Some(host) = &facts.host {
        add("fleet.kernel", "", &host.kernel);
        add("fleet.firmware", "mainboard", &host.firmware);
    }
    for gpu in facts.gpus.iter().filter(|gpu| gpu.is_accelerator()) {
        let part = format!("GPU {}", gpu.pci_id);
        add("fleet.driver", &part, &format!("{} {}", gpu.driver, gpu.driver_version));
        add("fleet.firmware", &part, &gpu.firmware);
    }
    for disk in facts.disks.iter().filter(|disk| !disk.detachable && !disk.model.is_empty()) {
        add("fleet.firmware", &disk.model, &disk.firmware);
    }
    let joined = |versions: BTreeSet<String>| Vec::from_iter(versions).join(" and ");
    all.into_iter().map(|(part, versions)| (part, joined(versions))).collect()
}

fn heats(facts: &Facts) -> BTreeMap<&'static str, Heat> {
    let pressure = |resource| {
        let found = facts.pressures.iter().find(|pressure| pressure.resource() == resource);
        found.and_then(|pressure| pressure.some).map_or(0.0, |stall| stall.avg300)
    };
    let gpu_load = facts.gpus.iter().filter_map(|gpu| gpu.busy_percent).max().unwrap_or(0);
    // Pressure stays low on CPUs that are all busy, so long as no task waits for one.
    let threads = facts.cpu.as_ref().and_then(|cpu| cpu.threads);
    let load = facts.pressures.iter().find_map(|pressure| pressure.load).zip(threads);
    let cpu_load =
        load.map_or(0.0, |(load, threads)| percent(load.min(threads).into(), threads.into()));
    let parts = [
        ("cpu", SensorKind::Cpu, cpu_load.max(pressure(Resource::Cpu))),
        ("gpu", SensorKind::Gpu, gpu_load.into()),
        ("nvme", SensorKind::Nvme, pressure(Resource::Io)),
        ("disk", SensorKind::Disk, pressure(Resource::Io)),
    ];
    let heat = |(part, kind, load): (&'static str, SensorKind, f64)| {
        let sensors = facts.sensors.iter().filter(|sensor| sensor.kind() == kind && !sensor.asleep);
        let readings = sensors.filter_map(|sensor| sensor.celsius);
        let celsius =
            readings.filter(|celsius| PLAUSIBLE_CELSIUS.contains(celsius)).reduce(f64::max)?;
        Some((part, Heat { celsius, peak_celsius: celsius, load, peak_load: load }))
    };
    parts.into_iter().filter_map(heat).collect()
}

fn drives(facts: &Facts) -> Vec<Drive> {
    let drives = facts.disks.iter().filter_map(|disk| {
        let smart = disk.smart.as_ref()?;
        let hours = smart.power_on_hours.filter(|&hours| hours >= MIN_POWER_ON_HOURS)?;
        Some(Drive {
            name: disk.name.clone(),
            identity: disk.identity.clone(),
            model: disk.model.clone(),
            percent_used: smart.percentage_used?,
            years: hours as f64 / HOURS_A_YEAR,
        })
    });
    drives.collect()
}
