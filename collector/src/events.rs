//! The kernel's own word that something changed: uevents and PSI triggers.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{
    AddressFamily, MsgFlags, NetlinkAddr, SockFlag, SockProtocol, SockType, bind, recv, socket,
};
use nodewell_proto::Resource;

use crate::Root;
use crate::sources::pressure;

/// The shortest window that the kernel grants without privileges.
const STALL_WINDOW: Duration = Duration::from_secs(2);
/// The multicast group of the kernel's own uevents. udev repeats them on the next.
const KERNEL_GROUP: u32 = 1;
const HARDWARE_SUBSYSTEMS: [&str; 7] = ["block", "drm", "hwmon", "net", "nvme", "pci", "scsi"];

/// Wakes the listener while a resource is stalled for more than this share of the time.
#[derive(Clone, Copy, Debug)]
pub struct StallTrigger {
    pub resource: Resource,
    /// Counts the time in which all tasks were stalled, rather than some.
    pub full: bool,
    pub percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A device came, went or changed.
    Hardware,
    Stall,
    /// The caller's own descriptor can be read.
    Caller,
}

/// Whatever the kernel refuses is left to polling.
#[derive(Default)]
pub struct Events {
    uevents: Option<OwnedFd>,
    triggers: Vec<File>,
}

impl Events {
    pub fn listen(root: &Root, triggers: &[StallTrigger]) -> Self {
        let mut events = Self::default();
        if root.has_kernel_sys() {
            let refused = |error: &_| tracing::info!(%error, "no uevents; devices are polled");
            events.uevents = uevent_socket().inspect_err(refused).ok();
        }
        if root.has_kernel_proc() {
            match triggers.iter().map(|trigger| set_trigger(root, trigger)).collect() {
                Ok(triggers) => events.triggers = triggers,
                Err(error) => tracing::info!(%error, "no PSI triggers; pressure is polled"),
            }
        }
        events
    }

    /// Waits for an event, or gives none when the time is up and none is waiting.
    pub fn wait(&mut self, caller: BorrowedFd, until: Instant) -> Option<Event> {
        loop {
            let left = until.saturating_duration_since(Instant::now());
            let mut fds: Vec<PollFd> = self
                .triggers
                .iter()
                .map(|file| PollFd::new(file.as_fd(), PollFlags::POLLPRI))
                .collect();
            fds.push(PollFd::new(caller, PollFlags::POLLIN));
            fds.extend(self.uevents.iter().map(|fd| PollFd::new(fd.as_fd(), PollFlags::POLLIN)));
            // Rounded up, or the last millisecond would be spent spinning.
            let timeout = PollTimeout::try_from(left + Duration::from_nanos(999_999));
            if poll(&mut fds, timeout.unwrap_or(PollTimeout::MAX)).is_err() {
                continue;
            }
            let flags: Vec<_> =
                fds.iter().map(|fd| fd.revents().unwrap_or(PollFlags::empty())).collect();
            let (triggers, others) = flags.split_at(self.triggers.len());
            if !others[0].is_empty() {
                return Some(Event::Caller);
            }
            if others.get(1).is_some_and(|flags| !flags.is_empty()) && self.drain_uevents() {
                return Some(Event::Hardware);
            }
            if triggers.iter().any(|flags| flags.contains(PollFlags::POLLERR)) {
                self.triggers.clear();
            } else if triggers.iter().any(|flags| !flags.is_empty()) {
                return Some(Event::Stall);
            }
            if Instant::now() >= until {
                return None;
            }
        }
    }

    /// Whether any of the waiting uevents is about hardware.
    fn drain_uevents(&self) -> bool {
        let Some(socket) = &self.uevents else { return false };
        let mut message = [0; 4096];
        let mut matters = false;
        loop {
            match recv(socket.as_raw_fd(), &mut message, MsgFlags::MSG_DONTWAIT) {
                Ok(length) => matters |= is_about_hardware(&message[..length]),
                // Events were lost, and any of them may have mattered.
                Err(Errno::ENOBUFS) => matters = true,
                Err(_) => return matters,
            }
        }
    }
}

fn uevent_socket() -> nix::Result<OwnedFd> {
    let protocol = SockProtocol::NetlinkKObjectUEvent;
    let fd = socket(AddressFamily::Netlink, SockType::Datagram, SockFlag::SOCK_CLOEXEC, protocol)?;
    bind(fd.as_raw_fd(), &NetlinkAddr::new(0, KERNEL_GROUP))?;
    Ok(fd)
}

fn set_trigger(root: &Root, trigger: &StallTrigger) -> io::Result<File> {
    let mut file = root.open_file(pressure::path(trigger.resource), OFlag::O_RDWR)?;
    let window = STALL_WINDOW.as_micros();
    let stall = STALL_WINDOW.mul_f64(trigger.percent.clamp(1.0, 99.0) / 100.0).as_micros();
    let kind = if trigger.full { "full" } else { "some" };
    // The kernel drops the last byte, so the NUL must be there.
    file.write_all(format!("{kind} {stall} {window}\0").as_bytes())?;
    Ok(file)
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
