//! The lines about the host as a whole.

use nodewell_proto::{CheckId, Grade};

use super::file::Expectations;
use super::terms::{Terms, is_model, is_named};
use crate::context::Context;
use crate::parts::dimm_count;
use crate::words::{count, tenths};

pub(super) fn grade(context: &mut Context, expectations: &Expectations) {
    let facts = context.facts;
    let ram = facts.ram.clone().unwrap_or_default();
    if let Some(wanted) = &expectations.host {
        let host = facts.host.clone().unwrap_or_default();
        let mut terms = Terms::default();
        terms.text(
            "model",
            wanted.model.as_deref(),
            format!("{} {}", host.vendor, host.product).trim(),
            is_model,
        );
        terms.text("firmware", wanted.firmware.as_deref(), &host.firmware, is_named);
        judge(
            context,
            CheckId::ExpectHost,
            &terms,
            "Check that this is the machine that was ordered, and update its firmware.",
        );
    }
    if let Some(wanted) = &expectations.cpu {
        let cpu = facts.cpu.clone().unwrap_or_default();
        let mut terms = Terms::default();
        terms.at_least(
            "threads unknown",
            wanted.min_threads.map(Into::into),
            cpu.threads.map(Into::into),
            |it| count(it, "thread"),
        );
        terms.text("model", wanted.model.as_deref(), &cpu.model, is_model);
        judge(
            context,
            CheckId::ExpectCpu,
            &terms,
            "Check that every socket is filled, and that the firmware has all cores and SMT on.",
        );
    }
    if let Some(wanted) = &expectations.memory {
        let mut terms = Terms::default();
        // In TiB, a host that lacks one module would seem to have what is asked.
        let gibibytes = |bytes| format!("{} GiB", tenths(bytes as f64 / f64::from(1 << 30)));
        terms.at_least("size unknown", wanted.min.map(|size| size.0), ram.total_bytes, gibibytes);
        let unknown = "no DIMM, since no EDAC driver shows them";
        terms.at_least(unknown, wanted.min_dimms, dimm_count(facts), |it| count(it.into(), "DIMM"));
        let advice = "Look for a module that is missing or disabled. The kernel shows a few \
            percent less than is fitted.";
        judge(context, CheckId::ExpectMemory, &terms, advice);
    }
    if let Some(wanted) = &expectations.swap {
        let mut terms = Terms::default();
        terms.flag("swap", Some(wanted.enabled), ram.swap_total_bytes.map(|bytes| bytes > 0));
        let advice = if wanted.enabled {
            "Run `swapon`, and add it to /etc/fstab."
        } else {
            "Run `swapoff -a`, and take it out of /etc/fstab."
        };
        judge(context, CheckId::ExpectSwap, &terms, advice);
    }
}

fn judge(context: &mut Context, id: CheckId, terms: &Terms, advice: &str) {
    let mut check = context.host_check(id);
    let (wanted, found) = (terms.wanted(), terms.found());
    check.note("expected", &*wanted);
    check.measure("found", &*found);
    if !terms.are_met() {
        check.fault(Grade::Fail, "found", format!("expected {wanted}; found {found}"), advice);
    }
    if found.is_empty() { check.skip("nothing is asked") } else { check.finish(found) }
}
