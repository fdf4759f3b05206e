//! power.supply

pub(crate) mod bmc;
pub(crate) mod cpu;

use nodewell_proto::{CheckId, DeviceClass, Grade, PowerAlarm, PowerMonitor};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::settings::{Percent, Span, settings};
use crate::words::count;

pub(crate) const SUPPLY: Descriptor = Descriptor {
    title: "Voltages and power supplies",
    reads: "The `in*_alarm`, `curr*_alarm` and `power*_alarm` files under `/sys/class/hwmon`.",
    judges: "Warns while an alarm is raised. A mainboard's chip is believed only where its limits \
        make sense and the reading is outside them. A Raspberry Pi's weak supply warns for \
        {window}, since it comes and goes with the load.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Sensor],
        none: "no alarm for voltage or power",
        vanished: Vanished::KeepsFaults,
    },
};

settings! {
    /// power.supply, power.cpu and bmc.log
    [power]
    /// A busy CPU warns below this share of its top speed, if it is below its base speed too.
    slow_cpu_warn: Percent = 45,
    window: Span = "24h",
}

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let now = context.now as u64;
    for monitor in &context.facts.power_monitors {
        let check = context.check(CheckId::PowerSupply, &monitor.name, &monitor.identity);
        grade_monitor(check, monitor, now, policy);
    }
    cpu::grade(context, policy);
    bmc::grade(context, policy);
}

fn grade_monitor(mut check: CheckBuilder, monitor: &PowerMonitor, now: u64, policy: &Settings) {
    check.unread(monitor.unread.as_ref());
    if monitor.alarms == 0 {
        return check.unknown(None);
    }
    let believed =
        monitor.raised.iter().filter(|alarm| !monitor.on_mainboard || is_outside_limits(alarm));
    let believed: Vec<_> = believed.collect();
    check.measure("alarms", believed.len() as u64);
    if monitor.chip == "rpi_volt" {
        // The time is rounded up to the hour, so that the saved state seldom changes.
        let seen = check.peak_since_boot(
            "weak",
            if believed.is_empty() { 0 } else { now / 3600 * 3600 + 3600 },
        );
        if seen > 0 && now < seen.saturating_add(policy.window.0) {
            let advice = "Use a stronger power supply, and a short, thick cable.";
            check
                .fault(Grade::Warn, "undervoltage", "the supply's voltage drops too low", advice)
                .recurring();
        }
    } else if check.lasts("raised", !believed.is_empty()) {
        let named: Vec<_> = believed.iter().map(|alarm| describe(alarm)).collect();
        let summary = if named.is_empty() {
            "an alarm has just cleared".to_owned()
        } else {
            named.join(", ")
        };
        let advice = "Check the power supply, its cables and what feeds it.";
        check
            .fault(Grade::Warn, "raised", summary, advice)
            .of_parts(believed.iter().map(|it| &it.file));
    }
    check.finish(format!("{} clear", count(monitor.alarms.into(), "alarm")));
}

/// Firmware leaves most limits of such a chip at zero or at random, and many inputs unwired.
fn is_outside_limits(alarm: &PowerAlarm) -> bool {
    let (Some(value), Some(min), Some(max)) = (alarm.value, alarm.min, alarm.max) else {
        return false;
    };
    0.0 < min
        && min < max
        && max <= 1.5 * min
        && (min / 2.0..max * 1.5).contains(&value)
        && !(min..=max).contains(&value)
}

/// Such as `vin lcrit alarm at 88 V`.
fn describe(alarm: &PowerAlarm) -> String {
    let (input, what) = alarm.file.split_once('_').unwrap_or_default();
    let unit = match input.as_bytes().first() {
        Some(b'i') => "V",
        Some(b'c') => "A",
        _ => "W",
    };
    let name = if alarm.label.is_empty() { input } else { &alarm.label };
    let reading =
        alarm.value.map(|value| format!(" at {} {unit}", (value * 100.0).round() / 100.0));
    format!("{name} {}{}", what.replace('_', " "), reading.unwrap_or_default())
}
