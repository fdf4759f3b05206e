//! thermal.sensor

use nodewell_proto::{CheckId, DeviceClass, DiskKind, Facts, Grade, Sensor, SensorKind};

use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::settings::{Limit, settings};
use crate::words::span;

pub(crate) const SENSOR: Descriptor = Descriptor {
    title: "Each temperature",
    reads: "`/sys/class/hwmon` and `/sys/class/thermal`, with each sensor's own limits. A sleeping \
        device is not read.",
    judges: "Warns at the sensor's own maximum and fails at its own critical limit. With no maximum \
        it warns {below_critical} °C below the critical limit. With no limits it warns at \
        {cpu_warn} °C for a CPU, {gpu_warn} for a GPU, {nvme_warn} for NVMe, {ssd_warn} for \
        another SSD, {hdd_warn} for a hard disk, {memory_warn} for memory and {other_warn} for \
        the rest. An implausible limit is not used, and an implausible reading is unknown.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Sensor],
        none: "no temperature sensor",
        vanished: Vanished::KeepsFaults,
    },
};

settings! {
    /// thermal.sensor and thermal.fan, in degrees Celsius
    [thermal]
    /// A sensor that has a critical limit and no maximum warns this far below that limit.
    below_critical: Limit = 5,
    /// An alarm clears when the reading is this far below its limit.
    hysteresis: Limit = 3,
    /// These serve for a sensor that has no limits of its own.
    cpu_warn: Limit = 96,
    gpu_warn: Limit = 95,
    nvme_warn: Limit = 85,
    ssd_warn: Limit = 70,
    hdd_warn: Limit = 60,
    memory_warn: Limit = 85,
    other_warn: Limit = 95,
    /// A stopped fan fails when its device is within this much of a warning.
    fan_margin: Limit = 10,
}

/// Limits that a driver shows whatever the hardware can take.
const PLACEHOLDER_MAXIMA: [(&str, f64); 2] = [("k10temp", 70.0), ("spd5118", 55.0)];
const IDLE_DISK_SECONDS: u64 = 1800;

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let facts = context.facts;
    for sensor in &facts.sensors {
        let check = context.check(CheckId::ThermalSensor, &sensor.name, &sensor.identity);
        grade_sensor(check, facts, sensor, policy);
    }
}

/// Unset limits show as zero, absolute zero, 255 or tens of thousands.
pub(super) fn plausible_limit(celsius: f64) -> Option<f64> {
    (40.0..=150.0).contains(&celsius).then_some(celsius)
}

/// The reading of a sensor that measures something.
pub(super) fn reading(sensor: &Sensor) -> Option<f64> {
    let is_plausible = |celsius: &f64| *celsius > -40.0 && *celsius < 150.0;
    sensor.celsius.filter(|celsius| is_plausible(celsius) && !is_unwired(sensor))
}

/// An open input of a mainboard's chip floats, or sits at an end of its range.
fn is_unwired(sensor: &Sensor) -> bool {
    let floats_from = match &sensor.name {
        name if name.contains("AUXTIN") => 70.0,
        name if name.contains("SYSTIN") || name.contains("CPUTIN") => 100.0,
        _ => 125.0,
    };
    let is_wild = |celsius: f64| celsius <= 0.0 || celsius >= floats_from;
    sensor.kind() == SensorKind::Board && sensor.celsius.is_some_and(is_wild)
}

/// The limits, and what the warning one is called.
pub(super) fn limits(facts: &Facts, sensor: &Sensor, policy: &Settings) -> (Limits, &'static str) {
    let critical = sensor.critical_celsius.and_then(plausible_limit);
    let is_real = |max: &f64| {
        !PLACEHOLDER_MAXIMA.contains(&(&sensor.chip, *max)) && critical.is_none_or(|it| *max < it)
    };
    let (warn, name) =
        match (sensor.max_celsius.and_then(plausible_limit).filter(is_real), critical) {
            (Some(max), _) => (Some(max), "its maximum"),
            (None, Some(critical)) => (policy.below_critical.0.map(|margin| critical - margin), ""),
            (None, None) => (default_limit(facts, sensor, policy).0, "the usual limit"),
        };
    let limits = Limits::new::<{ u64::MAX }>(Limit(warn), Limit(critical));
    (limits.clearing_by(policy.hysteresis.0.unwrap_or(0.0)).lasting(), name)
}

fn default_limit(facts: &Facts, sensor: &Sensor, policy: &Settings) -> Limit {
    let is_flash = || {
        facts
            .disks
            .iter()
            .any(|disk| disk.location == sensor.device && disk.kind() == DiskKind::Ssd)
    };
    match sensor.kind() {
        SensorKind::Cpu => policy.cpu_warn,
        SensorKind::Gpu => policy.gpu_warn,
        SensorKind::Nvme => policy.nvme_warn,
        SensorKind::Disk if is_flash() => policy.ssd_warn,
        SensorKind::Disk => policy.hdd_warn,
        SensorKind::Memory => policy.memory_warn,
        SensorKind::Board | SensorKind::Other => policy.other_warn,
    }
}

fn grade_sensor(mut check: CheckBuilder, facts: &Facts, sensor: &Sensor, policy: &Settings) {
    check.belongs_to(device_at(facts, &sensor.device));
    check.note("chip", &*sensor.chip);
    // Such a sensor may answer only while its device is in use, as a wireless card's does.
    if matches!(sensor.kind(), SensorKind::Board | SensorKind::Other) {
        check.may_lapse();
    }
    if is_unwired(sensor) {
        return check.skip("nothing seems to be wired to this input");
    }
    let Some(celsius) = reading(sensor) else {
        if let Some(celsius) = sensor.celsius {
            let advice = "The sensor is absent or broken. If it is always so, switch this check \
                off in the policy.";
            check.doubt(format!("a reading of {celsius:.0} °C is not plausible"), advice);
        }
        return check.unknown(sensor.unread.as_ref());
    };
    check.note_some("max_celsius", sensor.max_celsius.and_then(plausible_limit));
    check.note_some("critical_celsius", sensor.critical_celsius.and_then(plausible_limit));
    // A sleeping GPU has cooled since. An idle disk may well spin on, as hot as it was.
    let is_current = |age: &u64| sensor.kind() == SensorKind::Disk && *age < IDLE_DISK_SECONDS;
    if let Some(age) = sensor.age_seconds.filter(|age| !is_current(age)) {
        check.measure("temperature_celsius", celsius);
        check.note("age_seconds", age / 60 * 60);
        return check.finish(format!(
            "{celsius:.0} °C, read {} ago; its device is at rest",
            span(age / 60 * 60)
        ));
    }
    let (limits, name) = limits(facts, sensor, policy);
    let grade = check.level("temperature_celsius", celsius, limits);
    let summary = match (limits.warn, limits.fail) {
        (_, Some(critical)) if name.is_empty() || grade == Some(Grade::Fail) => {
            format!("{celsius:.0} °C; its critical limit is {critical:.0} °C")
        }
        (Some(warn), _) => format!("{celsius:.0} °C; {name} is {warn:.0} °C"),
        _ => format!("{celsius:.0} °C"),
    };
    if let Some(grade) = grade {
        let advice = match sensor.kind() {
            SensorKind::Cpu | SensorKind::Gpu => {
                "Check its fans, its heat sink and the room's temperature."
            }
            _ => "Check the airflow over it, and the room's temperature.",
        };
        check.fault(grade, "temperature_celsius", &*summary, advice);
    }
    check.finish(summary);
}
