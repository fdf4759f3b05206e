//! memory.ecc

use nodewell_proto::{Grade, MemoryController};

use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::words::{binary_size, count};

pub(super) fn grade(sheet: &mut Sheet) {
    let knows_uptime = sheet.facts.uptime_seconds.is_some();
    for controller in &sheet.facts.memory_controllers {
        grade_controller(
            sheet.draft(CheckId::MemoryEcc, &controller.name, &controller.name),
            controller,
            knows_uptime,
        );
    }
    if let Some(bytes @ 1..) = sheet.facts.ram.as_ref().and_then(|ram| ram.corrupted_bytes) {
        let mut draft = sheet.draft(CheckId::MemoryEcc, "pages", "pages");
        draft.note("corrupted_bytes", bytes);
        let summary =
            format!("the kernel has retired {} of memory as corrupted", binary_size(bytes));
        draft.fault(
            Grade::Warn,
            "corrupted_bytes",
            summary,
            "The kernel log names the address. Run a memory test.",
        );
        draft.finish("");
    }
}

fn grade_controller(mut draft: Draft, controller: &MemoryController, knows_uptime: bool) {
    let policy = &draft.policy().ecc;
    draft.unread(controller.unread.as_ref());
    draft.note("module", &*controller.worst_module);
    let module = match &*controller.worst_module {
        "" => "the module that the kernel log names".to_owned(),
        label => format!("module {label}"),
    };
    if let Some(uncorrected) = controller.uncorrected {
        draft.boot_counter("uncorrected_errors", uncorrected, policy.window);
        if let Some(grade) = Limits::fail(policy.uncorrected_fail).reached_by(uncorrected) {
            let advice = format!("Data in memory was lost. Drain the node and replace {module}.");
            draft.fault(
                grade,
                "uncorrected_errors",
                count(uncorrected, "uncorrected error"),
                advice,
            );
        }
    }
    if let Some(corrected) = controller.corrected {
        let growth = draft.boot_counter("corrected_errors", corrected, policy.window);
        // The controller's own clock is surer than the uptime, since its counts can be reset.
        // Errors of no known age are taken to be recent.
        let is_all_recent = controller
            .counting_seconds
            .map_or(!knows_uptime && growth.before.is_none(), |it| it <= policy.window.0);
        let recent = if is_all_recent { corrected } else { growth.recent() };
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let summary = format!("{} in {}", count(recent, "corrected error"), policy.window);
            draft.fault(
                grade,
                "corrected_errors",
                summary,
                format!("Reseat {module}, and replace it if this goes on."),
            );
        }
    }
    match controller.corrected() {
        0 => draft.finish("no memory errors"),
        corrected => draft.finish(format!("{} since boot", count(corrected, "corrected error"))),
    }
}
