//! Temperatures and fans of hwmon chips.

use std::time::Instant;

use nodewell_proto::{DeviceClass, Fan, Obstacle, Sensor, SensorKind};

use super::{bus, is_numbered};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt, asleep, unread};

const CHIPS: &str = "/sys/class/hwmon";

/// The start of a chip's or a thermal zone's name tells what it measures.
const KINDS: [(SensorKind, &[&str]); 6] = [
    (SensorKind::Cpu, &["coretemp", "k10temp", "k8temp", "zenpower", "x86_pkg", "cpu", "soc"]),
    (SensorKind::Gpu, &["amdgpu", "radeon", "nouveau", "i915", "xe", "gpu"]),
    (SensorKind::Nvme, &["nvme"]),
    (SensorKind::Disk, &["drivetemp"]),
    (SensorKind::Memory, &["jc42", "spd5118"]),
    (SensorKind::Board, &["nct6", "nct7", "it8", "w83", "f718", "f8", "sch5", "asus", "gigabyte"]),
];

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::each_in(CHIPS, DeviceClass::Sensor, |_| true, describe)]
}

pub(super) fn kind_of(chip: &str) -> SensorKind {
    let matches = |(_, names): &&(_, &[&str])| names.iter().any(|name| chip.starts_with(name));
    KINDS.iter().find(matches).map_or(SensorKind::Other, |(kind, _)| *kind)
}

#[derive(Clone)]
struct Chip {
    path: String,
    name: String,
    /// What a person calls it: `nvme0`, `sda` or `card0` for a device's own chip.
    owner: String,
    place: String,
    /// The chip's device can be asleep, and would be woken by a read.
    can_sleep: bool,
}

fn describe(root: &Root, entry: &str) -> Read<Vec<Probe>> {
    let mut dir = root.dir(CHIPS).dir(entry).canonical();
    // The hwmon copy of a thermal zone has the same reading and fewer limits.
    if dir.path.contains("/thermal/thermal_zone") && root.exists("/sys/class/thermal") {
        return Ok(Vec::new());
    }
    let device = dir.dir("device").canonical();
    // Old drivers keep their files in the device's directory.
    if !dir.has("name") && device.has("name") {
        dir = root.dir(&*device.path);
    }
    let files = dir.list().optional()?.unwrap_or_default();
    let name = Some(dir.label("name")).filter(|name| !name.is_empty()).unwrap_or(clean(entry));
    let kind = kind_of(&name);
    let chip = Chip {
        owner: owner(&device, kind).unwrap_or_else(|| name.clone()),
        place: device
            .exists()
            .then(|| bus::place_of(&device.path))
            .flatten()
            .unwrap_or(name.clone()),
        can_sleep: matches!(kind, SensorKind::Gpu | SensorKind::Nvme | SensorKind::Disk),
        path: dir.path,
        name,
    };
    let inputs = files.iter().filter_map(|file| file.strip_suffix("_input"));
    let probe = |input: &str| match input {
        _ if is_numbered(input, "temp") => Some(temperature(chip.clone(), input.to_owned())),
        _ if is_numbered(input, "fan") => Some(fan(chip.clone(), input.to_owned())),
        _ => None,
    };
    Ok(inputs.filter_map(probe).collect())
}

fn owner(device: &Dir, kind: SensorKind) -> Option<String> {
    let entry = |directory, is_wanted: fn(&str) -> bool| {
        device.dir(directory).list().ok()?.into_iter().find(|name| is_wanted(name))
    };
    match kind {
        SensorKind::Nvme if is_numbered(device.name(), "nvme") => Some(device.name().to_owned()),
        SensorKind::Nvme => entry("nvme", |_| true),
        SensorKind::Disk => entry("block", |_| true),
        SensorKind::Gpu => entry("drm", |name| is_numbered(name, "card")),
        _ => None,
    }
}

impl Chip {
    fn identity(&self, input: &str) -> String {
        match self.place.starts_with(&self.name) {
            true => format!("{}/{input}", self.place),
            false => format!("{}@{}/{input}", self.name, self.place),
        }
    }

    fn label(&self, root: &Root, input: &str) -> String {
        root.dir(&*self.path).label(&format!("{input}_label"))
    }

    fn subject(&self, input: &str, label: &str) -> String {
        format!("{}/{}", self.owner, if label.is_empty() { input } else { label })
    }

    fn is_asleep(&self, root: &Root) -> bool {
        let device = || root.dir(&*self.path).dir("device");
        // An NVMe controller sleeps with the PCI device above it.
        self.can_sleep
            && (device().is_asleep() || (self.name == "nvme" && device().dir("device").is_asleep()))
    }
}

fn temperature(chip: Chip, input: String) -> Probe {
    let kind = kind_of(&chip.name);
    let subject = Sensor {
        name: format!("{}/{input}", chip.owner),
        identity: chip.identity(&input),
        kind: kind.into(),
        chip: chip.name.clone(),
        device: chip.place.clone(),
        ..Sensor::default()
    };
    let is_drive = matches!(kind, SensorKind::Nvme | SensorKind::Disk);
    let mut thermometer = Thermometer {
        chip,
        sensor: subject.clone(),
        input: input.clone(),
        limits_read_at: None,
        read_at: None,
        disk_activity: String::new(),
    };
    let pace = if is_drive { Pace::Slow } else { Pace::Live };
    Probe::new(input, pace, subject, move |root| thermometer.read(root))
}

/// One sensor's reader, which keeps the last reading while its device sleeps.
struct Thermometer {
    chip: Chip,
    input: String,
    sensor: Sensor,
    limits_read_at: Option<Instant>,
    read_at: Option<Instant>,
    disk_activity: String,
}

impl Thermometer {
    fn read(&mut self, root: &Root) -> Option<Sensor> {
        if self.chip.is_asleep(root) || self.disk_may_be_parked(root) {
            self.sensor.label = self.chip.label(root, &self.input);
            self.sensor.name = self.chip.subject(&self.input, &self.sensor.label);
            let age_seconds = self.read_at.map(|read_at| read_at.elapsed().as_secs());
            let unread = self.sensor.celsius.is_none().then(asleep);
            return Some(Sensor { asleep: true, age_seconds, unread, ..self.sensor.clone() });
        }
        let dir = root.dir(&*self.chip.path);
        let file = |suffix| format!("{}_{suffix}", self.input);
        let celsius = |suffix| dir.number::<i64>(&file(suffix)).map(|milli| milli as f64 / 1000.0);
        let sensor = &mut self.sensor;
        if self.limits_read_at.is_none_or(|read_at| read_at.elapsed() >= Pace::MAX_INVENTORY_PERIOD)
        {
            if dir.flag(&file("enable")) == Ok(false) {
                return None;
            }
            self.limits_read_at = Some(Instant::now());
            sensor.label = self.chip.label(root, &self.input);
            sensor.name = self.chip.subject(&self.input, &sensor.label);
            [sensor.max_celsius, sensor.critical_celsius, sensor.emergency_celsius] =
                ["max", "crit", "emergency"].map(|limit| celsius(limit).ok());
        }
        sensor.unread = None;
        sensor.celsius = celsius("input").or_note(&mut sensor.unread);
        // A broken diode reads as an extreme, so the flag is worth a read only then.
        if sensor.celsius.is_some_and(|it| !(1.0..70.0).contains(&it))
            && dir.flag(&file("fault")) == Ok(true)
        {
            sensor.celsius = None;
            sensor.unread =
                Some(unread(Obstacle::Failed, "the chip says that this sensor is broken"));
        }
        self.read_at = Some(Instant::now());
        (sensor.unread.is_none() || dir.exists()).then(|| sensor.clone())
    }

    /// A disk parks by its own timer, which the kernel does not see, and asking for its temperature
    /// can restart that timer. So a spinning disk is asked again only after it has done some I/O.
    fn disk_may_be_parked(&mut self, root: &Root) -> bool {
        if self.sensor.kind() != SensorKind::Disk {
            return false;
        }
        let disk = root.dir("/sys/block").dir(&self.chip.owner);
        let activity = disk.text("stat").unwrap_or_default();
        let is_idle = !activity.is_empty() && activity == self.disk_activity;
        self.disk_activity = activity;
        is_idle && self.sensor.celsius.is_some() && disk.flag("queue/rotational") == Ok(true)
    }
}

fn fan(chip: Chip, input: String) -> Probe {
    let subject = Fan {
        name: format!("{}/{input}", chip.owner),
        identity: chip.identity(&input),
        device: chip.place.clone(),
        chip: chip.name.clone(),
        ..Fan::default()
    };
    Probe::new(input.clone(), Pace::Steady, subject.clone(), move |root| {
        let mut fan =
            Fan { name: chip.subject(&input, &chip.label(root, &input)), ..subject.clone() };
        if chip.is_asleep(root) {
            return Fan { unread: Some(asleep()), ..fan };
        }
        let dir = root.dir(&*chip.path);
        let file = |suffix| format!("{input}_{suffix}");
        fan.rpm = dir.number(&file("input")).or_note(&mut fan.unread);
        fan.min_rpm = dir.number(&file("min")).ok();
        fan.alarm = dir.flag(&file("alarm")).if_present(&mut fan.unread).unwrap_or(false);
        fan.fault = dir.flag(&file("fault")).if_present(&mut fan.unread).unwrap_or(false);
        if fan.rpm == Some(0) {
            fan.pwm = pwm(&dir, &chip, &input);
        }
        fan
    })
}

fn pwm(dir: &Dir, chip: &Chip, input: &str) -> Option<u32> {
    match &*chip.name {
        // This driver has one output for all of its fans, and its mode 0 cuts their power.
        "pwmfan" if dir.flag("pwm1_enable") == Ok(false) => Some(0),
        "pwmfan" => dir.number("pwm1").ok(),
        _ => dir.number(&input.replace("fan", "pwm")).ok(),
    }
}
