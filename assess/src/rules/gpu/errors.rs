//! gpu.errors

use nodewell_proto::{DeviceClass, Gpu, GpuErrors, Grade};

use crate::builder::CheckBuilder;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::listed;
use crate::settings::{Limit, Span, settings};
use crate::words::count;

pub(crate) const ERRORS: Descriptor = Descriptor {
    title: "The errors of each GPU",
    reads: "amdgpu's `ras/*_err_count`, `ras/aca_*` and `ras/gpu_vram_bad_pages`, while the GPU is \
        awake. For NVIDIA, the dump of `nodewell-nvml-dump`. For all, the kernel's log.",
    judges: "Fails from {uncorrected_fail} uncorrected error, and on a bad page that could not be \
        retired. Warns from {deferred_warn} deferred error, from {corrected_warn} corrected \
        errors in {window}, from {retired_pages_warn} retired pages, and on a page that is \
        newly retired or waits to be.\n\
        An NVIDIA GPU also fails when it is lost, when a call to it hangs, when its driver asks for a \
        reset or a reboot, and when its library does not fit the driver. With neither the dump nor \
        the log it is unknown.\n\
        An uncorrected or a deferred error outlasts a reboot, until it is acknowledged.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Gpu, DeviceClass::Pci],
        none: "no GPU that counts its errors",
        vanished: Vanished::KeepsFaults,
    },
};

settings! {
    /// gpu.errors and gpu.link
    [gpu]
    /// Corrected memory errors within the window.
    corrected_warn: Limit = 100,
    uncorrected_fail: Limit = 1,
    deferred_warn: Limit = 1,
    retired_pages_warn: Limit = 16,
    /// On all NVLinks of a GPU, within the window.
    link_recoveries_warn: Limit = 1,
    link_errors_warn: Limit = 100000,
    window: Span = "24h",
}

pub(super) fn grade(mut check: CheckBuilder, gpu: &Gpu, policy: &Settings) {
    const WATCH: &str =
        "Its memory is wearing. Run a memory test on it, and plan to replace the card.";
    const REPLACE: &str = "Its results cannot be trusted. Drain the node, reboot, then \
        acknowledge this. If it happens again, replace the card.";
    let none = GpuErrors::default();
    let errors = gpu.errors.as_ref().unwrap_or(&none);
    check.unread(gpu.unread.as_ref().or(errors.unread.as_ref()));
    if let Some(uncorrected) = errors.uncorrected {
        check.boot_counter("uncorrected_errors", uncorrected, policy.window);
        if let Some(grade) = Limits::fail(policy.uncorrected_fail).reached_by(uncorrected) {
            check
                .fault(
                    grade,
                    "uncorrected_errors",
                    count(uncorrected, "uncorrected error"),
                    REPLACE,
                )
                .latched();
        }
    }
    if let Some(deferred) = errors.deferred {
        check.boot_counter("deferred_errors", deferred, policy.window);
        if let Some(grade) = Limits::warn(policy.deferred_warn).reached_by(deferred) {
            let summary = format!(
                "{}: data was lost before anything read it",
                count(deferred, "deferred error")
            );
            check.fault(grade, "deferred_errors", summary, WATCH).latched();
        }
    }
    if let Some(corrected) = errors.corrected {
        let recent = check.boot_counter("corrected_errors", corrected, policy.window).recent();
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let summary = format!("{} in {}", count(recent, "corrected error"), policy.window);
            check.fault(grade, "corrected_errors", summary, WATCH);
        }
    }
    if let Some(retired) = errors.retired_pages {
        let limits = Limits::warn(policy.retired_pages_warn);
        let is_growing = check.counter("retired_pages", retired, limits, policy.window).seen > 0;
        if let Some(grade) = limits.reached_by(retired).or(is_growing.then_some(Grade::Warn)) {
            check.fault(grade, "retired_pages", count(retired, "retired page"), WATCH);
        }
    }
    check.note_some("pending_pages", errors.pending_pages);
    if let Some(pending @ 1..) = errors.pending_pages {
        let summary = format!("{} waiting to be retired", count(pending, "bad page"));
        check.fault(
            Grade::Warn,
            "pending_pages",
            summary,
            "Reboot, so that the driver can take them out of use.",
        );
    }
    check.note_some("unretirable_pages", errors.unretirable_pages);
    if let Some(failed @ 1..) = errors.unretirable_pages {
        check.fault(
            Grade::Fail,
            "unretirable_pages",
            format!("{} could not be retired", count(failed, "bad page")),
            REPLACE,
        );
    }
    match (errors.corrected(), errors.retired_pages()) {
        (0, 0) => check.finish("no memory errors"),
        (corrected, retired) => check
            .finish(listed([count(corrected, "corrected error"), count(retired, "retired page")])),
    }
}
