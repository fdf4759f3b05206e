//! The kernel's announcements of devices, which any user may listen to.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::sys::socket::{
    AddressFamily, MsgFlags, NetlinkAddr, SockFlag, SockProtocol, SockType, bind, recv, socket,
};

/// The multicast group of the kernel's own uevents. udev repeats them on group 2.
const KERNEL_GROUP: u32 = 1;
const HARDWARE_SUBSYSTEMS: [&str; 7] = ["block", "drm", "hwmon", "net", "nvme", "pci", "scsi"];

pub(super) struct Uevents(OwnedFd);

impl Uevents {
    pub fn listen() -> nix::Result<Self> {
        let protocol = SockProtocol::NetlinkKObjectUEvent;
        let fd =
            socket(AddressFamily::Netlink, SockType::Datagram, SockFlag::SOCK_CLOEXEC, protocol)?;
        bind(fd.as_raw_fd(), &NetlinkAddr::new(0, KERNEL_GROUP))?;
        Ok(Self(fd))
    }

    /// Whether any of the waiting uevents is about hardware.
    pub fn drain(&self) -> bool {
        let mut message = [0; 4096];
        let mut matters = false;
        loop {
            match recv(self.0.as_raw_fd(), &mut message, MsgFlags::MSG_DONTWAIT) {
                Ok(length) => matters |= is_about_hardware(&message[..length]),
                // Events were lost, and any of them may have mattered.
                Err(Errno::ENOBUFS) => matters = true,
                Err(_) => return matters,
            }
        }
    }
}

impl AsFd for Uevents {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A uevent is `remove@/devices/…`, then `KEY=value` fields, each ended by a NUL.
fn is_about_hardware(message: &[u8]) -> bool {
    let message = String::from_utf8_lossy(message);
    let field = |key| message.split('\0').find_map(|field: &str| field.strip_prefix(key));
    let path = field("DEVPATH=").unwrap_or_default();
    // Every container that starts brings virtual interfaces and block devices.
    let is_virtual = path.starts_with("/devices/virtual/")
        && !path.starts_with("/devices/virtual/block/md")
        && !path.starts_with("/devices/virtual/nvme");
    !is_virtual && field("SUBSYSTEM=").is_some_and(|name| HARDWARE_SUBSYSTEMS.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pulled_disk_matters_and_a_new_container_does_not() {
        let matters = |path: &str, subsystem: &str| {
            is_about_hardware(
                format!("add@{path}\0DEVPATH={path}\0SUBSYSTEM={subsystem}\0").as_bytes(),
            )
        };
        assert!(matters("/devices/pci0000:00/0000:00:1f.2/ata1/block/sda", "block"));
        assert!(matters("/devices/virtual/block/md0", "block"));
        assert!(!matters("/devices/virtual/net/veth1", "net"));
        assert!(!matters("/devices/platform/battery", "power_supply"));
    }
}
