//! The commands for a SAS drive.

use nodewell_proto::{DiskProtocol, Obstacle};

use super::device::Target;
use crate::smart::{Page, Pages, scsi, sense};
use crate::unread::{Read, asleep};

const REQUEST_SENSE: [u8; 6] = [0x03, 0, 0, 0, 32, 0];
const INQUIRE_SERIAL: [u8; 6] = [0x12, 1, 0x80, 0, 252, 0];
/// These two ask for the header of the list of grown defects.
const READ_DEFECT_DATA_10: [u8; 10] = [0x37, 0, 0x0c, 0, 0, 0, 0, 0, 4, 0];
const READ_DEFECT_DATA_12: [u8; 12] = [0xb7, 0x0c, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0];

pub(super) fn pages(drive: &impl Target) -> Read<Pages> {
    let sense = drive.read(&REQUEST_SENSE, 32).unwrap_or_default();
    if sense::is_in_standby(&sense) {
        return Err(asleep());
    }
    let mut pages = Pages::new(DiskProtocol::Scsi);
    let is_failing = sense::predicted_failure(&sense).is_some();
    match add_logs(drive, &mut pages) {
        // A dying drive may predict its failure, but not give its logs.
        Err(_) if is_failing => _ = pages.bytes.insert(Page::ScsiExceptions, Vec::new()),
        outcome => outcome?,
    }
    if is_failing {
        pages.bytes.insert(Page::ScsiSense, sense);
    }
    pages.add_optional(Page::ScsiSerial, drive.read(&INQUIRE_SERIAL, 252));
    // The short form cannot count past 8,191 defects, and large drives refuse it.
    match drive.read(&READ_DEFECT_DATA_12, 8) {
        Ok(header) => _ = pages.bytes.insert(Page::ScsiLongDefects, header),
        Err(_) => pages.add_optional(Page::ScsiDefects, drive.read(&READ_DEFECT_DATA_10, 4)),
    }
    Ok(pages)
}

/// Only the Informational Exceptions page is required.
fn add_logs(drive: &impl Target, pages: &mut Pages) -> Read<()> {
    let supported = log_page(drive, 0)?;
    for page in Page::all_of(DiskProtocol::Scsi) {
        let code = scsi::log_code(*page).filter(|code| supported[4..].contains(code));
        match (code, *page == Page::ScsiExceptions) {
            (Some(code), true) => _ = pages.bytes.insert(*page, log_page(drive, code)?),
            (Some(code), false) => pages.add_optional(*page, log_page(drive, code)),
            (None, true) => return Err(drive.refusal(Obstacle::Unsupported, "keeps no health log")),
            (None, false) => {}
        }
    }
    Ok(())
}

/// Asks for the length first, since some drives choke on a buffer that is too long. Some adapters
/// choke on an odd one.
fn log_page(drive: &impl Target, code: u8) -> Read<Vec<u8>> {
    const CUMULATIVE: u8 = 0x40;
    let read = |length: u16| {
        let [high, low] = length.to_be_bytes();
        drive.read(&[0x4d, 0, CUMULATIVE | code, 0, 0, 0, 0, high, low, 0], length)
    };
    let header = read(4)?;
    read(u16::from_be_bytes([header[2], header[3]]).saturating_add(5) & !1)
}
