//! pci.link and pci.aer

use nodewell_proto::{Grade, Obstacle, PciErrors, PciLink};

use super::{is_obstacle, listed};
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::words::count;

const RESEAT: &str = "Reseat the card and any riser or cable, or try another slot.";
/// The most corrected errors that bringing a link up explains.
const LINK_TRAINING_ERRORS: u64 = 1000;

pub(super) fn grade(sheet: &mut Sheet) {
    let is_guest = sheet.facts.cpu.as_ref().is_some_and(|cpu| cpu.hypervisor);
    for link in &sheet.facts.pci_links {
        grade_link(sheet.draft(CheckId::PciLink, &link.address, &link.address), link, is_guest);
    }
    for errors in &sheet.facts.pci_errors {
        grade_errors(sheet.draft(CheckId::PciAer, &errors.address, &errors.address), errors);
    }
}

fn grade_link(mut draft: Draft, link: &PciLink, is_guest: bool) {
    draft.note("driver", &*link.driver);
    if is_obstacle(link.unread.as_ref(), Obstacle::Asleep) {
        return draft.skip("the device is asleep");
    }
    let Some((width, max_width)) = link.width.zip(link.max_width) else {
        return draft.unknown(link.unread.as_ref());
    };
    draft.note("width_lanes", width);
    draft.note("max_width_lanes", max_width);
    draft.note_some("port_max_width_lanes", link.port_max_width);
    draft.note_some("speed_gigatransfers", link.gigatransfers);
    draft.note_some("max_speed_gigatransfers", link.max_gigatransfers);
    let possible = max_width.min(link.port_max_width.unwrap_or(max_width));
    let is_resting = link.scales_width && link.gigatransfers < link.max_gigatransfers;
    // Clouds put x16 cards in slots of eight lanes, and show a guest the card without its port.
    let is_slot_hidden = is_guest && link.port_max_width.is_none();
    if draft.lasts("narrow", width < possible && !is_resting && !is_slot_hidden) {
        draft.note("lost_lanes", possible.saturating_sub(width));
        let summary =
            listed([link.driver.clone(), format!("x{width} where x{possible} is possible")]);
        draft.fault(
            Grade::Warn,
            "lost_lanes",
            summary,
            format!("{RESEAT} Check the slot's lanes in the firmware's settings."),
        );
    }
    let speed = link.gigatransfers.map(|speed| format!(" at {speed} GT/s")).unwrap_or_default();
    let remark = if possible < max_width {
        format!("all that the slot has for this x{max_width} device")
    } else {
        String::new()
    };
    draft.finish(listed([link.driver.clone(), format!("x{width}{speed}"), remark]));
}

fn grade_errors(mut draft: Draft, errors: &PciErrors) {
    let policy = &draft.policy().pci;
    draft.note("driver", &*errors.driver);
    draft.unread(errors.unread.as_ref());
    if let Some(fatal) = errors.fatal {
        draft.boot_counter("fatal_errors", fatal, policy.window);
        if let Some(grade) = Limits::fail(policy.fatal_fail).reached_by(fatal) {
            draft.fault(
                grade,
                "fatal_errors",
                format!("{} since boot", count(fatal, "fatal error")),
                RESEAT,
            );
        }
    }
    if let Some(nonfatal) = errors.nonfatal {
        // Probing the bus at boot leaves some behind, so only growth that was seen counts.
        let new = draft.boot_counter("nonfatal_errors", nonfatal, policy.window).seen;
        if let Some(grade) = Limits::warn(policy.nonfatal_warn).reached_by(new) {
            draft.fault(
                grade,
                "nonfatal_errors",
                format!("{} in {}", count(new, "non-fatal error"), policy.window),
                RESEAT,
            );
        }
    }
    if let Some(corrected) = errors.corrected {
        let recent = draft
            .boot_counter("corrected_errors", corrected, policy.window)
            .recent_beyond_start(LINK_TRAINING_ERRORS);
        if let Some(grade) = Limits::warn(policy.corrected_warn).reached_by(recent) {
            let advice =
                format!("{RESEAT} If they come only when it is idle, try `pcie_aspm=off`.");
            draft.fault(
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
    draft.finish(listed([errors.driver.clone(), history]));
}
