//! policy.ignore

use nodewell_proto::{Check, CheckId, Family};

use super::thermal::SensorLimits;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::settings::is_named;

pub(crate) const IGNORE: Descriptor = Descriptor {
    title: "Each `[[ignore]]` and `[[sensor]]` applies to something",
    reads: "The policy, and the other checks.",
    judges: "Names each `[[ignore]]` or `[[sensor]]` that matches no check of this host. That is no \
        fault, since one policy may serve unlike hosts.",
    section: None,
    subjects: Subjects::Host,
};

const MAX_NAMED: usize = 4;

/// This must run after every other rule.
pub(crate) fn grade(context: &mut Context, sensors: &[SensorLimits]) {
    for ignore in context.ignores {
        // Runs come and go, and a burn-in makes its checks after these.
        let is_elsewhere =
            matches!(Family::of(ignore.id.name()), Some(Family::Workload | Family::BurnIn));
        if !is_elsewhere && !context.checks.iter().any(|check| ignore.matches(check)) {
            let name = format!("{} {}", ignore.id, ignore.subject.as_deref().unwrap_or("*"));
            name_unused(context, "ignore", &name, ignore.id);
        }
    }
    for SensorLimits { subject, .. } in sensors {
        let is_it = |check: &Check| {
            (check.is(CheckId::ThermalSensor) || check.is(CheckId::DiskSmart))
                && is_named(subject, [&check.subject, &check.identity])
        };
        if !context.checks.iter().any(is_it) {
            name_unused(context, "sensor", &format!("sensor {subject}"), CheckId::ThermalSensor);
        }
    }
}

fn name_unused(context: &mut Context, table: &str, name: &str, id: CheckId) {
    if context.has_check(CheckId::PolicyIgnore, name) {
        return;
    }
    let of_id = context.checks.iter().filter(|it| it.is(id) && !it.subject.is_empty());
    let subjects: Vec<_> = of_id.take(MAX_NAMED + 1).map(|check| &*check.subject).collect();
    let known = match subjects.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!("; this host has {}", subjects.join(", ")),
        _ => format!("; this host has {} and more", subjects[..MAX_NAMED].join(", ")),
    };
    let summary = format!("this [[{table}]] matches nothing{known}");
    context.check(CheckId::PolicyIgnore, name, name).skip(summary);
}
