//! workload.cpu, workload.memory and workload.io
//!
//! These checks warn of what the node does to a run, and only show what a run does to itself. They
//! have no gauges, since a series for each container would fill the node's history.

use nodewell_proto::{CheckId, DeviceClass, Fault, Grade, Resource, Workload};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::own_limits::{has_run_out, is_thrashing, stalls};
use crate::rules::listed;
use crate::settings::{Percent, settings};
use crate::words::{binary_size, count, percent, tenths};

pub(crate) const CPU: Descriptor = Descriptor {
    title: "The CPU time, throttling and processes of each run",
    reads: "`cpu.stat`, `cpu.max`, `pids.current` and `cpu.pressure` of its container's control \
        group, or their like in cgroup v1.",
    judges: "Warns when all of a run waited for a CPU for {cpu_full_warn}% of the last minute, and \
        it has never been throttled. Throttling at its own limit is shown, and is no fault.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Workload],
        none: "no run",
        vanished: Vanished::Ends,
    },
};

pub(crate) const MEMORY: Descriptor = Descriptor {
    title: "The memory and OOM kills of each run",
    reads: "`memory.current`, `.stat`, `.peak`, `.max`, `.events` and `.pressure` of its \
        container's control group, or their like in cgroup v1.",
    judges: "Warns when a process of a run was killed because the host ran out of memory. A kill at \
        its own limit is shown, and is no fault.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Workload],
        none: "no run",
        vanished: Vanished::Ends,
    },
};

pub(crate) const IO: Descriptor = Descriptor {
    title: "What each run has read and written",
    reads: "`io.stat` and `io.pressure` of its container's control group, or \
        `blkio.throttle.io_service_bytes` in cgroup v1.",
    judges: "Warns only if the policy sets `io_full_warn`, since a run can keep a sound disk busy \
        by itself.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Workload],
        none: "no run",
        vanished: Vanished::Ends,
    },
};

settings! {
    /// workload.cpu and workload.io: the share of the last minute in which all of a run was stalled
    [workload]
    /// A run that has used up its own CPU limit is not judged,
    cpu_full_warn: Percent = 80,
    /// nor one that waits for memory at its own limit.
    io_full_warn: Percent = "off",
}

type Rule = fn(CheckBuilder, &Workload, &Settings);

/// The length to which Docker and kubectl shorten a container's id.
const SHORT_ID: usize = 12;
/// A starved run clears this many points below the limit.
const CLEARING_MARGIN: f64 = 15.0;

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    for workload in &context.facts.workloads {
        let id = &workload.container_id;
        let subject = match workload.service {
            true => format!("{}/{}", workload.sandbox, id.get(..SHORT_ID).unwrap_or(id)),
            false => workload.sandbox.clone(),
        };
        let rules: [(_, Rule); 3] = [
            (CheckId::WorkloadCpu, cpu),
            (CheckId::WorkloadMemory, memory),
            (CheckId::WorkloadIo, io),
        ];
        for (kind, rule) in rules {
            let mut check = context.check(kind, &subject, id);
            check.may_lapse();
            rule(check, workload, policy);
        }
    }
}

fn cpu(mut check: CheckBuilder, workload: &Workload, policy: &Settings) {
    let Some(microseconds) = workload.cpu_microseconds else {
        return unmeasured(check, workload, "CPU time");
    };
    let seconds = tenths(microseconds as f64 / 1e6);
    let limit = workload.cpu_limit_millicores.map(|millicores| millicores as f64 / 1000.0);
    let periods = workload.throttled_periods.zip(workload.cpu_periods);
    let throttled = periods.map(|(throttled, all)| percent(throttled, all));
    check.measure("cpu_seconds", seconds);
    check.note_some("limit_cpus", limit);
    check.note_some("throttled_percent", throttled);
    check.note_some("processes", workload.processes);

    let limits = Limits::warn(policy.cpu_full_warn).clearing_by(CLEARING_MARGIN);
    let shown = if check.had_fault("full_avg60") { Grade::Warn } else { Grade::Pass };
    let starved = stalled(&mut check, workload, Resource::Cpu).filter(|share| {
        workload.throttled_periods() == 0 && limits.grade(*share, shown).is_alarm()
    });
    if let Some(share) = starved {
        check
            .fault(
                Grade::Warn,
                "full_avg60",
                format!("other work kept it from the CPUs for {share:.0}% of the last minute"),
                "Give this node fewer runs at a time, or runs that ask for more CPU.",
            )
            .recurring();
    }
    let throttling = throttled.zip(limit).filter(|(share, _)| *share > 0.0).map(|(share, cpus)| {
        format!("throttled {share}% of the time at its own limit of {cpus} CPU")
    });
    check.finish(listed([format!("{seconds} s of CPU"), throttling.unwrap_or_default()]));
}

fn memory(mut check: CheckBuilder, workload: &Workload, _: &Settings) {
    let Some(bytes) = workload.working_set_bytes else {
        return unmeasured(check, workload, "memory");
    };
    check.measure("working_set_bytes", bytes);
    check.note_some("peak_working_set_bytes", workload.peak_working_set_bytes);
    check.note_some("peak_bytes", workload.peak_memory_bytes);
    check.note_some("limit_bytes", workload.memory_limit_bytes);
    check.note_some("oom_kills", workload.oom_kills);
    stalled(&mut check, workload, Resource::Memory);

    let kills = workload.oom_kills();
    let mut at_its_limit = String::new();
    if kills > 0 && has_run_out(workload) {
        at_its_limit = format!("{} at its own limit", count(kills, "OOM kill"));
    } else if kills > 0 {
        check.note(Fault::HOST_OOM_KILLS, kills);
        check.fault(
            Grade::Warn,
            Fault::HOST_OOM_KILLS,
            format!("{} below its own limit: the host ran out of memory", count(kills, "OOM kill")),
            "Give this node fewer runs at a time, or runs that ask for as much memory as they use.",
        );
    }
    let limit = workload.memory_limit_bytes.map(|limit| format!(" of {}", binary_size(limit)));
    check.finish(listed([
        format!("{}{} in use", binary_size(bytes), limit.unwrap_or_default()),
        format!("{} at most", binary_size(workload.peak_working_set_bytes())),
        at_its_limit,
    ]));
}

fn io(mut check: CheckBuilder, workload: &Workload, policy: &Settings) {
    let Some((read, written)) = workload.read_bytes.zip(workload.written_bytes) else {
        return unmeasured(check, workload, "I/O");
    };
    check.measure("read_bytes", read);
    check.note("written_bytes", written);
    let limits = Limits::warn(policy.io_full_warn);
    if let Some(share) = stalled(&mut check, workload, Resource::Io)
        && limits.grade(share, Grade::Pass).is_alarm()
        && !is_thrashing(workload)
    {
        check.fault(
            Grade::Warn,
            "full_avg60",
            format!("it waited for I/O for {share:.0}% of the last minute"),
            "Find the busy disk with `iostat -x`. If it is slow under little load, check its health.",
        ).recurring();
    }
    check.finish(format!("{} read, {} written", binary_size(read), binary_size(written)));
}

/// Notes a container's pressure, and gives the share of the last minute in which all of it was
/// stalled.
fn stalled(check: &mut CheckBuilder, workload: &Workload, resource: Resource) -> Option<f64> {
    let (some, full) = stalls(workload, resource);
    check.note_some("some_avg60", some.map(|stall| stall.avg60));
    check.note_some("full_avg60", full.map(|stall| stall.avg60));
    full.map(|stall| stall.avg60)
}

fn unmeasured(check: CheckBuilder, workload: &Workload, what: &str) {
    match &workload.unread {
        None => check.skip(format!("its control group does not count {what}")),
        why => check.unknown(why.as_ref()),
    }
}
