//! thermal.sensor

mod drivers;
mod overrides;
mod reading;

use std::cmp::Reverse;

use nodewell_proto::{CheckId, DeviceClass, Facts, Grade, Sensor, SensorKind};

pub(super) use self::drivers::{Thresholds, plausible_limit};
pub(crate) use self::overrides::SensorLimits;
pub(super) use self::reading::Reading;
use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::history;
use crate::limits::Limits;
use crate::settings::{Limit, settings};
use crate::words::span;

pub(crate) const SENSOR: Descriptor = Descriptor {
    title: "Each temperature",
    reads: "`/sys/class/hwmon` and `/sys/class/thermal`, with each sensor's own limits. A sleeping \
        device is not read.",
    judges: "It warns where the device begins to slow itself, and fails where it would shut down. \
        The sensors of one CPU or GPU raise one alarm.\n\
        coretemp, k10temp and spd5118 warn at `crit`, and jc42 at `max`. They never fail.\n\
        amdgpu, i915 and xe warn at `crit`, and fail {below_shutdown} °C below `emergency`.\n\
        A thermal zone fails {below_shutdown} °C below its critical trip.\n\
        drivetemp's limits count from 55 °C. If both are the same, it only warns.\n\
        The limits of a mainboard's monitoring chip are not used.\n\
        Any other sensor warns at `max`, or else {below_critical} °C below `crit`, and fails at \
        `crit`.\n\
        With no limits it warns at {cpu_warn} °C for a CPU, {gpu_warn} for a GPU, {nvme_warn} for \
        NVMe, {ssd_warn} for another SSD, {hdd_warn} for a hard disk, {memory_warn} for memory and \
        {other_warn} for the rest.\n\
        A `[[sensor]]` in the policy takes the place of all that.\n\
        These are skipped: placeholders such as 0, 127 and 129 °C, Tctl beside Tdie, the inner \
        sensors of an NVMe drive, and copies of the CPU's reading. An implausible limit is not \
        used, and an implausible reading is unknown.",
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
    /// A sensor fails this far below the limit at which its device or the host shuts down.
    below_shutdown: Limit = 2,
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

const KEY: &str = "temperature_celsius";
const IDLE_DISK_SECONDS: u64 = 1800;

pub(crate) fn grade(context: &mut Context, policy: &Settings, overrides: &[SensorLimits]) {
    let facts = context.facts;
    let thresholds = |sensor: &Sensor| {
        let set = SensorLimits::find(overrides, [&sensor.name, &sensor.identity]);
        Thresholds::of(facts, sensor, policy).overridden_by(set)
    };
    let is_one_package = |a: &Sensor, b: &Sensor| {
        matches!(a.kind(), SensorKind::Cpu | SensorKind::Gpu)
            && (&a.chip, &a.device) == (&b.chip, &b.device)
    };
    for package in facts.sensors.chunk_by(is_one_package) {
        // The worst comes first and raises the alarm. It stays the worst until that has cleared.
        let mut sensors: Vec<_> = package.iter().collect();
        sensors.sort_by_cached_key(|sensor| {
            let limits = limits(&thresholds(sensor), policy);
            let key = || history::key(CheckId::ThermalSensor.name(), &sensor.identity, KEY);
            let shown = context.state.debouncer.shown(key);
            let grade =
                Reading::of(facts, sensor).measured().map(|it| limits.grade(it, shown).max(shown));
            (Reverse(grade.filter(|it| it.is_alarm())), !sensor.label.starts_with("Package"))
        });
        let mut alarm: Option<(Grade, &str)> = None;
        for sensor in sensors {
            let check = context.check(CheckId::ThermalSensor, &sensor.name, &sensor.identity);
            grade_sensor(check, facts, sensor, &thresholds(sensor), policy, alarm);
            let faults = context.checks.last().into_iter().flat_map(|check| &check.faults);
            let own =
                faults.filter(|it| it.key == KEY).map(|it| (it.grade(), &*sensor.name)).next();
            alarm = own.or(alarm);
        }
    }
}

fn limits(thresholds: &Thresholds, policy: &Settings) -> Limits {
    let [warn, fail] = [thresholds.warn, thresholds.fail].map(|it| Limit(it.map(|it| it.celsius)));
    Limits::new::<{ u64::MAX }>(warn, fail)
        .clearing_by(policy.hysteresis.0.unwrap_or(0.0))
        .lasting()
}

/// `alarm` is the one that another sensor of the same package has raised.
fn grade_sensor(
    mut check: CheckBuilder,
    facts: &Facts,
    sensor: &Sensor,
    thresholds: &Thresholds,
    policy: &Settings,
    alarm: Option<(Grade, &str)>,
) {
    check.belongs_to(device_at(facts, &sensor.device));
    check.note("chip", &*sensor.chip);
    // A board's or another device's sensor may answer only while its device is in use, as a
    // wireless card's does.
    if matches!(sensor.kind(), SensorKind::Board | SensorKind::Other) {
        check.may_lapse();
    }
    let reading = Reading::of(facts, sensor);
    let has_measured = check.has_held("measured", matches!(reading, Reading::Measured(_)));
    let celsius = match reading {
        Reading::Measured(celsius) => celsius,
        Reading::Repeated(celsius, why) => {
            check.note(KEY, celsius);
            return check.skip(format!("{celsius:.0} °C; {why}"));
        }
        Reading::Unused(why) => return check.skip(why),
        Reading::Placeholder(celsius) if !has_measured => {
            return check.skip(format!("{celsius:.0} °C is a placeholder, and no reading"));
        }
        Reading::Placeholder(celsius) | Reading::Implausible(celsius) => {
            let advice = "The sensor is absent or broken. If it is always so, switch this check \
                off in the policy.";
            check.doubt(format!("a reading of {celsius:.0} °C is not plausible"), advice);
            return check.unknown(None);
        }
        Reading::Unread => return check.unknown(sensor.unread.as_ref()),
    };
    check.note_some("max_celsius", sensor.max_celsius.and_then(plausible_limit));
    check.note_some("critical_celsius", sensor.critical_celsius.and_then(plausible_limit));
    check.note_some("emergency_celsius", sensor.emergency_celsius.and_then(plausible_limit));
    // A sleeping GPU has cooled since. An idle disk may well spin on, as hot as it was.
    let is_current = |age: &u64| sensor.kind() == SensorKind::Disk && *age < IDLE_DISK_SECONDS;
    if let Some(age) = sensor.age_seconds.filter(|age| !is_current(age)) {
        check.measure(KEY, celsius);
        check.note("age_seconds", age / 60 * 60);
        let age = span(age / 60 * 60);
        return check.finish(format!("{celsius:.0} °C, read {age} ago; its device is at rest"));
    }
    let grade = check.level(KEY, celsius, limits(thresholds, policy));
    let threshold = if grade == Some(Grade::Fail) { thresholds.fail } else { thresholds.warn };
    let limit = threshold.map(|it| format!("; {}", it.words())).unwrap_or_default();
    let summary = format!("{}{limit}", degrees(&check, KEY, celsius));
    match (grade, alarm) {
        (Some(grade), Some((raised, by))) if grade <= raised => {
            return check.skip(format!("{summary}; {by} alarms for it"));
        }
        (Some(grade), _) => _ = check.fault(grade, KEY, &*summary, advice(sensor)),
        (None, _) => {}
    }
    check.finish(summary);
}

/// While an alarm waits to clear, the reading that raised it comes before the present one.
pub(super) fn degrees(check: &CheckBuilder, key: &str, celsius: f64) -> String {
    match check.cause(key) {
        Some(cause) => format!("{cause:.0} °C, and now {celsius:.0} °C"),
        None => format!("{celsius:.0} °C"),
    }
}

fn advice(sensor: &Sensor) -> &'static str {
    match sensor.kind() {
        SensorKind::Cpu | SensorKind::Gpu => {
            "Check its fans, its heat sink and the room's temperature."
        }
        _ => "Check the airflow over it, and the room's temperature.",
    }
}
