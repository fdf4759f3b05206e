//! A simulated host: 60 checks of four numbers each, and the facts of a server to match.

use nodewell_agent::monitor::Sample;
use nodewell_proto::{
    Check, Cpu, Disk, DiskProtocol, Facts, Gauge, Gpu, Grade, Host, Sensor, SensorKind, Smart,
};

const CHECKS: usize = 60;
/// The first two have a history.
const KEYS: [&str; 4] = ["temperature_celsius", "busy_percent", "power_on_hours", "media_errors"];
const SHARE_THAT_CHANGES: f64 = 0.2;

pub struct SimulatedHost {
    values: [[f64; KEYS.len()]; CHECKS],
    /// How often its first check has gone from pass to fail, or back.
    pub flips: usize,
    /// It makes its drives' serials its own.
    number: usize,
}

impl SimulatedHost {
    pub fn new(number: usize) -> Self {
        Self { values: std::array::from_fn(|_| KEYS.map(|_| reading())), flips: 0, number }
    }

    pub fn next_sample(&mut self) -> Sample {
        let changing = self
            .values
            .as_flattened_mut()
            .iter_mut()
            .filter(|_| fastrand::f64() < SHARE_THAT_CHANGES);
        changing.for_each(|value| *value = reading());

        let mut checks: Vec<_> = self.values.iter().enumerate().map(check).collect();
        checks[0].set_grade(grade_after(self.flips));
        checks[0].summary = format!("flip {}", self.flips);
        Sample { facts: self.facts(), checks }
    }

    fn facts(&self) -> Facts {
        let sensor = |(number, values): (usize, &[f64; 4])| Sensor {
            name: format!("coretemp Core {number}"),
            identity: format!("platform/coretemp.0/temp{number}"),
            kind: SensorKind::Cpu.into(),
            chip: "coretemp".into(),
            celsius: Some(values[0]),
            max_celsius: Some(90.0),
            critical_celsius: Some(100.0),
            ..Sensor::default()
        };
        let disk = |number| Disk {
            name: format!("nvme{number}"),
            identity: format!("S64HNE{:07}{number}", self.number),
            serial: format!("S64HNE{:07}{number}", self.number),
            protocol: DiskProtocol::Nvme.into(),
            model: "SAMSUNG MZQL23T8HCLS-00A07".into(),
            firmware: "GDC5602Q".into(),
            smart: Some(Smart {
                percentage_used: Some(3),
                power_on_hours: Some(9_000),
                ..Smart::default()
            }),
            ..Disk::default()
        };
        let gpu = Gpu { pci_id: "1002:744c".into(), driver: "amdgpu".into(), ..Gpu::default() };
        Facts {
            host: Some(Host {
                kernel: "6.12.4".into(),
                product: "R7525".into(),
                ..Host::default()
            }),
            cpu: Some(Cpu { model: "AMD EPYC 7543".into(), threads: Some(64), ..Cpu::default() }),
            sensors: self.values.iter().enumerate().take(40).map(sensor).collect(),
            disks: (0..4).map(disk).collect(),
            gpus: vec![gpu; 2],
            ..Facts::default()
        }
    }
}

pub fn grade_after(flips: usize) -> Grade {
    [Grade::Pass, Grade::Fail][flips % 2]
}

fn check((number, values): (usize, &[f64; 4])) -> Check {
    let gauge = |key: &&str| Gauge { key: (*key).into(), warn: Some(90.0), ..Gauge::default() };
    Check {
        id: "thermal.sensor".into(),
        subject: format!("coretemp Core {number}"),
        identity: format!("platform/coretemp.0/temp{number}"),
        grade: Grade::Pass.into(),
        summary: format!("{:.0} °C, limit 90 °C", values[0]),
        advice: String::new(),
        evidence: KEYS
            .iter()
            .zip(values)
            .map(|(&key, &value)| (key.into(), value.into()))
            .collect(),
        gauges: KEYS[..2].iter().map(gauge).collect(),
        ..Check::default()
    }
}

fn reading() -> f64 {
    f64::from(fastrand::u32(3_000..6_000)) / 100.0
}
