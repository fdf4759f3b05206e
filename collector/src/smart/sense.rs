//! SCSI sense data, which also carries the registers of an ATA command.

pub(super) const NOT_READY: u8 = 0x02;
pub(super) const ILLEGAL_REQUEST: u8 = 0x05;
pub(super) const ABORTED: u8 = 0x0b;
/// The additional sense code of "failure prediction threshold exceeded".
pub(super) const FAILURE_PREDICTED: u8 = 0x5d;

/// The sense key, the additional sense code and its qualifier, in either format.
pub(super) fn codes(sense: &[u8]) -> Option<(u8, u8, u8)> {
    let [key, code, qualifier] = match sense.first()? & 0x7f {
        0x70 | 0x71 => [2, 12, 13],
        0x72 | 0x73 => [1, 2, 3],
        _ => return None,
    };
    Some((sense.get(key)? & 0x0f, *sense.get(code)?, *sense.get(qualifier)?))
}

/// The qualifier of a prediction of failure, unless that is only a test of the reporting.
pub(super) fn predicted_failure(sense: &[u8]) -> Option<u8> {
    let (_, code, qualifier) = codes(sense)?;
    is_prediction(code, qualifier).then_some(qualifier)
}

pub(super) fn is_prediction(code: u8, qualifier: u8) -> bool {
    code == FAILURE_PREDICTED && qualifier != 0xff
}

pub(super) fn is_in_standby(sense: &[u8]) -> bool {
    matches!(
        codes(sense),
        // A standby condition, or stopped and waiting for a command to start.
        Some((_, 0x5e, 0x02 | 0x04 | 0x09 | 0x0a | 0x43) | (NOT_READY, 0x04, 0x02 | 0x11))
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
    let (_, code, qualifier) = codes(sense)?;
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

/// Whether the answer to CHECK POWER MODE is standby, in its two forms, or spun down with a
/// non-volatile cache.
pub(super) fn is_ata_standby(sense: &[u8]) -> bool {
    matches!(registers(sense), Some(Registers { count: 0x00 | 0x01 | 0x40, .. }))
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
