//! The commands for an ATA drive, inside SCSI's ATA PASS-THROUGH (16).

use nodewell_proto::DiskProtocol;

use super::device::Target;
use crate::smart::ata::{PAGE_BYTES, statistics};
use crate::smart::{Page, Pages, sense};
use crate::unread::{Read, asleep};

#[derive(Clone, Copy)]
enum Command {
    CheckPowerMode,
    Identify,
    SmartData,
    SmartThresholds,
    SmartSelfTestLog,
    SmartStatus,
    /// One page of the Device Statistics log.
    Statistics(u8),
}

impl Command {
    fn wrapped(self) -> [u8; 16] {
        const SMART: u8 = 0xb0;
        const READ_LOG_EXT: u8 = 0x2f;
        let (command, feature, log) = match self {
            Self::CheckPowerMode => (0xe5, 0, 0),
            Self::Identify => (0xec, 0, 0),
            Self::SmartData => (SMART, 0xd0, 0),
            Self::SmartThresholds => (SMART, 0xd1, 1),
            Self::SmartSelfTestLog => (SMART, 0xd5, 6),
            Self::SmartStatus => (SMART, 0xda, 0),
            Self::Statistics(_) => (READ_LOG_EXT, 0, 4),
        };
        let (protocol, flags, sectors) = match self {
            // No data, and the registers back.
            Self::CheckPowerMode | Self::SmartStatus => (3 << 1, 0x2c, 0),
            // One sector in by PIO. The low bit marks a 48-bit command.
            _ => (4 << 1 | u8::from(command == READ_LOG_EXT), 0x0e, 1),
        };
        let (mid, high) = match self {
            Self::Statistics(page) => (page, 0),
            _ if command == SMART => (0x4f, 0xc2),
            _ => (0, 0),
        };
        [0x85, protocol, flags, 0, feature, 0, sectors, 0, log, 0, mid, 0, high, 0, command, 0]
    }
}

pub(super) fn pages(drive: &impl Target) -> Read<Pages> {
    if sense::is_ata_standby(&drive.send(&Command::CheckPowerMode.wrapped(), 0)?.sense) {
        return Err(asleep());
    }
    let mut pages = Pages::new(DiskProtocol::Ata);
    let identify = read(drive, Command::Identify)?;
    let status = drive.send(&Command::SmartStatus.wrapped(), 0).ok();
    let passed = status.and_then(|reply| sense::verdict(&reply.sense));
    if let Some(passed) = passed {
        let word = if passed { "passed\n" } else { "failed\n" };
        pages.bytes.insert(Page::AtaStatus, word.into());
    }
    let data = match read(drive, Command::SmartData) {
        // A dying drive may give its verdict, but not its attributes.
        Err(_) if passed == Some(false) => Vec::new(),
        data => data?,
    };
    pages.add_optional(Page::AtaThresholds, read(drive, Command::SmartThresholds));
    let can_test_itself = data.get(367).is_some_and(|abilities| abilities & 0x10 != 0);
    if can_test_itself {
        pages.add_optional(Page::AtaSelfTestLog, read(drive, Command::SmartSelfTestLog));
    }
    if is_flash_with_logs(&identify) {
        pages.add_optional(Page::AtaStatistics, read_statistics(drive));
    }
    pages.bytes.extend([(Page::AtaData, data), (Page::AtaIdentify, identify)]);
    Ok(pages)
}

fn read(drive: &impl Target, command: Command) -> Read<Vec<u8>> {
    drive.read(&command.wrapped(), PAGE_BYTES as u16)
}

/// Word 84 offers general purpose logs, and word 217 is a hard disk's speed of rotation.
fn is_flash_with_logs(identify: &[u8]) -> bool {
    let word =
        |index: usize| identify.as_chunks().0.get(index).map_or(0, |it| u16::from_le_bytes(*it));
    word(84) & 0xc020 == 0x4020 && !(0x401..0xffff).contains(&word(217))
}

/// The directory of logs is never read, since that freezes some SSDs. A drive that lacks this log
/// just aborts the command.
fn read_statistics(drive: &impl Target) -> Read<Vec<u8>> {
    let list = read(drive, Command::Statistics(0))?;
    let mut log = list.clone();
    for page in statistics::PAGES.into_iter().filter(|page| statistics::is_listed(&list, *page)) {
        log.resize(usize::from(page) * PAGE_BYTES, 0);
        log.extend(read(drive, Command::Statistics(page)).unwrap_or_default());
    }
    Ok(log)
}
