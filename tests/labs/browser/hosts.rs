//! The facts of made-up servers, which the real rules then grade.

use nodewell_agent::monitor::Sample;
use nodewell_assess::Assessor;
use nodewell_proto::{
    AtaHealth, Clock, Cpu, DeviceNode, Disk, DiskKind, DiskProtocol, Facts, Filesystem, Gpu, Host,
    NetLink, NvmeHealth, Paging, Pressure, Ram, Resource, Sensor, SensorKind, Smart, SmartSource,
    Space, Stall, Swap, SwapArea,
};

const GIB: u64 = 1 << 30;

pub fn graded(facts: Facts) -> Sample {
    let now = jiff::Timestamp::now().as_second() as f64;
    let mut assessor = Assessor::default();
    Sample { checks: assessor.assess(&facts, now), facts }
}

/// A healthy server. Its name says what it has: `gpu-…` two GPUs, and `store-…` hard disks.
pub fn server(name: &str) -> Facts {
    let mut random = fastrand::Rng::with_seed(
        name.bytes().fold(0, |seed, byte| seed.wrapping_mul(31) + u64::from(byte)),
    );
    let mut disks = vec![nvme(0, &mut random), nvme(1, &mut random)];
    if name.starts_with("store") {
        disks.extend(('a'..='d').map(|letter| hard_disk(letter, &mut random)));
    }
    let gpus =
        (0..if name.starts_with("gpu") { 2 } else { 0 }).map(|number| gpu(number, name < "gpu-05"));
    let gpus: Vec<_> = gpus.collect();
    let mut sensors: Vec<_> = (1..=4)
        .map(|die| {
            sensor(&format!("k10temp/Tccd{die}"), SensorKind::Cpu, random.u8(52..66), [90.0, 100.0])
        })
        .collect();
    sensors.extend(
        disks[..2]
            .iter()
            .map(|it| sensor(&it.name, SensorKind::Nvme, random.u8(36..46), [75.0, 85.0])),
    );
    sensors.extend(
        gpus.iter().map(|it| sensor(&it.name, SensorKind::Gpu, random.u8(58..72), [95.0, 105.0])),
    );
    let stall = |avg60| Some(Stall { avg10: avg60, avg60, avg300: avg60 });
    let pressure = |(resource, some): (Resource, f64)| Pressure {
        resource: resource.into(),
        some: stall(some),
        full: stall(some / 2.0),
        ..Pressure::default()
    };
    let space = Space {
        total_bytes: 1_800 * GIB,
        used_bytes: 700 * GIB,
        available_bytes: 1_100 * GIB,
        ..Space::default()
    };
    Facts {
        host: Some(Host {
            name: name.into(),
            kernel: "6.12.43".into(),
            os: "Debian GNU/Linux 13".into(),
            vendor: "Supermicro".into(),
            product: "AS-2015CS-TNR".into(),
            firmware: "1.9".into(),
            ..Host::default()
        }),
        cpu: Some(Cpu { model: "AMD EPYC 9354P".into(), threads: Some(64), ..Cpu::default() }),
        ram: Some(Ram {
            total_bytes: Some(256 * GIB),
            available_bytes: Some(random.u64(120..220) * GIB),
            swap_total_bytes: Some(16 * GIB),
            swap_used_bytes: Some(2 * GIB),
            ..Ram::default()
        }),
        swap: Some(Swap {
            areas: vec![SwapArea {
                size_bytes: 16 * GIB,
                used_bytes: 2 * GIB,
                ..SwapArea::default()
            }],
            unread: None,
        }),
        paging: Some(Paging { oom_kills: Some(0), ..Paging::default() }),
        pressures: [(Resource::Cpu, 22.0), (Resource::Memory, 1.5), (Resource::Io, 9.0)]
            .map(pressure)
            .into(),
        filesystems: vec![Filesystem {
            mount_point: "/".into(),
            r#type: "xfs".into(),
            space: Some(space),
            ..Filesystem::default()
        }],
        net_links: vec![NetLink {
            name: "eno1".into(),
            identity: "0000:41:00.0".into(),
            driver: "mlx5_core".into(),
            enabled: true,
            carrier: Some(true),
            speed_mbps: Some(25_000),
            ..NetLink::default()
        }],
        clock: Some(Clock {
            synchronized: Some(true),
            max_error_seconds: Some(0.02),
            unread: None,
        }),
        uptime_seconds: Some(random.u64(5..90) * 86_400),
        gpus,
        disks,
        sensors,
        ..Facts::default()
    }
}

pub fn smart(facts: &mut Facts, disk: usize) -> &mut Smart {
    facts.disks[disk].smart.as_mut().unwrap()
}

fn disk(name: String, model: &str, smart: Smart, random: &mut fastrand::Rng) -> Disk {
    let serial = format!("S64HNE0T{}", random.u32(100_000..1_000_000));
    let smart = Smart {
        source: SmartSource::Dump.into(),
        passed: Some(true),
        temperature_celsius: Some(random.i32(33..42)),
        power_on_hours: Some(random.u64(14_000..26_000)),
        ..smart
    };
    Disk {
        name,
        identity: serial.clone(),
        serial,
        model: model.into(),
        smart: Some(smart),
        ..Disk::default()
    }
}

fn nvme(number: u8, random: &mut fastrand::Rng) -> Disk {
    let health = NvmeHealth {
        available_spare_percent: Some(100),
        spare_threshold_percent: Some(10),
        media_errors: Some(0),
        ..NvmeHealth::default()
    };
    let smart =
        Smart { percentage_used: Some(random.u32(8..45)), nvme: Some(health), ..Smart::default() };
    Disk {
        kind: DiskKind::Nvme.into(),
        protocol: DiskProtocol::Nvme.into(),
        size_bytes: Some(1_920_000_000_000),
        ..disk(format!("nvme{number}"), "Samsung PM9A3", smart, random)
    }
}

fn hard_disk(letter: char, random: &mut fastrand::Rng) -> Disk {
    let health = AtaHealth {
        reallocated_sectors: Some(0),
        pending_sectors: Some(0),
        ..AtaHealth::default()
    };
    let smart = Smart { ata: Some(health), ..Smart::default() };
    Disk {
        kind: DiskKind::Hdd.into(),
        protocol: DiskProtocol::Ata.into(),
        size_bytes: Some(18_000_000_000_000),
        ..disk(format!("sd{letter}"), "Seagate Exos X18", smart, random)
    }
}

fn gpu(number: u8, is_amd: bool) -> Gpu {
    let (model, driver) =
        if is_amd { ("Radeon PRO W7900", "amdgpu") } else { ("NVIDIA L40S", "nvidia") };
    let (card, address) = (format!("card{number}"), format!("0000:c{number}:00.0"));
    Gpu {
        name: card.clone(),
        identity: address.clone(),
        pci_address: address,
        model: model.into(),
        driver: driver.into(),
        card,
        render_node: Some(DeviceNode {
            path: format!("/dev/dri/renderD{}", 128 + number),
            exists: Some(true),
        }),
        vram_total_bytes: Some(48 * GIB),
        ..Gpu::default()
    }
}

fn sensor(name: &str, kind: SensorKind, celsius: u8, [max, critical]: [f64; 2]) -> Sensor {
    Sensor {
        name: name.into(),
        identity: format!("hwmon/{name}"),
        kind: kind.into(),
        celsius: Some(celsius.into()),
        max_celsius: Some(max),
        critical_celsius: Some(critical),
        ..Sensor::default()
    }
}
