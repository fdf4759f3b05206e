//! The lines about the host as a whole.

use nodewell_proto::{CheckId, Grade};

use super::{Expectations, Terms, is_model, is_named};
use crate::context::Context;
use crate::words::{binary_size, count};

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
            "threads",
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
        terms.at_least("size", Some(wanted.min.0), ram.total_bytes, binary_size);
        terms.0[0].wanted = format!("at least {}", wanted.min);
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
