//! pci.link

use nodewell_proto::{CheckId, DeviceClass, Facts, Grade, Obstacle, PciLink};

use super::{RESEAT, device};
use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::rules::{is_obstacle, listed};

pub(crate) const LINK: Descriptor = Descriptor {
    title: "The width and speed of each PCI Express link",
    reads: "`current_link_*` and `max_link_*` of each device that is awake, and of its port.",
    judges: "Warns when a link has fewer lanes than both the device and its port offer. A \
        controller of storage or of a wired network also warns when it is slower than both \
        offer. The speed of other devices is not judged, since a GPU lowers it when idle.\n\
        In a virtual machine only the width is judged, and only on x86 where the port is \
        shown.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Pci],
        none: "no PCI Express link",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "Look at the kernel log, then check its seating.",
        },
    },
};

pub(super) fn grade(context: &mut Context) {
    let facts = context.facts;
    for link in &facts.pci_links {
        let mut check = context.check(CheckId::PciLink, &link.address, &link.address);
        check.belongs_to(device::of(facts, &link.address));
        grade_link(check, link, facts);
    }
}

/// Whether a device should always run at full speed, as storage, Ethernet and InfiniBand do. A
/// tunnel, as through Thunderbolt, shows a made-up speed.
fn keeps_its_speed(facts: &Facts, link: &PciLink) -> bool {
    let device = facts.pci_devices.iter().find(|device| device.address == link.address);
    device.is_some_and(|it| !it.removable && matches!(it.class, 0x0100..=0x0200 | 0x0207))
}

fn grade_link(mut check: CheckBuilder, link: &PciLink, facts: &Facts) {
    check.note("driver", &*link.driver);
    let cpu = facts.cpu.clone().unwrap_or_default();
    let is_guest = cpu.hypervisor;
    if is_guest && cpu.arm {
        return check.skip("the hypervisor emulates this link");
    }
    if is_obstacle(link.unread.as_ref(), Obstacle::Asleep) {
        return check.asleep("the device is asleep");
    }
    let Some((width, max_width)) = link.width.zip(link.max_width) else {
        return check.unknown(link.unread.as_ref());
    };
    check.measure("width_lanes", width);
    check.note("max_width_lanes", max_width);
    check.note_some("port_max_width_lanes", link.port_max_width);
    check.note_some("speed_gigatransfers", link.gigatransfers);
    check.note_some("max_speed_gigatransfers", link.max_gigatransfers);
    let possible = max_width.min(link.port_max_width.unwrap_or(max_width));
    let is_resting = link.scales_width && link.gigatransfers < link.max_gigatransfers;
    if is_resting && check.had_fault("lost_lanes") {
        return check.asleep("the device is at rest");
    }
    // Clouds put x16 cards in slots of eight lanes, and show a guest the card without its port.
    let is_slot_hidden = is_guest && link.port_max_width.is_none();
    if check.lasts("narrow", width < possible && !is_resting && !is_slot_hidden) {
        check.note("lost_lanes", possible.saturating_sub(width));
        let summary =
            listed([link.driver.clone(), format!("x{width} where x{possible} is possible")]);
        check
            .fault(
                Grade::Warn,
                "lost_lanes",
                summary,
                format!("{RESEAT} Check the slot's lanes in the firmware's settings."),
            )
            .recurring();
    }
    let top_speed =
        link.max_gigatransfers.zip(link.port_max_gigatransfers).map(|(own, port)| own.min(port));
    let speeds =
        link.gigatransfers.zip(top_speed).filter(|_| !is_guest && keeps_its_speed(facts, link));
    if let Some((speed, top)) = speeds
        && check.lasts("slow", speed < top)
    {
        check.note("lost_gigatransfers", (top - speed).max(0.0));
        let summary =
            listed([link.driver.clone(), format!("{speed} GT/s where {top} GT/s is possible")]);
        let advice = format!("{RESEAT} Check the slot's speed in the firmware's settings.");
        check.fault(Grade::Warn, "lost_gigatransfers", summary, advice);
    }
    let speed = link.gigatransfers.map(|speed| format!(" at {speed} GT/s")).unwrap_or_default();
    let remark = if possible < max_width {
        format!("all that the slot has for this x{max_width} device")
    } else {
        String::new()
    };
    check.finish(listed([link.driver.clone(), format!("x{width}{speed}"), remark]));
}
