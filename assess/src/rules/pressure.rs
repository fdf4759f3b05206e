//! pressure.cpu, pressure.memory and pressure.io

use nodewell_proto::{Obstacle, Pressure, Resource};

use super::is_obstacle;
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;

/// An alarm clears at this share of its limit.
const CLEARING_SHARE: f64 = 0.8;

pub(super) fn grade(sheet: &mut Sheet) {
    for pressure in &sheet.facts.pressures {
        let id = match pressure.resource() {
            Resource::Cpu => CheckId::PressureCpu,
            Resource::Memory => CheckId::PressureMemory,
            Resource::Io => CheckId::PressureIo,
            Resource::Unspecified => continue,
        };
        let own_limits = &sheet.past.own_limits;
        let is_a_runs_own = own_limits.explain(pressure.resource(), sheet.facts, sheet.policy);
        grade_resource(sheet.draft_for_host(id), pressure, is_a_runs_own);
    }
}

/// A minute's average has lasted by its nature, so it counts at once.
fn grade_resource(mut draft: Draft, pressure: &Pressure, is_a_runs_own: bool) {
    let why = pressure.unread.as_ref();
    if is_obstacle(why, Obstacle::Missing) || is_obstacle(why, Obstacle::Unsupported) {
        return draft.skip("the kernel has PSI off; `psi=1` on its command line turns it on");
    }
    draft.unread(why);
    let lines = [
        (pressure.some, ["some_avg10", "some_avg60", "some_avg300"]),
        (pressure.full, ["full_avg10", "full_avg60", "full_avg300"]),
    ];
    for (stall, keys) in lines {
        for (key, value) in
            keys.into_iter().zip(stall.iter().flat_map(|it| [it.avg10, it.avg60, it.avg300]))
        {
            draft.note(key, value);
        }
    }
    let policy = &draft.policy().pressure;
    let (stall, key, limits, who, advice) = match pressure.resource() {
        Resource::Memory => (
            pressure.full,
            "full_avg60",
            Limits::new(policy.memory_full_warn, policy.memory_full_fail),
            "all work",
            "Give this node fewer runs at a time, or more memory.",
        ),
        Resource::Io => (
            pressure.full,
            "full_avg60",
            Limits::new(policy.io_full_warn, policy.io_full_fail),
            "all work",
            "Find the busy disk with `iostat -x`. If it is slow under little load, check its \
             health.",
        ),
        Resource::Cpu | Resource::Unspecified => (
            pressure.some,
            "some_avg60",
            Limits::warn(policy.cpu_some_warn),
            "some work",
            "Runs are slowed. Give this node fewer at a time.",
        ),
    };
    let Some(stall) = stall else {
        return draft.skip("this kernel does not tell when all tasks are stalled");
    };
    let summary = format!("{who} stalled {:.0}% of the last minute", stall.avg60);
    if is_a_runs_own {
        draft.level(key, stall.avg60, Limits::NONE);
        return draft.finish(format!("{summary}, while a run was held at its own limit"));
    }
    let margin = limits.warn.or(limits.fail).unwrap_or(0.0) * (1.0 - CLEARING_SHARE);
    if let Some(grade) = draft.level(key, stall.avg60, limits.clearing_by(margin)) {
        draft.fault(grade, key, &*summary, advice);
    }
    draft.finish(summary);
}
