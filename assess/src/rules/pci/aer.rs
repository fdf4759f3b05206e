//! pci.aer

use nodewell_proto::{CheckId, DeviceClass, Facts, PciErrors};

use super::{RESEAT, device};
use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::listed;
use crate::settings::{Limit, Span, settings};
use crate::words::count;

pub(crate) const AER: Descriptor = Descriptor {
    title: "PCI Express errors",
    reads: "`aer_dev_*` of each device under `/sys/bus/pci/devices`, and a root port's \
        `aer_rootport_total_err_fatal`.",
    judges: "Fails from {fatal_fail} fatal error, until it is acknowledged. A card's fatal error is \
        mostly counted at its root port, whose check then names the card. Warns from \
        {nonfatal_warn} new non-fatal error or {corrected_warn} corrected ones in {window}.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Pci],
        none: "no PCI Express error counters",
        vanished: Vanished::KeepsFaults,
    },
};

settings! {
    /// pci.aer
    [pci]
    /// Within the window.
    corrected_warn: Limit = 100,
    nonfatal_warn: Limit = 1,
    window: Span = "1h",
    /// Since boot.
    fatal_fail: Limit = 1,
}

/// The most corrected errors that bringing a link up explains.
const LINK_TRAINING_ERRORS: u64 = 1000;
const MAX_NAMED: usize = 4;

pub(super) fn grade(context: &mut Context, policy: &Settings) {
    let facts = context.facts;
    for errors in &facts.pci_errors {
        let mut check = context.check(CheckId::PciAer, &errors.address, &errors.address);
        // The functions of one card are one device.
        let is_one_card =
            errors.behind.iter().filter(|address| address.ends_with(".0")).count() == 1;
        let card = errors.behind.first().filter(|_| is_one_card && errors.fatal() == 0);
        check.belongs_to(device::of(facts, card.unwrap_or(&errors.address)));
        grade_errors(check, errors, facts, policy);
    }
}

/// After a fatal error the kernel reads nothing from a card, and so counts it only at the port.
fn behind_port(check: &mut CheckBuilder, port: &PciErrors, facts: &Facts, policy: &Settings) {
    let Some(received) = port.port_fatal else { return };
    let is_on_port =
        |it: &&PciErrors| it.address == port.address || port.behind.contains(&it.address);
    let counted = facts.pci_errors.iter().filter(is_on_port).map(PciErrors::fatal);
    let fatal = counted.fold(received, u64::saturating_sub);
    check.boot_counter("fatal_errors_behind", fatal, policy.window);
    if let Some(grade) = Limits::fail(policy.fatal_fail).reached_by(fatal) {
        let sender = match port.behind.len() {
            1..=MAX_NAMED => port.behind.join(" or "),
            _ => "a device behind this port".to_owned(),
        };
        let summary = format!("{} of {sender}", count(fatal, "fatal error"));
        let advice = format!("The kernel log names the device. {RESEAT} Then acknowledge this.");
        check.fault(grade, "fatal_errors_behind", summary, advice).latched();
    }
}

fn grade_errors(mut check: CheckBuilder, errors: &PciErrors, facts: &Facts, policy: &Settings) {
    check.note("driver", &*errors.driver);
    check.unread(errors.unread.as_ref());
    if let Some(fatal) = errors.fatal {
        check.boot_counter("fatal_errors", fatal, policy.window);
        if let Some(grade) = Limits::fail(policy.fatal_fail).reached_by(fatal) {
            check
                .fault(
                    grade,
                    "fatal_errors",
                    count(fatal, "fatal error"),
                    format!("{RESEAT} Then acknowledge this."),
                )
                .latched();
        }
    }
    behind_port(&mut check, errors, facts, policy);
    if let Some(nonfatal) = errors.nonfatal {
        // Probing the bus at boot leaves some behind, so only growth that was seen counts.
        let new = check.boot_counter("nonfatal_errors", nonfatal, policy.window).seen;
        if let Some(grade) = Limits::warn(policy.nonfatal_warn).reached_by(new) {
            check.fault(
                grade,
                "nonfatal_errors",
                format!("{} in {}", count(new, "non-fatal error"), policy.window),
                RESEAT,
            );
        }
    }
    if let Some(corrected) = errors.corrected {
        let recent = check
            .boot_counter("corrected_errors", corrected, policy.window)
            .recent_beyond_start(LINK_TRAINING_ERRORS);
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let advice =
                format!("{RESEAT} If they come only when it is idle, try `pcie_aspm=off`.");
            check.fault(
                grade,
                "corrected_errors",
                format!("{} in {}", count(recent, "corrected error"), policy.window),
                advice,
            );
        }
    }
    let history = match (errors.corrected(), errors.nonfatal()) {
        (0, 0) => "no errors".to_owned(),
        (corrected, nonfatal) => {
            format!("{corrected} corrected and {nonfatal} non-fatal errors since boot")
        }
    };
    check.finish(listed([errors.driver.clone(), history]));
}
