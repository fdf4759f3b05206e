//! thermal.sensor and thermal.throttle

use nodewell_proto::{DiskKind, Facts, Sensor, SensorKind, Throttling};

use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::policy::{self, Limit};
use crate::words::{count, percent, span};

/// Limits that a driver shows whatever the hardware can take.
const PLACEHOLDER_MAXIMA: [(&str, f64); 2] = [("k10temp", 70.0), ("spd5118", 55.0)];
const IDLE_DISK_SECONDS: u64 = 1800;
/// In events or milliseconds: the most that the burst of work at boot explains.
const THROTTLED_AT_START: u64 = 60_000;

pub(super) fn grade(sheet: &mut Sheet) {
    let facts = sheet.facts;
    for sensor in &facts.sensors {
        grade_sensor(
            sheet.draft(CheckId::ThermalSensor, &sensor.name, &sensor.identity),
            facts,
            sensor,
        );
    }
    if let Some(throttling) = &facts.throttling {
        grade_throttling(sheet.draft_for_host(CheckId::ThermalThrottle), throttling);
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
pub(super) fn limits(
    facts: &Facts,
    sensor: &Sensor,
    policy: &policy::Thermal,
) -> (Limits, &'static str) {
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

fn default_limit(facts: &Facts, sensor: &Sensor, policy: &policy::Thermal) -> Limit {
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

fn grade_sensor(mut draft: Draft, facts: &Facts, sensor: &Sensor) {
    draft.note("chip", &*sensor.chip);
    if is_unwired(sensor) {
        return draft.skip("nothing seems to be wired to this input");
    }
    let Some(celsius) = reading(sensor) else {
        if let Some(celsius) = sensor.celsius {
            let advice = "The sensor is absent or broken. If it is always so, switch this check \
                off in the policy.";
            draft.doubt(format!("a reading of {celsius:.0} °C is not plausible"), advice);
        }
        return draft.unknown(sensor.unread.as_ref());
    };
    draft.note_some("max_celsius", sensor.max_celsius.and_then(plausible_limit));
    draft.note_some("critical_celsius", sensor.critical_celsius.and_then(plausible_limit));
    // A sleeping GPU has cooled since. An idle disk may well spin on, as hot as it was.
    let is_current = |age: &u64| sensor.kind() == SensorKind::Disk && *age < IDLE_DISK_SECONDS;
    if let Some(age) = sensor.age_seconds.filter(|age| !is_current(age)) {
        draft.note("temperature_celsius", celsius);
        draft.note("age_seconds", age / 60 * 60);
        return draft.finish(format!(
            "{celsius:.0} °C, read {} ago; its device is at rest",
            span(age / 60 * 60)
        ));
    }
    let (limits, name) = limits(facts, sensor, &draft.policy().thermal);
    let grade = draft.level("temperature_celsius", celsius, limits);
    let summary = match (limits.warn, limits.fail) {
        (_, Some(critical)) if name.is_empty() || grade == Some(nodewell_proto::Grade::Fail) => {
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
        draft.fault(grade, "temperature_celsius", &*summary, advice);
    }
    draft.finish(summary);
}

fn grade_throttling(mut draft: Draft, throttling: &Throttling) {
    const ADVICE: &str =
        "Runs on this node are slowed. Check the CPU's fans, heat sink and thermal paste.";
    let policy = &draft.policy().throttle;
    draft.unread(throttling.unread.as_ref());
    let Some(events) = throttling.events else { return draft.unknown(None) };
    let new_events =
        draft.boot_counter("events", events, policy.window).recent_beyond_start(THROTTLED_AT_START);
    if let Some(milliseconds) = throttling.milliseconds {
        let growth = draft.boot_counter("throttled_milliseconds", milliseconds, policy.window);
        let share = percent(growth.recent_beyond_start(THROTTLED_AT_START), policy.window.0 * 1000)
            .min(100.0);
        if let Some(grade) =
            draft.level("throttled_percent", share, Limits::warn(policy.time_warn).clearing_by(2.0))
        {
            draft.fault(
                grade,
                "throttled_percent",
                format!("throttled for {share:.0}% of {}", policy.window),
                ADVICE,
            );
        }
    } else if let Some(grade) = Limits::warn(policy.events_warn).reached_by(new_events) {
        draft.fault(
            grade,
            "events",
            format!("throttled {} in {}", count(new_events, "time"), policy.window),
            ADVICE,
        );
    }
    draft.finish(format!("throttled {} since boot", count(events, "time")));
}
