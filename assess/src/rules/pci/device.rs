//! pci.device

use nodewell_proto::{Attachment, CheckId, Device, DeviceClass, Facts, Grade, Obstacle, PciDevice};

use super::RESEAT;
use crate::builder::CheckBuilder;
use crate::context::{Context, device_at};
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::rules::{is_obstacle, listed};

pub(crate) const DEVICE: Descriptor = Descriptor {
    title: "Each card is there and answers",
    reads: "The header and the driver link of each card, and of each controller of storage or of a \
        network, under `/sys/bus/pci/devices`. GPUs have `gpu.driver`.",
    judges: "Fails when a device no longer answers on the bus, or is gone. Warns when no driver \
        holds an NVMe drive.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Pci],
        none: "no PCI card",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "Look at the kernel log, then check its power and seating.",
        },
    },
};

const NVME: u32 = 0x0108;
const NETWORK: u32 = 0x02;

pub(super) fn grade(context: &mut Context) {
    let (facts, is_guest) = (context.facts, context.is_guest());
    for device in &facts.pci_devices {
        let mut check = context.check(CheckId::PciDevice, &device.address, &device.address);
        let attachment = match device.class {
            _ if device.removable || is_guest => Attachment::Detachable,
            // `disk.smart` and `net.link` report these as gone, unless the host never used them.
            class
                if (class == NVME || class >> 8 == NETWORK)
                    && !device.driver.is_empty()
                    && !device.passed_through =>
            {
                Attachment::Unspecified
            }
            _ => Attachment::Fitted,
        };
        let model = listed([device.driver.clone(), device.pci_id.clone()]);
        // Adding a card can give the others new PCI addresses.
        check.stands_for(DeviceClass::Pci, attachment, &model, &device.pci_id);
        let has_disk = facts.disks.iter().any(|disk| disk.pci_address == device.address);
        grade_device(check, device, has_disk, model);
    }
}

/// The GPU or the disk at an address, else the card itself.
pub(super) fn of(facts: &Facts, address: &str) -> Option<Device> {
    device_at(facts, address).or_else(|| {
        let card = facts.pci_devices.iter().find(|device| device.address == address)?;
        let attachment =
            if card.removable { Attachment::Detachable } else { Attachment::Unspecified };
        Some(Device {
            class: DeviceClass::Pci.into(),
            identity: card.address.clone(),
            attachment: attachment.into(),
            ..Device::default()
        })
    })
}

fn grade_device(mut check: CheckBuilder, device: &PciDevice, has_disk: bool, model: String) {
    check.note("driver", &*device.driver);
    check.note("pci_id", &*device.pci_id);
    check.rule_out(&["no_driver"]);
    if check.lasts("no_driver", device.class == NVME && device.driver.is_empty() && !has_disk) {
        let advice = "The kernel log says why `nvme` gave it up. Power-cycle the host, and replace \
            the drive if it stays so.";
        check.fault(
            Grade::Warn,
            "no_driver",
            "it is an NVMe drive, and no driver holds it",
            advice,
        );
    }
    match (device.responsive, &device.unread) {
        (Some(responsive), _) => check.measure("responsive", responsive),
        (None, why) if is_obstacle(why.as_ref(), Obstacle::Asleep) => {
            return check.asleep("the device is asleep");
        }
        (None, why) if is_obstacle(why.as_ref(), Obstacle::Missing) => {
            return check.skip("this root does not hold its header");
        }
        (None, why) => return check.unknown(why.as_ref()),
    }
    // A device that is being reset does not answer either.
    if check.lasts("silent", device.responsive == Some(false)) {
        let advice = format!("Power-cycle the host. {RESEAT}");
        check.fault(Grade::Fail, "responsive", "it has fallen off the PCI bus", advice);
    }
    check.finish(listed([model, "answers".to_owned()]));
}
