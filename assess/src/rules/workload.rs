//! workload.cpu, workload.memory and workload.io
//!
//! They warn of what the node does to a run, and only show what a run does to itself. They have no
//! gauges, since a series for each container would fill the node's history.

use nodewell_proto::{Grade, Resource, Workload};

use super::listed;
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::own_limits::{has_run_out, is_thrashing, stalls};
use crate::words::{binary_size, count, percent, tenths};

/// As Docker and kubectl shorten it.
const SHORT_ID: usize = 12;
/// A starved run clears this many points below the limit.
const CLEARING_MARGIN: f64 = 15.0;

pub(super) fn grade(sheet: &mut Sheet) {
    let starved_before = std::mem::take(&mut sheet.past.starved);
    for workload in &sheet.facts.workloads {
        let id = &workload.container_id;
        let subject = match workload.service {
            true => format!("{}/{}", workload.sandbox, id.get(..SHORT_ID).unwrap_or(id)),
            false => workload.sandbox.clone(),
        };
        let draft = sheet.draft(CheckId::WorkloadCpu, &subject, id);
        if cpu(draft, workload, starved_before.contains(id)) {
            sheet.past.starved.push(id.clone());
        }
        memory(sheet.draft(CheckId::WorkloadMemory, &subject, id), workload);
        io(sheet.draft(CheckId::WorkloadIo, &subject, id), workload);
    }
}

/// Gives whether it is starved.
fn cpu(mut draft: Draft, workload: &Workload, was_starved: bool) -> bool {
    let Some(microseconds) = workload.cpu_microseconds else {
        unmeasured(draft, workload, "CPU time");
        return false;
    };
    let seconds = tenths(microseconds as f64 / 1e6);
    let limit = workload.cpu_limit_millicores.map(|millicores| millicores as f64 / 1000.0);
    let periods = workload.throttled_periods.zip(workload.cpu_periods);
    let throttled = periods.map(|(throttled, all)| percent(throttled, all));
    draft.note("cpu_seconds", seconds);
    draft.note_some("limit_cpus", limit);
    draft.note_some("throttled_percent", throttled);
    draft.note_some("processes", workload.processes);

    let limits = Limits::warn(draft.policy().workload.cpu_full_warn).clearing_by(CLEARING_MARGIN);
    let shown = if was_starved { Grade::Warn } else { Grade::Pass };
    let starved = stalled(&mut draft, workload, Resource::Cpu).filter(|share| {
        workload.throttled_periods() == 0 && limits.grade(*share, shown).is_alarm()
    });
    if let Some(share) = starved {
        draft.fault(
            Grade::Warn,
            "full_avg60",
            format!("other work kept it from the CPUs for {share:.0}% of the last minute"),
            "Give this node fewer runs at a time, or runs that ask for more CPU.",
        );
    }
    let throttling = throttled.zip(limit).filter(|(share, _)| *share > 0.0).map(|(share, cpus)| {
        format!("throttled {share}% of the time at its own limit of {cpus} CPU")
    });
    draft.finish(listed([format!("{seconds} s of CPU"), throttling.unwrap_or_default()]));
    starved.is_some()
}

fn memory(mut draft: Draft, workload: &Workload) {
    let Some(bytes) = workload.working_set_bytes else {
        return unmeasured(draft, workload, "memory");
    };
    draft.note("working_set_bytes", bytes);
    draft.note_some("peak_working_set_bytes", workload.peak_working_set_bytes);
    draft.note_some("peak_bytes", workload.peak_memory_bytes);
    draft.note_some("limit_bytes", workload.memory_limit_bytes);
    draft.note_some("oom_kills", workload.oom_kills);
    stalled(&mut draft, workload, Resource::Memory);

    let kills = workload.oom_kills();
    let mut at_its_limit = String::new();
    if kills > 0 && has_run_out(workload) {
        at_its_limit = format!("{} at its own limit", count(kills, "OOM kill"));
    } else if kills > 0 {
        draft.note("host_oom_kills", kills);
        draft.fault(
            Grade::Warn,
            "host_oom_kills",
            format!("{} below its own limit: the host ran out of memory", count(kills, "OOM kill")),
            "Give this node fewer runs at a time, or runs that ask for as much memory as they use.",
        );
    }
    let limit = workload.memory_limit_bytes.map(|limit| format!(" of {}", binary_size(limit)));
    draft.finish(listed([
        format!("{}{} in use", binary_size(bytes), limit.unwrap_or_default()),
        format!("{} at most", binary_size(workload.peak_working_set_bytes())),
        at_its_limit,
    ]));
}

fn io(mut draft: Draft, workload: &Workload) {
    let Some((read, written)) = workload.read_bytes.zip(workload.written_bytes) else {
        return unmeasured(draft, workload, "I/O");
    };
    draft.note("read_bytes", read);
    draft.note("written_bytes", written);
    let limits = Limits::warn(draft.policy().workload.io_full_warn);
    if let Some(share) = stalled(&mut draft, workload, Resource::Io)
        && limits.grade(share, Grade::Pass).is_alarm()
        && !is_thrashing(workload)
    {
        draft.fault(
            Grade::Warn,
            "full_avg60",
            format!("it waited for I/O for {share:.0}% of the last minute"),
            "Find the busy disk with `iostat -x`. If it is slow under little load, check its health.",
        );
    }
    draft.finish(format!("{} read, {} written", binary_size(read), binary_size(written)));
}

/// Notes its pressure, and gives the share of the last minute in which all of it was stalled.
fn stalled(draft: &mut Draft, workload: &Workload, resource: Resource) -> Option<f64> {
    let (some, full) = stalls(workload, resource);
    draft.note_some("some_avg60", some.map(|stall| stall.avg60));
    draft.note_some("full_avg60", full.map(|stall| stall.avg60));
    full.map(|stall| stall.avg60)
}

fn unmeasured(draft: Draft, workload: &Workload, what: &str) {
    match &workload.unread {
        None => draft.skip(format!("its control group does not count {what}")),
        why => draft.unknown(why.as_ref()),
    }
}
