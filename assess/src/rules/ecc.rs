//! memory.ecc

use nodewell_proto::{Attachment, CheckId, DeviceClass, Grade, MemoryController};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::settings::{Limit, Span, settings};
use crate::words::{binary_size, count};

pub(crate) const ECC: Descriptor = Descriptor {
    title: "Memory errors",
    reads: "`/sys/devices/system/edac/mc`, and `HardwareCorrupted` in `/proc/meminfo`.",
    judges: "Fails from {uncorrected_fail} uncorrected error. Warns from {corrected_warn} corrected \
        errors in {window}, when the kernel has retired memory as corrupted, and when a \
        controller is gone.\n\
        An uncorrected error and retired memory outlast a reboot, until they are acknowledged.\n\
        A kernel with `CONFIG_RAS_CEC` keeps most corrected errors of Intel's CPUs from these \
        counters, and retires their pages instead. `ras=cec_disable` on its command line has \
        them all counted.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::MemoryController],
        none: "no ECC memory that the kernel watches",
        vanished: Vanished::Missed {
            grade: Grade::Warn,
            advice: "Check that its EDAC driver is loaded, and that the firmware finds all memory.",
        },
    },
};

settings! {
    /// memory.ecc
    [ecc]
    /// Within the window.
    corrected_warn: Limit = 10,
    uncorrected_fail: Limit = 1,
    window: Span = "24h",
}

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let knows_uptime = context.facts.uptime_seconds.is_some();
    for controller in &context.facts.memory_controllers {
        let check = context.check(CheckId::MemoryEcc, &controller.name, &controller.name);
        grade_controller(check, controller, knows_uptime, policy);
    }
    if let Some(bytes @ 1..) = context.facts.ram.as_ref().and_then(|ram| ram.corrupted_bytes) {
        let mut check = context.check(CheckId::MemoryEcc, "pages", "pages");
        check.note("corrupted_bytes", bytes);
        let summary =
            format!("the kernel has retired {} of memory as corrupted", binary_size(bytes));
        check
            .fault(
                Grade::Warn,
                "corrupted_bytes",
                summary,
                "The kernel log names the address. Run a memory test, then acknowledge this.",
            )
            .latched();
        check.finish("");
    }
}

fn grade_controller(
    mut check: CheckBuilder,
    controller: &MemoryController,
    knows_uptime: bool,
    policy: &Settings,
) {
    check.stands_for(
        DeviceClass::MemoryController,
        Attachment::Fitted,
        "the memory controller",
        "",
    );
    check.unread(controller.unread.as_ref());
    check.note("module", &*controller.worst_module);
    let module = match &*controller.worst_module {
        "" => "the module that the kernel log names".to_owned(),
        label => format!("module {label}"),
    };
    if let Some(uncorrected) = controller.uncorrected {
        check.boot_counter("uncorrected_errors", uncorrected, policy.window);
        if let Some(grade) = Limits::fail(policy.uncorrected_fail).reached_by(uncorrected) {
            let advice = format!(
                "Data in memory was lost. Drain the node, replace {module}, then acknowledge this."
            );
            check
                .fault(grade, "uncorrected_errors", count(uncorrected, "uncorrected error"), advice)
                .latched();
        }
    }
    if let Some(corrected) = controller.corrected {
        let growth = check.boot_counter("corrected_errors", corrected, policy.window);
        // The controller's own clock is surer than the uptime, since its counts can be reset.
        // Errors of no known age are taken to be recent.
        let is_all_recent = controller
            .counting_seconds
            .map_or(!knows_uptime && growth.before.is_none(), |it| it <= policy.window.0);
        let recent = if is_all_recent { corrected } else { growth.recent() };
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let summary = format!("{} in {}", count(recent, "corrected error"), policy.window);
            check.fault(
                grade,
                "corrected_errors",
                summary,
                format!("Reseat {module}, and replace it if this goes on."),
            );
        }
    }
    match controller.corrected() {
        0 => check.finish("no memory errors counted"),
        corrected => check.finish(format!("{} since boot", count(corrected, "corrected error"))),
    }
}
