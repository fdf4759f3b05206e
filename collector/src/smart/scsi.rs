//! The SCSI log pages of a SAS disk, and its list of grown defects.

use std::ops::Range;

use nodewell_proto::{MAX_EXACT_INTEGER, ScsiHealth, SelfTest, Smart};
use nom::combinator::{all_consuming, verify};
use nom::multi::{length_data, many0};
use nom::number::complete::{be_u16, u8};
use nom::{IResult, Parser};

use super::self_tests::{Logged, deciding_test};
use super::{Identity, Page, Pages, ascii, plausible_celsius, sense};
use crate::unread::{Read, ReadExt};

const UNCORRECTED_TOTAL: u16 = 6;

type Parameters = Vec<(u16, Vec<u8>)>;

pub(super) fn log_code(page: Page) -> Option<u8> {
    Some(match page {
        Page::ScsiWriteErrors => 0x02,
        Page::ScsiReadErrors => 0x03,
        Page::ScsiVerifyErrors => 0x05,
        Page::ScsiTemperature => 0x0d,
        Page::ScsiSelfTests => 0x10,
        Page::ScsiSolidState => 0x11,
        Page::ScsiBackgroundScan => 0x15,
        Page::ScsiExceptions => 0x2f,
        _ => return None,
    })
}

pub(super) fn parse(pages: &Pages) -> Read<(Identity, Smart)> {
    let identity = pages.want(Page::ScsiSerial, identity)?.unwrap_or_default();
    let logged = pages.need(Page::ScsiExceptions, |bytes| {
        match *value(&parameters(Page::ScsiExceptions, bytes)?, 0)? {
            [code, qualifier, ref rest @ ..] => Some((code, qualifier, rest.first().copied())),
            _ => None,
        }
    });
    // Some drives predict their failure only in their sense data.
    let (code, qualifier, exception_celsius) = match pages
        .get(Page::ScsiSense)
        .and_then(sense::predicted_failure)
    {
        Some(qualifier) => (sense::FAILURE_PREDICTED, qualifier, logged.ok().and_then(|it| it.2)),
        None => logged?,
    };
    let mut unread = None;
    let mut log = |page| {
        let parameters = pages.want(page, |bytes| parameters(page, bytes));
        parameters.or_note(&mut unread).flatten().unwrap_or_default()
    };
    let byte = |log: &Parameters, code, offset| value(log, code)?.get(offset).copied();
    let celsius = |byte: u8| plausible_celsius(byte.into()).filter(|celsius| *celsius != 0);

    let temperatures = log(Page::ScsiTemperature);
    let minutes =
        value(&log(Page::ScsiBackgroundScan), 0).and_then(|status| Some(number(status.get(..4)?)));
    let power_on_hours = minutes.map(|minutes| minutes / 60);
    let uncorrected_errors = [Page::ScsiReadErrors, Page::ScsiWriteErrors, Page::ScsiVerifyErrors]
        .into_iter()
        .filter_map(|page| value(&log(page), UNCORRECTED_TOTAL).map(number))
        .reduce(|a, b| (a + b).min(MAX_EXACT_INTEGER));
    let percentage_used = byte(&log(Page::ScsiSolidState), 1, 3).map(Into::into);
    let self_test = deciding_test(
        log(Page::ScsiSelfTests).iter().filter_map(|(_, entry)| self_test(entry, power_on_hours)),
    );
    let defects = match pages.get(Page::ScsiLongDefects) {
        Some(_) => pages.want(Page::ScsiLongDefects, |header| grown_defects(header, 4..8)),
        None => pages.want(Page::ScsiDefects, |header| grown_defects(header, 2..4)),
    };
    let grown_defects = defects.or_note(&mut unread).flatten().flatten();
    let smart = Smart {
        passed: Some(!sense::is_prediction(code, qualifier)),
        temperature_celsius: byte(&temperatures, 0, 1).or(exception_celsius).and_then(celsius),
        power_on_hours,
        percentage_used,
        self_test,
        scsi: Some(ScsiHealth {
            exception_code: code.into(),
            exception_qualifier: qualifier.into(),
            grown_defects,
            uncorrected_errors,
            trip_celsius: byte(&temperatures, 1, 1).and_then(celsius),
        }),
        unread,
        ..Smart::default()
    };
    Ok((identity, smart))
}

/// The page of the unit's serial number.
pub(super) fn identity(page: &[u8]) -> Option<Identity> {
    let fields: IResult<_, _> =
        (u8, verify(u8, |code| *code == 0x80), length_data(be_u16)).parse(page);
    let (_, (_, _, serial)) = fields.ok()?;
    Some(Identity { serial: ascii(serial)?, ..Identity::default() })
}

/// A log page is its code, a subpage, a length, and then parameters that each have a code.
fn parameters(page: Page, bytes: &[u8]) -> Option<Parameters> {
    let code = log_code(page)?;
    let parameter =
        (be_u16, u8, length_data(u8)).map(|(code, _, value): (_, _, &[u8])| (code, value.to_vec()));
    let body = length_data(be_u16).and_then(all_consuming(many0(parameter)));
    let parsed: IResult<_, _> = (verify(u8, |first| first & 0x3f == code), u8, body).parse(bytes);
    Some(parsed.ok()?.1.2)
}

fn value(parameters: &Parameters, code: u16) -> Option<&[u8]> {
    parameters.iter().find(|(own, _)| *own == code).map(|(_, value)| value.as_slice())
}

/// Reads a big-endian counter, whose width the drive chooses.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| (number << 8 | u64::from(*byte)).min(MAX_EXACT_INTEGER))
}

/// None for an entry that is unused, or whose test was aborted or still runs.
fn self_test(entry: &[u8], hours_now: Option<u64>) -> Option<Logged> {
    let fields: IResult<_, _> = (u8, u8, be_u16).parse(entry);
    let (_, (status, _segment, hours)) = fields.ok()?;
    let failure = match status & 0x0f {
        0 if status != 0 || hours != 0 => "",
        3 => "an unknown error",
        4..=7 => "a failed segment",
        _ => return None,
    };
    // The entry's hours saturate at 65,535.
    let hours_ago =
        hours_now.filter(|_| hours != u16::MAX).and_then(|now| now.checked_sub(hours.into()));
    let test = SelfTest { passed: failure.is_empty(), failure: failure.to_owned(), hours_ago };
    Some(Logged { test, is_long: matches!(status >> 5, 2 | 6) })
}

/// The header of READ DEFECT DATA, whose two forms have the list's length in different places. The
/// inner None is for a list of the vendor's own format.
fn grown_defects(header: &[u8], length: Range<usize>) -> Option<Option<u64>> {
    let (flags, length) = (header.get(1)?, number(header.get(length)?));
    let is_only_grown = flags & 0x18 == 0x08;
    let entry_bytes = match flags & 0x07 {
        0 => Some(4),
        1..=5 => Some(8),
        _ => None,
    };
    Some(entry_bytes.filter(|_| is_only_grown).map(|bytes| length / bytes))
}
