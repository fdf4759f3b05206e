//! Whether each card answers on the bus, and who holds it.

use nodewell_proto::PciDevice;

use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::unread::{Read, ReadExt, asleep, garbled};

const STORAGE: u32 = 0x01;
const NETWORK: u32 = 0x02;
const DISPLAY: u32 = 0x03;
const BRIDGE: u32 = 0x06;

/// `class` is the base class and the subclass. A device that is built into a CPU has no link, and
/// is left out.
pub(super) fn probe(device: &Dir, class: u32, has_link: bool) -> Option<Probe> {
    let is_wanted = match class >> 8 {
        STORAGE | NETWORK => !device.has("physfn"),
        DISPLAY | BRIDGE => false,
        // The card is behind a port.
        _ => has_link && device.path.rsplit('/').nth(1).is_some_and(super::bus::is_address),
    };
    if !is_wanted {
        return None;
    }
    let ids = device.hex("vendor").ok().zip(device.hex("device").ok());
    let subject = PciDevice {
        address: clean(device.name()),
        class,
        pci_id: ids.map(|(vendor, model)| format!("{vendor:04x}:{model:04x}")).unwrap_or_default(),
        removable: device.label("removable") == "removable",
        ..PciDevice::default()
    };
    let path = device.path.clone();
    Some(Probe::new("device", Pace::Steady, subject.clone(), move |root| {
        let device = root.dir(&*path);
        device.exists().then(|| read(&device, subject.clone()))
    }))
}

fn read(device: &Dir, mut card: PciDevice) -> PciDevice {
    card.driver = device.driver();
    // An interface that is in another network namespace leaves an empty directory here.
    card.passed_through = is_passed_through(&card.driver)
        || (card.class >> 8 == NETWORK && device.dir("net").list().is_ok_and(|it| it.is_empty()));
    // The kernel wakes a device to read its header.
    let answer = if device.is_asleep() { Err(asleep()) } else { is_responsive(device) };
    card.responsive = answer.or_note(&mut card.unread);
    card
}

/// Whether a driver only holds a device for a virtual machine or a program.
pub(super) fn is_passed_through(driver: &str) -> bool {
    ["pci-stub", "pciback", "uio_pci_generic", "igb_uio"].contains(&driver)
        || driver.ends_with("vfio_pci")
        || driver.ends_with("vfio-pci")
}

/// Reads from a device that has fallen off the bus give all ones. A virtual function's ids always
/// do, so the command and status registers must too.
pub(super) fn is_responsive(device: &Dir) -> Read<bool> {
    let path = device.join("config");
    let header = device.root.head(&path, 8)?;
    (header.len() == 8).then(|| header != [0xff; 8]).ok_or_else(|| garbled(path))
}
