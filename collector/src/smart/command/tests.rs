//! The lab's emulated drives have none of these logs or faults, so scripted ones stand in.

use nodewell_proto::{Smart, SmartSource};

use super::device::Target;
use super::{ata, scsi};
use crate::smart::Pages;
use crate::sys::ScsiReply;
use crate::unread::Read;

/// A drive that refuses each command for which the script has no data.
struct Scripted<F>(F);

impl<F: Fn(&[u8]) -> Option<Vec<u8>>> Target for Scripted<F> {
    fn path(&self) -> &str {
        "/dev/sda"
    }

    fn send(&self, command: &[u8], length: u16) -> Read<ScsiReply> {
        assert_eq!(length % 2, 0, "some adapters refuse an odd length");
        let answer = (self.0)(command);
        let sense = if answer.is_some() { Vec::new() } else { vec![0x72, 5, 0x24, 0] };
        let mut data = answer.unwrap_or_default();
        data.resize(length.into(), 0);
        Ok(ScsiReply { is_good: sense.is_empty(), sense, data })
    }
}

fn parsed(pages: Read<Pages>) -> Smart {
    pages.unwrap().parse(SmartSource::Ioctl).unwrap().smart
}

/// A drive of an unknown maker, whose log says 77% and 5,000 hours.
fn sata(rotation_rate: u16, command: &[u8]) -> Option<Vec<u8>> {
    let mut page = vec![0; 512];
    let valid = |value: u64| (3 << 62 | value).to_le_bytes();
    match (command[14], command[4], command[8], command[10]) {
        (0xec, ..) => {
            page[54..94].fill(b'X');
            page[168..170].copy_from_slice(&0x4020u16.to_le_bytes());
            page[434..436].copy_from_slice(&rotation_rate.to_le_bytes());
        }
        (0xb0, 0xd0 | 0xd1, ..) => page[2] = 12,
        (0x2f, _, log, number) => {
            assert_eq!((log, command[1] & 1, rotation_rate), (4, 1, 1));
            page[2] = number;
            match number {
                0 => page[8..12].copy_from_slice(&[3, 0, 1, 7]),
                1 => page[16..24].copy_from_slice(&valid(5000)),
                _ => page[8..16].copy_from_slice(&valid(77)),
            }
        }
        _ => return None,
    }
    Some(page)
}

#[test]
fn only_an_ssd_is_asked_for_its_statistics() {
    let ssd = parsed(ata::pages(&Scripted(|command: &[u8]| sata(1, command))));
    assert_eq!((ssd.percentage_used, ssd.power_on_hours), (Some(77), Some(5000)));
    let disk = parsed(ata::pages(&Scripted(|command: &[u8]| sata(7200, command))));
    assert_eq!(disk.percentage_used, None);
}

#[test]
fn an_ssd_that_refuses_the_log_keeps_its_attributes() {
    let drive = Scripted(|command: &[u8]| sata(1, command).filter(|_| command[14] != 0x2f));
    let smart = parsed(ata::pages(&drive));
    assert_eq!((smart.percentage_used, smart.power_cycles, smart.unread), (None, Some(0), None));
}

/// This drive lists the page of read errors, and then refuses it. Its other pages have odd lengths.
fn sas(command: &[u8]) -> Option<Vec<u8>> {
    match (command[0], command[2] & 0x3f) {
        (0x4d, 0) => Some(vec![0, 0, 0, 3, 0, 0x03, 0x2f]),
        (0x4d, 0x2f) => Some(vec![0x2f, 0, 0, 7, 0, 0, 0, 3, 0, 0, 38]),
        (0x37, _) => Some(vec![0, 0x0c, 0, 16]),
        _ => None,
    }
}

#[test]
fn one_refused_page_does_not_lose_a_sas_drives_others() {
    let smart = parsed(scsi::pages(&Scripted(sas)));
    assert_eq!((smart.passed, smart.temperature_celsius), (Some(true), Some(38)));
    assert_eq!(smart.scsi.unwrap().grown_defects, Some(2));
}

#[test]
fn the_long_list_of_defects_comes_first() {
    let header = || vec![0, 0x0c, 0, 0, 0, 1, 0x38, 0x80];
    let drive = Scripted(|command: &[u8]| (command[0] == 0xb7).then(header).or(sas(command)));
    assert_eq!(parsed(scsi::pages(&drive)).scsi.unwrap().grown_defects, Some(10_000));
}

#[test]
fn a_prediction_in_the_sense_data_counts_with_or_without_logs() {
    let sense =
        |command: &[u8], qualifier| (command[0] == 3).then(|| vec![0x72, 0, 0x5d, qualifier]);
    let with_logs = |qualifier| {
        parsed(scsi::pages(&Scripted(|it: &[u8]| sense(it, qualifier).or(sas(it))))).passed
    };
    assert_eq!(with_logs(0x10), Some(false));
    assert_eq!(with_logs(0xff), Some(true));
    assert_eq!(parsed(scsi::pages(&Scripted(|it: &[u8]| sense(it, 0x10)))).passed, Some(false));
    assert!(scsi::pages(&Scripted(|it: &[u8]| sense(it, 0xff))).is_err());
}
