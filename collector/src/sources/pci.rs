//! PCI Express links and their error counters.

use nodewell_proto::{DeviceClass, PciErrors, PciLink};

use super::bus::{AMD, is_address};
use super::{gpu, is_numbered, number_after, pci_device};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean, parent};
use crate::unread::{Read, ReadExt, asleep, garbled};

const DEVICES: &str = "/sys/bus/pci/devices";
const BRIDGE_CLASS: u32 = 0x0604;

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::each_in(DEVICES, DeviceClass::Pci, |_| true, describe)]
}

fn describe(root: &Root, address: &str) -> Read<Vec<Probe>> {
    let device = root.dir(DEVICES).dir(address).canonical();
    let Some(class) = device.hex("class").optional()?.map(|class| class >> 8).or_else(|| {
        // A device with no class may still have a link and error counters, if it exists at all.
        device.exists().then_some(0)
    }) else {
        return Ok(Vec::new());
    };
    let has_link = has_own_link(&device, address, class);
    let has_counters = device.has("aer_dev_correctable") || device.has("aer_dev_fatal");
    let driver = if has_link || has_counters { device.driver() } else { String::new() };

    let mut probes = Vec::from_iter(gpu::on_bus(&device, class));
    if !gpu::is_gpu(&device, class) {
        probes.extend(pci_device::probe(&device, class, has_link));
    }
    if has_link {
        let subject = PciLink {
            address: clean(address),
            driver: driver.clone(),
            upstream: switch_above(&device),
            ..Default::default()
        };
        let path = device.path.clone();
        probes.push(Probe::new("link", Pace::Slow, subject.clone(), move |root| {
            link(&root.dir(&*path), class, subject.clone())
        }));
    }
    if has_counters {
        let subject = PciErrors { address: clean(address), driver, ..PciErrors::default() };
        let path = device.path;
        probes.push(Probe::new("errors", Pace::Steady, subject.clone(), move |root| {
            errors(&root.dir(&*path), subject.clone())
        }));
    }
    Ok(probes)
}

fn switch_above(device: &Dir) -> String {
    device.path.rsplit('/').nth(2).filter(|name| is_address(name)).unwrap_or_default().to_owned()
}

/// The functions of a card share one link, and a port's link is its device's.
fn has_own_link(device: &Dir, address: &str, class: u32) -> bool {
    // Below the root complex, downstream ports and upstream ports alternate.
    let depth = device.path.rsplit('/').take_while(|part| is_address(part)).count();
    address.ends_with(".0")
        && (class != BRIDGE_CLASS || depth % 2 == 0)
        && device.has("current_link_width")
        && !device.has("physfn")
}

fn link(device: &Dir, class: u32, mut link: PciLink) -> Option<PciLink> {
    // The kernel wakes a device to read its link.
    if device.is_asleep() {
        return Some(PciLink { unread: Some(asleep()), ..link });
    }
    link.width = device.number("current_link_width").or_note(&mut link.unread);
    link.max_width = device.number("max_link_width").or_note(&mut link.unread);
    // A device that is built into the chipset has the files but no link: it shows 0, 63 or 255.
    let is_width = |lanes: &u32| (1..=32).contains(lanes);
    if [link.width, link.max_width].iter().flatten().any(|lanes| !is_width(lanes)) {
        return None;
    }
    // `16.0 GT/s PCIe`
    let speed = |device: &Dir, file| {
        device.label(file).split(' ').next()?.parse::<f64>().ok().filter(|it| it.is_finite())
    };
    (link.gigatransfers, link.max_gigatransfers) =
        (speed(device, "current_link_speed"), speed(device, "max_link_speed"));
    let port = device.root.dir(parent(&device.path));
    if is_address(port.name()) {
        link.port_max_width = port.number("max_link_width").ok().filter(is_width);
        link.port_max_gigatransfers = speed(&port, "max_link_speed");
    }
    link.scales_width = link.width < link.max_width && scales_width(device, class);
    Some(link)
}

/// amdgpu lists its link levels, such as `0: 2.5GT/s, x1`. On newer cards the link to the slot
/// belongs to a switch on the card.
fn scales_width(device: &Dir, class: u32) -> bool {
    if class == BRIDGE_CLASS {
        return device.hex("vendor") == Ok(AMD);
    }
    let levels = device.text("pp_dpm_pcie").unwrap_or_default();
    let mut widths = levels.split_whitespace().filter(|word| is_numbered(word, "x"));
    widths.next().is_some_and(|first| widths.any(|width| width != first))
}

fn errors(device: &Dir, mut errors: PciErrors) -> Option<PciErrors> {
    let mut total = |file, key| {
        let total =
            |text: String| number_after(&text, key).ok_or_else(|| garbled(device.join(file)));
        device.text(file).and_then(total).or_note(&mut errors.unread)
    };
    errors.corrected = total("aer_dev_correctable", "TOTAL_ERR_COR");
    errors.nonfatal = total("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL");
    errors.fatal = total("aer_dev_fatal", "TOTAL_ERR_FATAL");
    errors.port_fatal =
        device.number("aer_rootport_total_err_fatal").if_present(&mut errors.unread);
    if errors.port_fatal > Some(0) {
        errors.behind = behind(device);
    }
    (errors.unread.is_none() || device.exists()).then_some(errors)
}

/// The addresses of the devices below a port, bridges left out.
fn behind(port: &Dir) -> Vec<String> {
    let names = port.root.directories(&port.path).unwrap_or_default();
    let at_or_behind = |name: &String| match port.dir(name).hex("class") {
        Ok(class) if class >> 8 == BRIDGE_CLASS => behind(&port.dir(name)),
        _ => vec![clean(name)],
    };
    names.iter().filter(|name| is_address(name)).flat_map(at_or_behind).collect()
}
