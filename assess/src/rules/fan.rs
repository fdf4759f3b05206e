//! thermal.fan

use nodewell_proto::{CheckId, DeviceClass, Facts, Fan, Grade, Obstacle, Sensor, SensorKind};

use super::thermal::{self, Reading, Thresholds};
use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::is_obstacle;
use crate::settings::Limit;

pub(crate) const FAN: Descriptor = Descriptor {
    title: "Each fan",
    reads: "`fan*_input`, `_min`, `_alarm` and `_fault` under `/sys/class/hwmon`, and `pwm*` while \
        a fan is stopped.",
    judges: "A fan that turns warns at 80% of its minimum speed, or below that minimum with its \
        alarm set, and fails at half of it. A flag alone is no fault, since chips latch them.\n\
        A stopped fan fails if it was ever seen turning, and it is driven at full power, its \
        alarm is set or its device is within {fan_margin} °C of a warning.\n\
        One that was never seen turning is taken for an empty header. It fails at full power only \
        on `pwmfan`, and as the only fan of a hot device. It warns if its alarm is set for a \
        minimum that no other header has.",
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
/// A lower minimum is the least that a chip's register can hold: 10 rpm on ITE's, 329 on a W83795.
const MIN_REAL_MINIMUM: u64 = 350;
const FULL_PWM: u32 = 250;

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
    let Some(rpm) = fan.rpm.filter(|rpm| *rpm < IMPOSSIBLE_RPM) else {
        if let Some(rpm) = fan.rpm {
            check.doubt(format!("a speed of {rpm} rpm is not plausible"), ADVICE);
        }
        return check.unknown(None);
    };
    check.note_some("pwm", fan.pwm);
    let sensors: Vec<_> = facts.sensors.iter().filter(|it| it.device == fan.device).collect();
    let is_on = |kind| sensors.iter().any(|sensor| sensor.kind() == kind);
    // A GPU's minimum is the least speed that can be set, and it rests below that.
    let minimum = fan
        .min_rpm
        .filter(|min| (MIN_REAL_MINIMUM..IMPOSSIBLE_RPM).contains(min) && !is_on(SensorKind::Gpu));
    speed(&mut check, fan, rpm, minimum);

    // The input of an empty header can pick up a stray pulse.
    let is_turning = check.lasts("turning", rpm > 0);
    let has_turned = check.peak_ever("turning", is_turning.into()) > 0;
    let standing =
        StoppedFan { facts, fan, minimum, has_turned, is_on_board: is_on(SensorKind::Board) };
    let why = (rpm == 0).then(|| standing.fault(&sensors, policy)).flatten();
    if check.lasts("stopped", why.is_some()) {
        let summary = why.unwrap_or_else(|| format!("it stood still, and now has {rpm} rpm"));
        check.fault(Grade::Fail, "stopped", summary, ADVICE);
    } else if check.lasts("missing", rpm == 0 && standing.is_missed()) {
        let advice = "Check that the fan is plugged in and turns freely. If this header is empty, \
            switch this check off for it in the policy.";
        let summary = format!("it has not turned, although its minimum is {} rpm", fan.min_rpm());
        check.fault(Grade::Warn, "missing", summary, advice);
    }
    match rpm {
        0 if has_turned || is_on(SensorKind::Gpu) => check.finish("at rest"),
        0 => check.skip("at rest, or an empty header"),
        rpm => check.finish(format!("{rpm} rpm")),
    }
}

/// Some controllers regulate to the minimum itself, so a little less is no fault without an alarm.
fn speed(check: &mut CheckBuilder, fan: &Fan, rpm: u64, minimum: Option<u64>) {
    let least = minimum.filter(|_| rpm > 0).map(|minimum| minimum as f64);
    let warn = least.map(|least| if fan.alarm || fan.fault { least - 1.0 } else { least * 0.8 });
    let limits = Limits::new::<{ u64::MAX }>(Limit(warn), Limit(least.map(|least| least / 2.0)));
    if let Some(grade) = check.level("speed_rpm", rpm as f64, limits.falling().lasting()) {
        let speed = match check.cause("speed_rpm") {
            Some(cause) => format!("{cause} rpm, and now {rpm}"),
            None => format!("{rpm} rpm"),
        };
        check.fault(
            grade,
            "speed_rpm",
            format!("{speed}; its minimum is {} rpm", fan.min_rpm()),
            ADVICE,
        );
    }
}

/// A fan at 0 rpm, which may be resting, dead or not there.
struct StoppedFan<'a> {
    facts: &'a Facts,
    fan: &'a Fan,
    minimum: Option<u64>,
    has_turned: bool,
    is_on_board: bool,
}

impl StoppedFan<'_> {
    fn fault(&self, sensors: &[&Sensor], policy: &thermal::Settings) -> Option<String> {
        let Self { facts, fan, has_turned, .. } = *self;
        let if_hot = |sensor: &&Sensor| {
            let hot = Thresholds::of(facts, sensor, policy).warn?.celsius - policy.fan_margin.0?;
            Reading::of(facts, sensor)
                .measured()
                .filter(|celsius| *celsius >= hot && !sensor.asleep)
        };
        // A mainboard's headers can all be empty, as when its BMC drives the fans.
        let is_alone = !self.others().any(|other| self.is_on_board || other.rpm > Some(0));
        let is_flagged = fan.fault || (fan.alarm && fan.min_rpm != Some(0));
        if let Some(celsius) = sensors.iter().find_map(if_hot).filter(|_| has_turned || is_alone) {
            Some(format!("it stopped, and its device is at {celsius:.0} °C"))
        } else if fan.pwm >= Some(FULL_PWM) && (has_turned || fan.chip == "pwmfan") {
            Some("it has 0 rpm, although it is driven at full power".to_owned())
        } else if has_turned && is_flagged && fan.pwm != Some(0) {
            Some("it has 0 rpm, and its alarm is set".to_owned())
        } else {
            // A chip that serves one fan, as a power supply's does, has no empty header.
            let is_only = !self.is_on_board && self.others().next().is_none();
            (fan.fault && is_only)
                .then(|| "it has 0 rpm, and its chip says that it is broken".to_owned())
        }
    }

    /// Whether a fan is expected here. Firmware gives all headers one minimum, so a different one
    /// was set for a real fan.
    fn is_missed(&self) -> bool {
        let is_own = self.minimum.is_some() && self.others().all(|it| it.min_rpm != self.minimum);
        is_own && self.fan.alarm && self.fan.pwm != Some(0)
    }

    fn others(&self) -> impl Iterator<Item = &Fan> {
        self.facts
            .fans
            .iter()
            .filter(|it| it.device == self.fan.device && it.identity != self.fan.identity)
    }
}
