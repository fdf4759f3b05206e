//! thermal.fan

use nodewell_proto::{CheckId, DeviceClass, Facts, Fan, Grade, Obstacle, Sensor, SensorKind};

use super::thermal;
use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::is_obstacle;

pub(crate) const FAN: Descriptor = Descriptor {
    title: "Each fan",
    reads: "`fan*_input`, `_min`, `_alarm` and `_fault` under `/sys/class/hwmon`.",
    judges: "Fails when its alarm or fault flag is set, or when it has stopped and its device is \
        within {fan_margin} °C of a warning. A fan that rests on a cool device, and an empty \
        header, are no fault.",
    section: Some(thermal::Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Sensor],
        none: "no fan sensor",
        vanished: Vanished::KeepsFaults,
    },
};

const ADVICE: &str = "Check that the fan is plugged in and turns freely. If not, replace it.";
/// What a tachometer with no signal can work out to.
const IMPOSSIBLE_RPM: u64 = 60_000;
/// A lower minimum is what the chip's register happened to hold, such as 10 rpm on ITE's chips.
const LEAST_REAL_MINIMUM: u64 = 200;

pub(crate) fn grade(context: &mut Context, policy: &thermal::Settings) {
    let facts = context.facts;
    for fan in &facts.fans {
        grade_fan(context.check(CheckId::ThermalFan, &fan.name, &fan.identity), facts, fan, policy);
    }
}

fn grade_fan(mut check: CheckBuilder, facts: &Facts, fan: &Fan, policy: &thermal::Settings) {
    check.belongs_to(device_at(facts, &fan.device));
    if is_obstacle(fan.unread.as_ref(), Obstacle::Asleep) {
        return check.asleep("its device is asleep");
    }
    check.unread(fan.unread.as_ref());
    let rpm = fan.rpm.filter(|rpm| *rpm < IMPOSSIBLE_RPM);
    match (rpm, fan.rpm) {
        (Some(rpm), _) => _ = check.level("speed_rpm", rpm as f64, Limits::NONE),
        (None, Some(rpm)) => check.doubt(format!("a speed of {rpm} rpm is not plausible"), ADVICE),
        (None, None) => {}
    }
    let has_turned = check.has_held("turning", rpm > Some(0));
    // Some chips raise the alarm of an empty header although no minimum is set.
    let is_empty_header = !has_turned && fan.min_rpm.is_some_and(|min| min < LEAST_REAL_MINIMUM);
    if check.lasts("alarm", fan.fault || (fan.alarm && !is_empty_header)) {
        let speed = rpm.map(|rpm| format!(", at {rpm} rpm")).unwrap_or_default();
        check.fault(Grade::Fail, "alarm", format!("its alarm is set{speed}"), ADVICE);
    }
    let Some(rpm) = rpm else { return check.unknown(None) };

    let mut sensors = facts.sensors.iter().filter(|sensor| rpm == 0 && sensor.device == fan.device);
    let is_on_gpu = sensors.clone().any(|sensor| sensor.kind() == SensorKind::Gpu);
    let is_on_board = sensors.clone().any(|sensor| sensor.kind() == SensorKind::Board);
    let if_hot = |sensor: &Sensor| {
        let hot = thermal::limits(facts, sensor, policy).0.warn? - policy.fan_margin.0?;
        thermal::reading(sensor).filter(|celsius| *celsius >= hot && !sensor.asleep)
    };
    // Beside fans that turn, one that never has is an empty header. A mainboard's headers can all
    // be empty, as when its BMC drives the fans.
    let is_alone = || {
        let mut others =
            facts.fans.iter().filter(|it| it.device == fan.device && it.identity != fan.identity);
        !others.any(|other| is_on_board || other.rpm > Some(0))
    };
    let heat = sensors.find_map(if_hot).filter(|_| has_turned || is_alone());
    if check.lasts("stopped", heat.is_some()) {
        let heat = heat.map_or("was hot".to_owned(), |celsius| format!("is at {celsius:.0} °C"));
        check.fault(Grade::Fail, "stopped", format!("it stopped, and its device {heat}"), ADVICE);
    }
    match rpm {
        0 if has_turned || is_on_gpu => check.finish("at rest"),
        0 => check.skip("at rest, or an empty header"),
        rpm => check.finish(format!("{rpm} rpm")),
    }
}
