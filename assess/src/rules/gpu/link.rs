//! gpu.link

use nodewell_proto::{CheckId, DeviceClass, Gpu, Grade, NvLink, NvmlGpu};

use super::errors::Settings;
use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::words::count;

pub(crate) const LINK: Descriptor = Descriptor {
    title: "The NVLinks of each GPU, and its place in the fabric",
    reads: "The NVML dump.",
    judges: "Fails when a GPU could not join its NVSwitch fabric. Warns when fewer links are up than \
        have been, when a GPU on a board has some up and some down, and from \
        {link_recoveries_warn} recovery or {link_errors_warn} bad CRCs in {window}. A card with no \
        bridge is skipped.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Gpu, DeviceClass::Pci],
        none: "no NVLink",
        vanished: Vanished::KeepsFaults,
    },
};

const REGISTERED: u32 = 3;
/// Parts of the model names of plug-in cards, whose bridges connect only some of the links.
const CARDS: [&str; 5] = ["PCIe", "PCIE", "NVL", "RTX", "Quadro"];
/// The most recoveries that link training at start-up explains.
const RECOVERIES_AT_START: u64 = 20;
const ADVICE: &str =
    "Reset the GPUs, or reboot. If it stays so, reseat the bridge or have the board checked.";

pub(super) fn grade(context: &mut Context, gpu: &Gpu, policy: &Settings) {
    let (facts, is_booting) = (context.facts, context.is_booting());
    let dumped =
        facts.nvml.as_ref().filter(|nvml| !nvml.stale).and_then(|nvml| nvml.gpu(&gpu.pci_address));
    // Its links may not have been read to the end.
    let dumped = dumped.filter(|it| it.failure.is_none());
    let Some(dumped) = dumped else { return };
    let has_fabric = dumped.fabric_state() > 0;
    if dumped.links.is_empty() && !has_fabric {
        return;
    }
    let mut check = context.check(CheckId::GpuLink, &gpu.name, &gpu.identity);
    check.belongs_to(device_at(facts, &gpu.identity));
    // gpu.errors tells when the dump stops.
    check.may_lapse();
    check.note_some("fabric_state", dumped.fabric_state);
    let manager = "Start nvidia-fabricmanager, of the driver's version, and look at its log.";
    match (dumped.fabric_state(), dumped.fabric_status()) {
        (0, _) | (REGISTERED, 0) => {}
        (REGISTERED, status) => {
            _ = check.fault(
                Grade::Fail,
                "not_in_fabric",
                format!("it could not join the fabric: error {status}"),
                manager,
            )
        }
        _ if is_booting => {
            check.doubt("it has not joined the fabric yet", manager);
            return check.finish("");
        }
        _ => _ = check.fault(Grade::Fail, "not_in_fabric", "it has not joined the fabric", manager),
    }
    let (up, all) =
        (dumped.links.iter().filter(|link| link.up).count() as u64, dumped.links.len() as u64);
    check.level("links_up", up as f64, Limits::NONE.falling());
    let is_on_board =
        (up > 0 || has_fabric) && !CARDS.iter().any(|card| dumped.model.contains(card));
    let expected = check.peak_ever("most_links", up).max(if is_on_board { all } else { 0 });
    if up < expected {
        check.fault(Grade::Warn, "links_up", format!("{up} of {expected} links are up"), ADVICE);
    }
    errors(&mut check, dumped, policy);
    match up {
        0 => check.skip("no link is in use"),
        _ => check.finish(format!("{} up", count(up, "link"))),
    }
}

fn errors(check: &mut CheckBuilder, gpu: &NvmlGpu, policy: &Settings) {
    let sum = |counter: fn(&NvLink) -> Option<u64>| {
        gpu.links.iter().filter_map(counter).reduce(u64::saturating_add)
    };
    let counters = [
        ("recoveries", sum(|link| link.recoveries), policy.link_recoveries_warn, "retraining"),
        ("crc_errors", sum(|link| link.crc_errors), policy.link_errors_warn, "bad CRC"),
    ];
    for (key, total, limit, noun) in counters {
        let Some(total) = total else { continue };
        let recent =
            check.boot_counter(key, total, policy.window).recent_beyond_start(RECOVERIES_AT_START);
        if let Some(grade) = Limits::warn(limit).reached_by(recent) {
            check.fault(
                grade,
                key,
                format!("{} in {}", count(recent, noun), policy.window),
                ADVICE,
            );
        }
    }
}
