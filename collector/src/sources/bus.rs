//! Where a device sits on the PCI bus.

use super::is_numbered;
use crate::root::clean;

pub(super) const AMD: u32 = 0x1002;

/// Whether `name` is a PCI address, such as `0000:01:00.0`.
pub(super) fn is_address(name: &str) -> bool {
    let lengths: Vec<usize> = name.split([':', '.']).map(str::len).collect();
    matches!(lengths[..], [4..=8, 2, 2, 1])
        && name.chars().all(|char| char.is_ascii_hexdigit() || ":.".contains(char))
}

/// The address of the nearest PCI device on a path under /sys/devices.
pub(super) fn address_on(path: &str) -> Option<&str> {
    path.rsplit('/').find(|part| is_address(part))
}

/// Where a device sits, in a form that is stable across reboots: its PCI address and what follows
/// that. Numbers that the kernel gives out in the order of probing are left out.
pub(super) fn place_of(path: &str) -> Option<String> {
    let below = match address_on(path) {
        Some(address) => &path[path.rfind(address)?..],
        None => path.strip_prefix("/sys/devices/")?.trim_start_matches("platform/"),
    };
    let is_counted = |part: &str| {
        ["host", "nvme", "virtio", "hwmon"].iter().any(|kind| is_numbered(part, kind))
            || ["nvme", "hwmon"].contains(&part)
            || part.starts_with("target")
    };
    let stable = below.split('/').filter(|part| !is_counted(part)).map(|part| {
        // A SCSI address starts with the number of its host.
        if part.matches(':').count() == 3 {
            part.split_once(':').map_or(part, |it| it.1)
        } else {
            part
        }
    });
    Some(clean(&stable.collect::<Vec<_>>().join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_does_not_depend_on_the_order_of_probing() {
        let place = |below: &str| place_of(&format!("/sys/devices/{below}")).unwrap();
        assert_eq!(place("pci0000:00/0000:00:03.0/0000:01:00.0/nvme/nvme7"), "0000:01:00.0");
        assert_eq!(
            place("pci0000:00/0000:00:1f.2/ata1/host6/target6:0:0/6:0:0:0"),
            "0000:00:1f.2/ata1/0:0:0"
        );
        assert_eq!(place("platform/coretemp.1"), "coretemp.1");
    }
}
