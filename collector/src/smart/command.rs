//! Asks a drive for its pages. Every command that nodewell can send is in this file, and each only
//! reads. The device is opened read-only.

use std::fs::File;
use std::os::unix::fs::FileTypeExt;

use nix::fcntl::OFlag;
use nodewell_proto::{DiskProtocol, Obstacle, Unread};

use super::{Page, Pages, ata, nvme, scsi};
use crate::Root;
use crate::sources::disk::describe::Drive;
use crate::sys::{self, NvmeOpcode, ScsiReply};
use crate::unread::{Read, asleep, failed, unread};

const SENSE_NOT_READY: u8 = 0x02;
const SENSE_ILLEGAL_REQUEST: u8 = 0x05;
const SENSE_ABORTED: u8 = 0x0b;

pub(crate) fn read_pages(root: &Root, drive: &Drive) -> Read<Pages> {
    let device = open(root, drive)?;
    match drive.disk.protocol() {
        DiskProtocol::Nvme => device.nvme_pages(),
        DiskProtocol::Ata => device.ata_pages(),
        // Most USB bridges hide a SATA disk, and pass ATA commands on to it.
        _ if drive.is_usb => device.ata_pages().or_else(|why| match why.obstacle() {
            Obstacle::Unsupported => device.scsi_pages(),
            _ => Err(why),
        }),
        _ => device.scsi_pages(),
    }
}

struct Device {
    path: String,
    file: File,
}

fn open(root: &Root, drive: &Drive) -> Read<Device> {
    let mut why = unread(Obstacle::Missing, format!("/dev/{} is not there", drive.disk.name));
    // The controller's node is root's alone. Its namespaces answer the same commands.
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

/// The registers of an ATA command.
#[derive(Clone, Copy)]
enum Ata {
    CheckPowerMode,
    Identify,
    SmartData,
    SmartThresholds,
    SmartSelfTestLog,
    SmartStatus,
}

impl Ata {
    fn has_data(self) -> bool {
        !matches!(self, Self::CheckPowerMode | Self::SmartStatus)
    }

    /// The command inside ATA PASS-THROUGH (16).
    fn wrapped(self) -> [u8; 16] {
        const SMART: u8 = 0xb0;
        let (command, feature, log) = match self {
            Self::CheckPowerMode => (0xe5, 0, 0),
            Self::Identify => (0xec, 0, 0),
            Self::SmartData => (SMART, 0xd0, 0),
            Self::SmartThresholds => (SMART, 0xd1, 1),
            Self::SmartSelfTestLog => (SMART, 0xd5, 6),
            Self::SmartStatus => (SMART, 0xda, 0),
        };
        // One sector in by PIO, or else no data and the registers back.
        let (protocol, flags, sectors) =
            if self.has_data() { (4 << 1, 0x0e, 1) } else { (3 << 1, 0x2c, 0) };
        let (mid, high) = if command == SMART { (0x4f, 0xc2) } else { (0, 0) };
        [0x85, protocol, flags, 0, feature, 0, sectors, 0, log, 0, mid, 0, high, 0, command, 0]
    }
}

impl Device {
    fn nvme_pages(&self) -> Read<Pages> {
        const CONTROLLER: u32 = 1;
        let mut pages = Pages::new(DiskProtocol::Nvme);
        let identify = self.nvme(NvmeOpcode::Identify, 0, CONTROLLER, nvme::IDENTIFY_BYTES)?;
        let log = |id: u32, bytes: usize| {
            let last_dword = bytes as u32 / 4 - 1;
            self.nvme(NvmeOpcode::GetLogPage, u32::MAX, last_dword << 16 | id, bytes)
        };
        pages.bytes.insert(Page::NvmeSmartLog, log(0x02, nvme::HEALTH_BYTES)?);
        if nvme::has_self_tests(&identify)
            && let Ok(bytes) = log(0x06, nvme::SELF_TEST_BYTES)
        {
            pages.bytes.insert(Page::NvmeSelfTestLog, bytes);
        }
        pages.bytes.insert(Page::NvmeIdentify, identify);
        Ok(pages)
    }

    fn nvme(
        &self,
        opcode: NvmeOpcode,
        namespace: u32,
        dword_10: u32,
        bytes: usize,
    ) -> Read<Vec<u8>> {
        let mut data = vec![0; bytes];
        match sys::nvme_read(&self.file, opcode, namespace, dword_10, &mut data) {
            Ok(0) => Ok(data),
            Ok(status) => {
                Err(self.refusal(Obstacle::Failed, format!("answered with status {status:#x}")))
            }
            Err(error) => Err(failed(&self.path, error)),
        }
    }

    fn ata_pages(&self) -> Read<Pages> {
        let power = self.scsi(&Ata::CheckPowerMode.wrapped(), 0)?;
        // Standby, in its two forms, and spun down with a non-volatile cache.
        if matches!(registers(&power.sense), Some(Registers { count: 0x00 | 0x01 | 0x40, .. })) {
            return Err(asleep());
        }
        let read = |command: Ata| self.scsi_data(&command.wrapped(), ata::PAGE_BYTES as u16);
        let mut pages = Pages::new(DiskProtocol::Ata);
        pages.bytes.insert(Page::AtaIdentify, read(Ata::Identify)?);
        let status = self.scsi(&Ata::SmartStatus.wrapped(), 0).ok();
        let passed = status.and_then(|reply| verdict(&reply.sense));
        if let Some(passed) = passed {
            let word = if passed { "passed\n" } else { "failed\n" };
            pages.bytes.insert(Page::AtaStatus, word.into());
        }
        let data = match read(Ata::SmartData) {
            // A dying drive may give its verdict, and no longer its attributes.
            Err(_) if passed == Some(false) => Vec::new(),
            data => data?,
        };
        let can_test_itself = data.get(367).is_some_and(|abilities| abilities & 0x10 != 0);
        pages.bytes.insert(Page::AtaData, data);
        pages
            .bytes
            .extend(read(Ata::SmartThresholds).ok().map(|bytes| (Page::AtaThresholds, bytes)));
        if can_test_itself {
            pages.bytes.extend(
                read(Ata::SmartSelfTestLog).ok().map(|bytes| (Page::AtaSelfTestLog, bytes)),
            );
        }
        Ok(pages)
    }

    fn scsi_pages(&self) -> Read<Pages> {
        const REQUEST_SENSE: [u8; 6] = [0x03, 0, 0, 0, 32, 0];
        const INQUIRE_SERIAL: [u8; 6] = [0x12, 1, 0x80, 0, 252, 0];
        const READ_GROWN_DEFECTS: [u8; 10] = [0x37, 0, 0x0c, 0, 0, 0, 0, 0, 4, 0];
        if self.scsi_data(&REQUEST_SENSE, 32).is_ok_and(|sense| is_in_standby(&sense)) {
            return Err(asleep());
        }
        let supported = self.log_page(0)?;
        let mut pages = Pages::new(DiskProtocol::Scsi);
        for page in Page::all_of(DiskProtocol::Scsi) {
            if let Some(code) = scsi::log_code(*page).filter(|code| supported[4..].contains(code)) {
                pages.bytes.insert(*page, self.log_page(code)?);
            }
        }
        if pages.get(Page::ScsiExceptions).is_none() {
            return Err(self.refusal(Obstacle::Unsupported, "keeps no health log"));
        }
        pages.bytes.extend(
            self.scsi_data(&INQUIRE_SERIAL, 252).ok().map(|bytes| (Page::ScsiSerial, bytes)),
        );
        pages.bytes.extend(
            self.scsi_data(&READ_GROWN_DEFECTS, 4).ok().map(|bytes| (Page::ScsiDefects, bytes)),
        );
        Ok(pages)
    }

    /// Asks for the length first, since some drives choke on a buffer that is too long.
    fn log_page(&self, code: u8) -> Read<Vec<u8>> {
        const CUMULATIVE: u8 = 0x40;
        let read = |length: u16| {
            let [high, low] = length.to_be_bytes();
            self.scsi_data(&[0x4d, 0, CUMULATIVE | code, 0, 0, 0, 0, high, low, 0], length)
        };
        let header = read(4)?;
        read(u16::from_be_bytes([header[2], header[3]]).saturating_add(4))
    }

    fn scsi_data(&self, command: &[u8], length: u16) -> Read<Vec<u8>> {
        let reply = self.scsi(command, length)?;
        match sense_codes(&reply.sense).map(|(key, ..)| key) {
            _ if reply.is_good => Ok(reply.data),
            // No sense, or a recovered error.
            Some(0 | 1) => Ok(reply.data),
            Some(SENSE_ILLEGAL_REQUEST | SENSE_ABORTED) => {
                Err(self
                    .refusal(Obstacle::Unsupported, "does not offer SMART, or has it switched off"))
            }
            Some(SENSE_NOT_READY) if is_in_standby(&reply.sense) => Err(asleep()),
            key => Err(self.refusal(
                Obstacle::Failed,
                format!("answered with sense key {:#x}", key.unwrap_or(0)),
            )),
        }
    }

    fn scsi(&self, command: &[u8], length: u16) -> Read<ScsiReply> {
        sys::scsi_read(&self.file, command, length).map_err(|error| failed(&self.path, error))
    }

    fn refusal(&self, obstacle: Obstacle, what: impl std::fmt::Display) -> Unread {
        unread(obstacle, format!("{} {what}", self.path))
    }
}

/// The sense key, the additional sense code and its qualifier, in either format.
fn sense_codes(sense: &[u8]) -> Option<(u8, u8, u8)> {
    let [key, code, qualifier] = match sense.first()? & 0x7f {
        0x70 | 0x71 => [2, 12, 13],
        0x72 | 0x73 => [1, 2, 3],
        _ => return None,
    };
    Some((sense.get(key)? & 0x0f, *sense.get(code)?, *sense.get(qualifier)?))
}

fn is_in_standby(sense: &[u8]) -> bool {
    matches!(
        sense_codes(sense),
        // A standby condition, or stopped and waiting for a command to start.
        Some((_, 0x5e, 0x02 | 0x04 | 0x09 | 0x0a | 0x43) | (SENSE_NOT_READY, 0x04, 0x02 | 0x11))
    )
}

struct Registers {
    count: u8,
    lba_mid: u8,
    lba_high: u8,
}

/// What an ATA command that succeeded left in the drive's registers.
fn registers(sense: &[u8]) -> Option<Registers> {
    const ATA_INFORMATION: (u8, u8) = (0x00, 0x1d);
    const ERROR_BIT: u8 = 1;
    let (_, code, qualifier) = sense_codes(sense)?;
    let offsets = match sense.first()? & 0x7f {
        0x72 | 0x73 if sense.get(8) == Some(&0x09) => [21, 13, 17, 19],
        0x70 | 0x71 if (code, qualifier) == ATA_INFORMATION => [4, 6, 10, 11],
        _ => return None,
    };
    let [status, count, lba_mid, lba_high] = offsets.map(|offset| sense.get(offset).copied());
    (status? & ERROR_BIT == 0).then_some(Registers {
        count: count?,
        lba_mid: lba_mid?,
        lba_high: lba_high?,
    })
}

/// Whether the drive passes, by the answer to SMART RETURN STATUS.
pub(super) fn verdict(sense: &[u8]) -> Option<bool> {
    match registers(sense)? {
        Registers { lba_mid: 0x4f, lba_high: 0xc2, .. } => Some(true),
        Registers { lba_mid: 0xf4, lba_high: 0x2c, .. } => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_is_read_from_either_sense_format() {
        let descriptor = |mid, high| {
            [0x72, 1, 0, 0x1d, 0, 0, 0, 14, 9, 12, 0, 0, 0, 0, 0, 0, 0, mid, 0, high, 0, 0x50]
        };
        let fixed = |mid, high| [0x70, 0, 1, 0, 0x50, 0, 0, 10, 0, 0, mid, high, 0, 0x1d];
        assert_eq!(verdict(&descriptor(0x4f, 0xc2)), Some(true));
        assert_eq!(verdict(&descriptor(0xf4, 0x2c)), Some(false));
        assert_eq!(verdict(&fixed(0x4f, 0xc2)), Some(true));
        assert_eq!(verdict(&fixed(0xf4, 0x2c)), Some(false));
        assert_eq!(verdict(&fixed(0, 0)), None);
    }

    #[test]
    fn a_sas_disk_in_standby_is_told_from_an_idle_one() {
        assert!(is_in_standby(&[0x72, 0, 0x5e, 0x02]));
        assert!(!is_in_standby(&[0x72, 0, 0x5e, 0x01]));
    }
}
