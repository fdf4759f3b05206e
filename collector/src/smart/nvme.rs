//! The NVMe pages: Identify Controller, the health log (02h) and the self-test log (06h).

use nodewell_proto::{MAX_EXACT_INTEGER, NvmeHealth, SelfTest, Smart};
use nom::bytes::complete::take;
use nom::combinator::map;
use nom::multi::count;
use nom::number::complete::{le_u16, le_u64, le_u128, u8};
use nom::{IResult, Parser};

use super::self_tests::{Logged, deciding_test};
use super::{Identity, Page, Pages, ascii, plausible_celsius};
use crate::unread::{Read, ReadExt};

pub(super) const IDENTIFY_BYTES: usize = 4096;
pub(super) const HEALTH_BYTES: usize = 512;
pub(super) const SELF_TEST_BYTES: usize = 564;
/// The log counts what was written in thousands of 512-byte units.
const DATA_UNIT_BYTES: u64 = 512_000;

pub(super) fn parse(pages: &Pages) -> Read<(Identity, Smart)> {
    let identity = pages.need(Page::NvmeIdentify, identity)?;
    let mut smart = pages.need(Page::NvmeSmartLog, |bytes| health(bytes).ok()?.1)?;
    let hours = smart.power_on_hours();
    let self_test =
        pages.want(Page::NvmeSelfTestLog, |bytes| Some(self_test(bytes, hours).ok()?.1));
    smart.self_test = self_test.or_note(&mut smart.unread).flatten().flatten();
    Ok((identity, smart))
}

pub(super) fn identity(page: &[u8]) -> Option<Identity> {
    let fields: IResult<_, _> =
        (take(4usize), take(20usize), take(40usize), take(8usize)).parse(page);
    let (_, (_vendor_ids, serial, model, firmware)) = fields.ok()?;
    let identity =
        Identity { model: ascii(model)?, serial: ascii(serial)?, firmware: ascii(firmware)? };
    (identity != Identity::default()).then_some(identity)
}

/// Bit 4 of the optional admin commands.
pub(super) fn has_self_tests(identify: &[u8]) -> bool {
    identify.get(256).is_some_and(|commands| commands & 0x10 != 0)
}

pub(super) fn celsius(kelvin: u16) -> Option<i32> {
    plausible_celsius(i32::from(kelvin) - 273)
}

/// Counters are 128 bits wide. They are capped at the largest integer that JSON holds exactly.
fn counter(input: &[u8]) -> IResult<&[u8], u64> {
    map(le_u128, |wide| wide.min(MAX_EXACT_INTEGER.into()) as u64).parse(input)
}

/// None for a page that was never filled, or is not this page.
fn health(page: &[u8]) -> IResult<&[u8], Option<Smart>> {
    let (rest, (critical_warning, kelvin, spare, spare_threshold, used, _, reserved)) =
        (u8, le_u16, u8, u8, u8, u8, take(25usize)).parse(page)?;
    let (rest, (_read, written, _, _, _busy_minutes)) =
        (counter, counter, counter, counter, counter).parse(rest)?;
    let (rest, (power_cycles, hours, unsafe_shutdowns, media_errors, log_entries)) =
        (counter, counter, counter, counter, counter).parse(rest)?;
    let (rest, (_thermal, tail)) = (take(64usize), take(256usize)).parse(rest)?;

    let is_blank = |bytes: &[u8]| bytes.iter().all(|byte| *byte == 0);
    let is_plausible = !is_blank(&page[..HEALTH_BYTES])
        && spare.max(spare_threshold) <= 100
        && (is_blank(reserved) || is_blank(tail));
    let smart = Smart {
        temperature_celsius: celsius(kelvin),
        power_on_hours: Some(hours),
        power_cycles: Some(power_cycles),
        percentage_used: Some(used.into()),
        nvme: Some(NvmeHealth {
            critical_warning: critical_warning.into(),
            available_spare_percent: Some(spare.into()),
            spare_threshold_percent: Some(spare_threshold.into()),
            media_errors: Some(media_errors),
            error_log_entries: Some(log_entries),
            unsafe_shutdowns: Some(unsafe_shutdowns),
            written_bytes: Some(written.saturating_mul(DATA_UNIT_BYTES).min(MAX_EXACT_INTEGER)),
        }),
        ..Smart::default()
    };
    Ok((rest, is_plausible.then_some(smart)))
}

/// The log holds twenty results, the newest first.
fn self_test(page: &[u8], hours_now: u64) -> IResult<&[u8], Option<SelfTest>> {
    let entry = (u8, take(3usize), le_u64, take(16usize));
    let (rest, (_running, entries)) = (take(4usize), count(entry, 20)).parse(page)?;
    let result = |(status, _, hours, _): (u8, _, u64, _)| {
        let failure = match (status >> 4, status & 0x0f) {
            (1.., 0) => "",
            (1.., 5) => "a fatal error",
            (1.., 6 | 7) => "a failed segment",
            // Aborted, or the entry is unused.
            _ => return None,
        };
        let hours_ago = hours_now.checked_sub(hours);
        let test = SelfTest { passed: failure.is_empty(), failure: failure.to_owned(), hours_ago };
        Some(Logged { test, is_long: status >> 4 == 2 })
    };
    Ok((rest, deciding_test(entries.into_iter().filter_map(result))))
}
