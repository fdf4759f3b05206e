//! Asks a drive for its pages. Every command that nodewell can send is in this folder, and each
//! only reads. The device is opened read-only.

mod ata;
mod device;
mod nvme;
mod scsi;
#[cfg(test)]
mod tests;

use std::os::unix::fs::FileTypeExt;

use nix::fcntl::OFlag;
use nodewell_proto::{DiskProtocol, Obstacle};

use self::device::Device;
use super::Pages;
use crate::Root;
use crate::sources::disk::describe::Drive;
use crate::unread::{Read, asleep, failed, unread};

pub(crate) fn read_pages(root: &Root, drive: &Drive) -> Read<Pages> {
    let device = open(root, drive)?;
    match drive.disk.protocol() {
        DiskProtocol::Nvme => nvme::pages(&device),
        DiskProtocol::Ata => ata::pages(&device),
        // Most USB bridges hide a SATA disk, and pass ATA commands on to it.
        _ if drive.is_usb => ata::pages(&device).or_else(|why| match why.obstacle() {
            Obstacle::Unsupported => scsi::pages(&device),
            _ => Err(why),
        }),
        _ => scsi::pages(&device),
    }
}

fn open(root: &Root, drive: &Drive) -> Read<Device> {
    let mut why = unread(Obstacle::Missing, format!("/dev/{} is not there", drive.disk.name));
    // Only root can open the controller's node. Its namespaces answer the same commands.
    for name in [&drive.disk.name].into_iter().chain(drive.disk.block_devices.first()) {
        let path = format!("/dev/{name}");
        let node = root.open_file(&path, OFlag::O_PATH).and_then(|node| node.metadata());
        // In a snapshot a plain file stands for the node.
        if !node.is_ok_and(|node| {
            node.file_type().is_block_device() || node.file_type().is_char_device()
        }) {
            continue;
        }
        if drive.is_asleep(root) {
            return Err(asleep());
        }
        match root.open_file(&path, OFlag::O_RDONLY | OFlag::O_NONBLOCK) {
            Ok(file) => return Ok(Device { path, file }),
            Err(error) => why = failed(&path, error),
        }
    }
    Err(why)
}
