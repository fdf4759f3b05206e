//! Thermal zones, and how much the CPUs were throttled.

use nodewell_proto::{DeviceClass, Sensor, Throttling};

use super::{hwmon, is_numbered};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::Dir;
use crate::unread::{Read, ReadExt};

const ZONES: &str = "/sys/class/thermal";
const CPUS: &str = "/sys/devices/system/cpu";

pub(super) fn probes() -> Vec<Probe> {
    let is_zone = |name: &str| is_numbered(name, "thermal_zone");
    vec![
        Probe::each_in(ZONES, DeviceClass::Sensor, is_zone, zone),
        Probe::new("throttling", Pace::Slow, Throttling::default(), throttling),
    ]
}

fn zone(root: &Root, name: &str) -> Read<Vec<Probe>> {
    let zone = root.dir(ZONES).dir(name);
    if !zone.exists() {
        return Ok(Vec::new());
    }
    let chip = zone.label("type");
    let place = zone.link("device").unwrap_or_else(|| chip.clone());
    let subject = Sensor {
        name: if chip.is_empty() { name.to_owned() } else { format!("{name}/{chip}") },
        identity: if place == chip {
            format!("zone/{chip}")
        } else {
            format!("zone/{chip}@{place}")
        },
        kind: hwmon::kind_of(&chip).into(),
        // A passive or an active trip point only starts the cooling, and is not a limit.
        max_celsius: trip(&zone, "hot"),
        critical_celsius: trip(&zone, "critical"),
        device: place,
        chip,
        ..Sensor::default()
    };
    let path = zone.path;
    Ok(vec![Probe::new("temp", Pace::Live, subject.clone(), move |root| {
        let mut sensor = subject.clone();
        sensor.celsius = celsius(&root.dir(&*path), "temp").or_note(&mut sensor.unread);
        sensor
    })])
}

fn trip(zone: &Dir, kind: &str) -> Option<f64> {
    let files = zone.list().ok()?;
    let file = files.iter().find(|file| file.ends_with("_type") && zone.label(file) == kind)?;
    celsius(zone, &file.replace("_type", "_temp")).ok()
}

fn celsius(zone: &Dir, file: &str) -> Read<f64> {
    zone.number::<i64>(file).map(|milli| milli as f64 / 1000.0)
}

/// Only Intel's CPUs count this.
fn throttling(root: &Root) -> Option<Throttling> {
    let cpus = root.dir(CPUS);
    if !cpus.has("cpu0/thermal_throttle") {
        return None;
    }
    let mut most = Throttling::default();
    let names = cpus.list().or_note(&mut most.unread).unwrap_or_default();
    for name in names.iter().filter(|name| is_numbered(name, "cpu")) {
        let cpu = cpus.dir(name).dir("thermal_throttle");
        for scope in ["core", "package"] {
            let events =
                cpu.number(&format!("{scope}_throttle_count")).if_present(&mut most.unread);
            most.events = most.events.max(events);
            if events > Some(0) || name == "cpu0" {
                let time = cpu.number(&format!("{scope}_throttle_total_time_ms")).ok();
                most.milliseconds = most.milliseconds.max(time);
            }
        }
    }
    Some(most)
}
