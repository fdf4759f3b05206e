//! policy.ignore

use nodewell_proto::{CheckId, Family};

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};

pub(crate) const IGNORE: Descriptor = Descriptor {
    title: "Each `[[ignore]]` switches something off",
    reads: "The policy, and the other checks.",
    judges: "Names each `[[ignore]]` that matches no check of this host. That is no fault, since \
        one policy may serve unlike hosts.",
    section: None,
    subjects: Subjects::Host,
};

/// Comes after every other rule.
pub(crate) fn grade(context: &mut Context) {
    for ignore in context.ignores {
        // Runs come and go, and a burn-in makes its checks after these.
        let is_elsewhere =
            matches!(Family::of(ignore.id.name()), Some(Family::Workload | Family::BurnIn));
        let name = format!("{} {}", ignore.id, ignore.subject.as_deref().unwrap_or("*"));
        if is_elsewhere
            || context.checks.iter().any(|check| ignore.matches(check))
            || context.has_check(CheckId::PolicyIgnore, &name)
        {
            continue;
        }
        let of_id = context.checks.iter().filter(|it| it.is(ignore.id) && !it.subject.is_empty());
        let subjects: Vec<_> = of_id.take(MAX_NAMED + 1).map(|check| &*check.subject).collect();
        let known = match subjects.len() {
            0 => String::new(),
            1..=MAX_NAMED => format!("; this host has {}", subjects.join(", ")),
            _ => format!("; this host has {} and more", subjects[..MAX_NAMED].join(", ")),
        };
        let summary = format!("this [[ignore]] matches nothing{known}");
        context.check(CheckId::PolicyIgnore, &name, &name).skip(summary);
    }
}

const MAX_NAMED: usize = 4;
