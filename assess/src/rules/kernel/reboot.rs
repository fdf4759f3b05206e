//! kernel.reboot

use nodewell_proto::{CheckId, Grade};

use super::Settings;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::words::count;

pub(crate) const REBOOT: Descriptor = Descriptor {
    title: "No reboot that nobody asked for",
    reads: "Whether the daemon was stopped before the last boot ended, from its state directory. \
        With `platform-dump`, the panics that pstore has kept.",
    judges: "Warns from {reboots_warn} crash, reset or loss of power in {window}, and fails from \
        {reboots_fail}. Warns on a panic in that time, and shows the kernel's last words. A report \
        knows only of panics.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

const ADVICE: &str = "Look at the BMC's log and at pstore, which `platform-dump` reads. If the host \
    was reset on purpose, acknowledge this.";

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let facts = context.facts;
    let start = (context.now as i64).saturating_sub_unsigned(policy.window.0);
    let pstore = facts.platform.as_ref().filter(|platform| platform.has_pstore);
    let mut check = context.host_check(CheckId::KernelReboot);
    check.may_lapse();
    if facts.boots.is_none() && pstore.is_none() {
        return check.skip("no crash is on record");
    }
    if let Some(boots) = &facts.boots {
        let recent = boots.unclean_at_unix.iter().filter(|at| **at >= start).count() as u64;
        check.measure("unclean_reboots", recent);
        check.note_some("unclean_at_unix", boots.unclean_at_unix.last().copied());
        if let Some(grade) =
            Limits::new(policy.reboots_warn, policy.reboots_fail).reached_by(recent)
        {
            let summary =
                format!("{} with no shutdown in {}", count(recent, "reboot"), policy.window);
            check.fault(grade, "unclean_at_unix", summary, ADVICE);
        }
    }
    if let Some(pstore) = pstore {
        check.measure("panics", pstore.crashes.len() as u64);
        if let Some(crash) = pstore.crashes.last().filter(|crash| crash.at_unix >= start) {
            check.note("panic_at_unix", crash.at_unix);
            check.note("last_words", crash.last_words.join(" | "));
            let is_hardware = crash.last_words.iter().any(|line| line.starts_with("mce: "));
            let summary = if is_hardware {
                "the kernel panicked on a machine check"
            } else {
                "the kernel panicked"
            };
            let advice = "Its last words are in the evidence, and all of them in pstore.";
            check.fault(Grade::Warn, "panic_at_unix", summary, advice);
        }
    }
    check.finish(format!("no crash in {}", policy.window));
}
