//! gpu.errors of NVIDIA's GPUs, whose driver shows their health only through NVML and the log.

use nodewell_proto::{Facts, Gpu, Grade, NvmlFailure, NvmlGpu, Remedy};

use super::errors::Settings;
use crate::builder::CheckBuilder;
use crate::limits::Limits;
use crate::rules::kernel::HOW_TO_READ;
use crate::rules::listed;
use crate::words::count;

const START_DUMP: &str = "Enable `nodewell-nvml-dump.timer`, or `nvmlDump.enabled` in the chart.";
const RESET: &str = "Drain the GPU and reset it with `nvidia-smi -r`, or reboot.";
const REBOOT: &str =
    "Drain the node and reboot it. If it happens again, check the card's power and seating.";

/// Returns a GPU's entry in the NVML dump, and notes on the check if the dump is missing or stale.
fn dumped<'f>(check: &mut CheckBuilder, facts: &'f Facts, gpu: &Gpu) -> Option<&'f NvmlGpu> {
    let Some(nvml) = &facts.nvml else {
        check.doubt("there is no NVML dump", START_DUMP);
        return None;
    };
    if let Some(why) = &nvml.unread {
        let advice =
            "Look at the log of `nodewell-nvml-dump`. It needs the driver's libnvidia-ml.so.1.";
        check.doubt(format!("not read: {}", why.detail), advice);
    }
    if nvml.stale {
        check.stopped("the NVML dump is overdue", START_DUMP);
    }
    nvml.gpu(&gpu.pci_address)
}

pub(super) fn grade(
    mut check: CheckBuilder,
    facts: &Facts,
    gpu: &Gpu,
    has_log: bool,
    policy: &Settings,
) {
    let has_had_dump = check.peak_ever("dumped", facts.nvml.is_some().into()) > 0;
    if !has_had_dump && has_log {
        check.measure("source", "kernel log");
        return check.finish("no Xid against it; ECC and heat need the NVML dump");
    } else if !has_had_dump {
        check.doubt(
            "there is no source of its health",
            format!("{START_DUMP} Xids are in the kernel's log. {HOW_TO_READ}"),
        );
    }
    let dumped = dumped(&mut check, facts, gpu);
    let Some(nvml) = facts.nvml.as_ref().filter(|nvml| nvml.unread.is_none()) else {
        return check.finish("");
    };
    if nvml.asleep {
        return check.asleep("asleep");
    }
    // A GPU that is lost cannot tell where it is, so it is one that is not listed.
    let of_unlisted = || {
        nvml.gpus.iter().filter(|it| it.pci_address.is_empty()).find_map(|it| it.failure.as_ref())
    };
    match dumped
        .map_or_else(|| nvml.failure.as_ref().or_else(of_unlisted), |it| it.failure.as_ref())
    {
        Some(failure) => grade_failure(&mut check, failure),
        None if dumped.is_none() => check.doubt(
            "NVML does not list it",
            "Look at the kernel log for NVRM. In a pod, the dump needs NVIDIA_VISIBLE_DEVICES=all.",
        ),
        None => {}
    }
    let Some(dumped) = dumped else { return check.finish("") };
    check.measure("source", "NVML");
    check.note("uuid", &*dumped.uuid);
    check.note("serial", &*dumped.serial);
    memory(&mut check, dumped, policy);
    recovery(&mut check, dumped);
    check.finish(listed([
        match dumped.uncorrected_errors.or(dumped.lifetime_uncorrected_errors) {
            Some(_) => "no new uncorrected memory error".to_owned(),
            None => "it answers, and has no ECC".to_owned(),
        },
        dumped
            .remapped_rows
            .filter(|rows| *rows > 0)
            .map(|rows| count(rows.into(), "remapped row"))
            .unwrap_or_default(),
    ]));
}

fn grade_failure(check: &mut CheckBuilder, failure: &NvmlFailure) {
    let (grade, key, advice) = match failure.code {
        None if !failure.behind_another => (Grade::Fail, "hung", REBOOT),
        Some(10 | 11 | 15) => (Grade::Fail, "lost", REBOOT),
        Some(16) => (Grade::Fail, "needs_reset", RESET),
        Some(18) => (
            Grade::Fail,
            "driver_mismatch",
            "Reboot, so that the driver that was installed is the one that runs.",
        ),
        Some(8) => (Grade::Fail, "no_power", "Connect all of the card's power cables."),
        Some(14) => {
            (Grade::Warn, "corrupt_inforom", "Have the maker flash it, or replace the card.")
        }
        // A container that has lost its devices gets an unknown error from a sound GPU.
        _ => {
            return check.doubt(
                failure.to_string(),
                "Try `nvidia-smi` on the host. If that works, restart the dump.",
            );
        }
    };
    check.fault(grade, key, failure.to_string(), advice);
    // The state of the GPU's memory is not known.
    check.doubt(failure.to_string(), advice);
    check.may_lapse();
}

fn memory(check: &mut CheckBuilder, gpu: &NvmlGpu, policy: &Settings) {
    // The counts since the driver was loaded start again with each reset. The lifetime counts never
    // do.
    if let Some(total) = gpu.lifetime_uncorrected_errors.or(gpu.uncorrected_errors) {
        const KEY: &str = "uncorrected_errors";
        let new = check
            .counter(KEY, total, Limits::NONE, policy.window)
            .seen
            .max(gpu.uncorrected_errors());
        let grade = Limits::fail(policy.uncorrected_fail).reached_by(new);
        if let Some(grade) = grade.or(check.had_fault(KEY).then_some(Grade::Fail)) {
            let advice =
                format!("{RESET} Then acknowledge this. If it happens again, replace the card.");
            check.fault(
                grade,
                KEY,
                count(total.max(new).max(1), "uncorrected memory error"),
                advice,
            );
        }
    }
    if let Some(total) = gpu.lifetime_corrected_errors.or(gpu.corrected_errors) {
        let seen = check.counter("corrected_errors", total, Limits::NONE, policy.window).seen;
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(seen) {
            let summary = format!("{} in {}", count(seen, "corrected error"), policy.window);
            check.fault(
                grade,
                "corrected_errors",
                summary,
                "Its memory is wearing. Run NVIDIA's diagnostics.",
            );
        }
    }
    if let Some(rows) = gpu.remapped_rows {
        check.counter("remapped_rows", rows.into(), Limits::NONE, policy.window);
    }
    check.note_some("remap_failed", gpu.remap_failed);
    if gpu.remap_failed() {
        let summary = "a bad row of its memory could not be remapped";
        check
            .fault(Grade::Fail, "remap_failed", summary, "Replace the card.")
            .remedy(Remedy::Replace);
    }
    check.note_some("remap_pending", gpu.remap_pending);
    if gpu.remap_pending() {
        check.fault(
            Grade::Warn,
            "remap_pending",
            "bad memory waits for a reset to be taken out of use",
            RESET,
        );
    }
}

fn recovery(check: &mut CheckBuilder, gpu: &NvmlGpu) {
    check.note_some("recovery_action", gpu.recovery_action);
    let (what, advice) = match gpu.recovery_action() {
        0 => return,
        1 | 4 | 6 => ("a reset", RESET),
        2 | 7 => ("a reboot", REBOOT),
        3 => ("its peer-to-peer traffic to stop", RESET),
        _ => ("a recovery", "`nvidia-smi -q` names the action."),
    };
    check.fault(Grade::Fail, "recovery_action", format!("the driver asks for {what}"), advice);
}
