//! SMART: the raw pages of a drive, where they come from, and what they say.

pub(crate) mod ata;
pub(crate) mod command;
mod dbus;
pub(crate) mod dump;
mod nvme;
mod scsi;
mod self_tests;
mod sense;
pub(crate) mod udisks;

use std::collections::BTreeMap;

use nodewell_proto::{Disk, DiskProtocol, Obstacle, Smart, SmartSource};

use crate::unread::{Read, garbled, unread};

/// What a drive can be asked for. Each is a file of a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Page {
    NvmeSmartLog,
    NvmeSelfTestLog,
    AtaData,
    AtaThresholds,
    AtaStatus,
    AtaSelfTestLog,
    AtaStatistics,
    ScsiWriteErrors,
    ScsiReadErrors,
    ScsiVerifyErrors,
    ScsiTemperature,
    ScsiSelfTests,
    ScsiSolidState,
    ScsiBackgroundScan,
    ScsiExceptions,
    ScsiDefects,
    ScsiLongDefects,
    ScsiSense,
    // These name the drive. They sort last, and so are the last to be written.
    NvmeIdentify,
    AtaIdentify,
    ScsiSerial,
}

impl Page {
    /// The pages of a protocol. The first holds the drive's health.
    pub fn all_of(protocol: DiskProtocol) -> &'static [Self] {
        use Page::*;
        match protocol {
            DiskProtocol::Nvme => &[NvmeSmartLog, NvmeSelfTestLog, NvmeIdentify],
            DiskProtocol::Ata => {
                &[AtaData, AtaThresholds, AtaStatus, AtaSelfTestLog, AtaStatistics, AtaIdentify]
            }
            DiskProtocol::Scsi => &[
                ScsiExceptions,
                ScsiWriteErrors,
                ScsiReadErrors,
                ScsiVerifyErrors,
                ScsiTemperature,
                ScsiSelfTests,
                ScsiSolidState,
                ScsiBackgroundScan,
                ScsiDefects,
                ScsiLongDefects,
                ScsiSense,
                ScsiSerial,
            ],
            DiskProtocol::None | DiskProtocol::Mmc => &[],
        }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::NvmeIdentify => "nvme-identify.bin",
            Self::NvmeSmartLog => "nvme-smart-log.bin",
            Self::NvmeSelfTestLog => "nvme-self-test-log.bin",
            Self::AtaIdentify => "ata-identify.bin",
            Self::AtaData => "ata-smart-data.bin",
            Self::AtaThresholds => "ata-smart-thresholds.bin",
            Self::AtaStatus => "ata-smart-status",
            Self::AtaSelfTestLog => "ata-self-test-log.bin",
            Self::AtaStatistics => "ata-device-statistics.bin",
            Self::ScsiSerial => "scsi-vpd-80.bin",
            Self::ScsiWriteErrors => "scsi-log-02.bin",
            Self::ScsiReadErrors => "scsi-log-03.bin",
            Self::ScsiVerifyErrors => "scsi-log-05.bin",
            Self::ScsiTemperature => "scsi-log-0d.bin",
            Self::ScsiSelfTests => "scsi-log-10.bin",
            Self::ScsiSolidState => "scsi-log-11.bin",
            Self::ScsiBackgroundScan => "scsi-log-15.bin",
            Self::ScsiExceptions => "scsi-log-2f.bin",
            Self::ScsiDefects => "scsi-defects.bin",
            Self::ScsiLongDefects => "scsi-defects-12.bin",
            Self::ScsiSense => "scsi-sense.bin",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Pages {
    pub protocol: DiskProtocol,
    pub bytes: BTreeMap<Page, Vec<u8>>,
}

/// How a drive names itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Identity {
    pub model: String,
    pub serial: String,
    pub firmware: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub identity: Identity,
    pub smart: Smart,
    /// The disk has slept since this was read.
    pub asleep: bool,
}

impl Pages {
    pub fn new(protocol: DiskProtocol) -> Self {
        Self { protocol, bytes: BTreeMap::new() }
    }

    pub fn get(&self, page: Page) -> Option<&[u8]> {
        self.bytes.get(&page).map(Vec::as_slice)
    }

    /// Keeps a page that a drive may refuse.
    pub fn add_optional(&mut self, page: Page, answer: Read<Vec<u8>>) {
        self.bytes.extend(answer.ok().map(|bytes| (page, bytes)));
    }

    /// Parses a page that must be there.
    pub fn need<T>(&self, page: Page, parse: impl FnOnce(&[u8]) -> Option<T>) -> Read<T> {
        let absent = || unread(Obstacle::Garbled, format!("{} is missing", page.file_name()));
        self.want(page, parse)?.ok_or_else(absent)
    }

    /// Parses a page that not every drive has.
    pub fn want<T>(&self, page: Page, parse: impl FnOnce(&[u8]) -> Option<T>) -> Read<Option<T>> {
        self.get(page)
            .map(|bytes| parse(bytes).ok_or_else(|| garbled(page.file_name())))
            .transpose()
    }

    pub fn parse(&self, source: SmartSource) -> Read<Reading> {
        let (identity, smart) = match self.protocol {
            DiskProtocol::Nvme => nvme::parse(self)?,
            DiskProtocol::Ata => ata::parse(self)?,
            _ => scsi::parse(self)?,
        };
        Ok(Reading { identity, smart: Smart { source: source.into(), ..smart }, asleep: false })
    }
}

impl Reading {
    /// Prefers the drive's own model, serial and firmware, since sysfs may truncate them or show a
    /// USB bridge's.
    pub fn apply_to(self, disk: &mut Disk) {
        let Identity { model, serial, firmware } = self.identity;
        for (known, own) in
            [(&mut disk.model, model), (&mut disk.serial, serial), (&mut disk.firmware, firmware)]
        {
            if !own.is_empty() {
                *known = own;
            }
        }
        disk.smart = Some(self.smart);
    }
}

impl From<Smart> for Reading {
    fn from(smart: Smart) -> Self {
        Self { smart, ..Self::default() }
    }
}

/// A reading outside this range is a sentinel or a packed value.
fn plausible_celsius(celsius: i32) -> Option<i32> {
    (-40..=125).contains(&celsius).then_some(celsius)
}

/// A text field of a page, if it is text at all.
fn ascii(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?.replace('\0', " ");
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte)).then(|| text.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// Pages of any length, and of the right ones. Most are sparse, to get past the first checks.
    fn any_page() -> impl Strategy<Value = Vec<u8>> {
        let length = prop_oneof![0..600usize, Just(512), Just(564), Just(4096)];
        let sparse = (length, vec(any::<(u16, u8)>(), 0..80)).prop_map(|(length, changes)| {
            let mut page = vec![0; length];
            for (offset, byte) in changes {
                if let Some(slot) = page.get_mut(usize::from(offset) % length.clamp(1, 600)) {
                    *slot = byte;
                }
            }
            page
        });
        prop_oneof![1 => vec(any::<u8>(), 0..600), 3 => sparse]
    }

    proptest! {
        #[test]
        fn no_bytes_make_a_parser_panic_or_give_an_absurd_reading(
            protocol in prop_oneof![Just(DiskProtocol::Nvme), Just(DiskProtocol::Ata), Just(DiskProtocol::Scsi)],
            contents in vec(any_page(), 12),
        ) {
            let mut pages = Pages::new(protocol);
            for (page, mut bytes) in Page::all_of(protocol).iter().zip(contents) {
                match page {
                    Page::NvmeIdentify | Page::AtaIdentify => bytes = vec![b'A'; 4096],
                    Page::ScsiSerial => continue,
                    _ => {}
                }
                if let (Some(code), Some(first)) = (scsi::log_code(*page), bytes.first_mut()) {
                    *first = code;
                }
                pages.bytes.insert(*page, bytes);
            }
            if let Ok(Reading { smart, .. }) = pages.parse(SmartSource::Dump) {
                prop_assert!(smart.temperature_celsius.is_none_or(|it| (-40..=125).contains(&it)));
                prop_assert!(smart.power_on_hours() <= nodewell_proto::MAX_EXACT_INTEGER);
            }
        }

        #[test]
        fn no_bytes_give_an_identity_with_control_characters(bytes in any_page()) {
            for identity in [ata::identity(&bytes), nvme::identity(&bytes), scsi::identity(&bytes)] {
                let Identity { model, serial, firmware } = identity.unwrap_or_default();
                prop_assert!(![model, serial, firmware].concat().contains(char::is_control));
            }
        }

        #[test]
        fn no_sense_data_makes_a_verdict_without_its_signature(sense in vec(any::<u8>(), 0..32)) {
            if sense::verdict(&sense) == Some(true) {
                prop_assert!(sense.contains(&0x4f) && sense.contains(&0xc2));
            }
        }
    }
}
