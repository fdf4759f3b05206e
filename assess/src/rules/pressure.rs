//! pressure.cpu, pressure.memory and pressure.io

use nodewell_proto::{CheckId, Obstacle, Pressure, Resource};

use super::memory;
use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::own_limits::ECHO_SECONDS;
use crate::rules::{is_obstacle, listed};
use crate::settings::{Limit, Percent, settings};

pub(crate) const CPU: Descriptor = Descriptor {
    title: "Waiting for a CPU",
    reads: "`/proc/pressure/cpu`, and the idle time in `/proc/uptime`.",
    judges: "Warns when some task waited for {cpu_some_warn}% of the last minute. It never fails a \
        node. It names a service or a container that is held at its own limit, and then \
        passes while the CPUs have time to spare.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

pub(crate) const MEMORY: Descriptor = Descriptor {
    title: "Waiting for memory",
    reads: "`/proc/pressure/memory`. Under pressure also each control group's limit, use and \
        pressure.",
    judges: "Warns when all tasks were stalled for {memory_full_warn}% of the last minute. Fails \
        from {memory_full_fail}%, but only while little memory is available. It names a \
        service or a container that waits at its own limit.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

pub(crate) const IO: Descriptor = Descriptor {
    title: "Waiting for I/O",
    reads: "`/proc/pressure/io`. Under pressure also `/proc/diskstats`.",
    judges: "Warns when all tasks were stalled for {io_full_warn}% of the last minute. With idle \
        disks and no network filesystem it passes, since a program that waits in io_uring \
        counts as stalled.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

settings! {
    /// pressure.cpu, pressure.memory and pressure.io: the share of the last minute spent stalled
    [pressure]
    cpu_some_warn: Percent = 80,
    memory_full_warn: Percent = 10,
    memory_full_fail: Percent = 40,
    io_full_warn: Percent = 30,
    io_full_fail: Percent = "off",
}

/// An alarm clears at this share of its limit.
const CLEARING_SHARE: f64 = 0.8;
/// A disk that has work for less of the time keeps nobody waiting for long.
const IDLE_PERCENT: u32 = 10;

/// How one resource's pressure is to be judged just now.
struct Judgement {
    limits: Limits,
    /// What the summary adds about the cause.
    cause: String,
    advice: String,
}

pub(crate) fn grade(context: &mut Context, policy: &Settings, memory: &memory::Settings) {
    let facts = context.facts;
    let ram = facts.ram.clone().unwrap_or_default();
    let is_low = memory::is_low(&ram, memory);
    for pressure in &facts.pressures {
        let (id, mut judgement) = match pressure.resource() {
            Resource::Cpu => (CheckId::PressureCpu, of_cpu(context, pressure, policy)),
            Resource::Memory => {
                let is_plentiful = ram.available_bytes.is_some() && !is_low;
                (CheckId::PressureMemory, of_memory(pressure, is_plentiful, policy))
            }
            Resource::Io => (CheckId::PressureIo, of_io(context, pressure, policy)),
            Resource::Unspecified => continue,
        };
        if context.state.own_limits.explain(pressure.resource(), facts, is_low) {
            judgement.limits = Limits::NONE;
            judgement.cause = "while a run was held at its own limit".to_owned();
        }
        grade_resource(context.host_check(id), pressure, judgement);
    }
}

fn of_cpu(context: &Context, pressure: &Pressure, policy: &Settings) -> Judgement {
    let group = Some(&pressure.limited_group).filter(|group| !group.is_empty());
    let has_spare_cpu = context.state.own_limits.has_spare_cpu(context.facts) == Some(true);
    Judgement {
        limits: if group.is_some() && has_spare_cpu {
            Limits::NONE
        } else {
            Limits::warn(policy.cpu_some_warn)
        },
        cause: group.map(|it| format!("while {it} was held at its own limit")).unwrap_or_default(),
        advice: "Runs are slowed. Give this node fewer at a time.".to_owned(),
    }
}

fn of_memory(pressure: &Pressure, is_plentiful: bool, policy: &Settings) -> Judgement {
    let limits = match is_plentiful {
        true => Limits::warn::<100>(Limit(policy.memory_full_warn.0.or(policy.memory_full_fail.0))),
        false => Limits::new(policy.memory_full_warn, policy.memory_full_fail),
    };
    let (cause, advice) = match &*pressure.limited_group {
        "" => (String::new(), "Give this node fewer runs at a time, or more memory.".to_owned()),
        group => (
            format!("while {group} waited at its own limit"),
            format!("Raise the memory limit of {group}, or find why it needs so much."),
        ),
    };
    Judgement { limits, cause, advice }
}

fn of_io(context: &mut Context, pressure: &Pressure, policy: &Settings) -> Judgement {
    let (now, last_held) = (context.now, &mut context.state.last_held);
    if pressure.disk_busy_percent >= Some(IDLE_PERCENT) {
        last_held.insert("busy disk", now);
    }
    let was_busy = last_held.get("busy disk").is_some_and(|at| now - at < ECHO_SECONDS);
    let network = context.facts.mounts.as_ref().map_or(&[][..], |mounts| &mounts.network);
    let limits = Limits::new(policy.io_full_warn, policy.io_full_fail);
    if was_busy || pressure.disk_busy_percent.is_none() {
        let cause = match pressure.disk_busy_percent {
            Some(IDLE_PERCENT..) => format!("with {} the busiest disk", pressure.busiest_disk),
            _ => String::new(),
        };
        let advice = "Find the busy disk with `iostat -x`. If it is slow under little load, check \
            its health.";
        return Judgement { limits, cause, advice: advice.to_owned() };
    }
    Judgement {
        limits: if network.is_empty() { Limits::NONE } else { limits },
        cause: "while the disks were idle".to_owned(),
        advice: format!("Check the server of {}, and the network to it.", network.join(", ")),
    }
}

/// A minute's average is already smoothed, so it is not debounced.
fn grade_resource(mut check: CheckBuilder, pressure: &Pressure, judgement: Judgement) {
    let why = pressure.unread.as_ref();
    if is_obstacle(why, Obstacle::Missing) || is_obstacle(why, Obstacle::Unsupported) {
        return check.skip("the kernel has PSI off; `psi=1` on its command line turns it on");
    }
    check.unread(why);
    let lines = [
        (pressure.some, ["some_avg10", "some_avg60", "some_avg300"]),
        (pressure.full, ["full_avg10", "full_avg60", "full_avg300"]),
    ];
    for (stall, keys) in lines {
        for (key, value) in
            keys.into_iter().zip(stall.iter().flat_map(|it| [it.avg10, it.avg60, it.avg300]))
        {
            check.note(key, value);
        }
    }
    check.note("limited_group", &*pressure.limited_group);
    let (stall, key, who) = match pressure.resource() {
        Resource::Cpu | Resource::Unspecified => (pressure.some, "some_avg60", "some work"),
        Resource::Memory | Resource::Io => (pressure.full, "full_avg60", "all work"),
    };
    let Some(stall) = stall else {
        return check.skip("this kernel does not tell when all tasks are stalled");
    };
    let Judgement { limits, cause, advice } = judgement;
    let summary = listed([format!("{who} stalled {:.0}% of the last minute", stall.avg60), cause]);
    let margin = limits.warn.or(limits.fail).unwrap_or(0.0) * (1.0 - CLEARING_SHARE);
    if let Some(grade) = check.level(key, stall.avg60, limits.clearing_by(margin)) {
        check.fault(grade, key, &*summary, advice);
    }
    check.finish(summary);
}
