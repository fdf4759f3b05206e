//! The ATA pages: IDENTIFY DEVICE, the attributes, their thresholds and the self-test log.

mod attributes;
mod decode;
mod flash;
mod quirks;
pub(super) mod statistics;

use nodewell_proto::{AtaAttribute, Obstacle, SelfTest, Smart};
use nom::bytes::complete::take;
use nom::multi::count;
use nom::number::complete::{le_u16, le_u32, u8};
use nom::sequence::preceded;
use nom::{IResult, Parser};

pub(super) use self::attributes::Attributes;
pub(super) use self::decode::decode;
use super::self_tests::{Logged, deciding_test};
use super::{Identity, Page, Pages, ascii};
use crate::unread::{Read, ReadExt, unread};

pub(crate) const PAGE_BYTES: usize = 512;
const TABLE_ENTRIES: usize = 30;
const SELF_TEST_STATUS_OFFSET: usize = 363;

pub(super) fn parse(pages: &Pages) -> Read<(Identity, Smart)> {
    let mut trouble = None;
    let passed = pages.want(Page::AtaStatus, verdict).or_note(&mut trouble).flatten();
    let identity = pages.need(Page::AtaIdentify, identity);
    let (identity, mut attributes) = match (identity, pages.need(Page::AtaData, attributes)) {
        (Ok(identity), Ok(attributes)) => (identity, attributes),
        (Err(why), _) | (_, Err(why)) if passed != Some(false) => return Err(why),
        // The drive's own verdict of failure counts, whichever page is garbled.
        (identity, attributes) => {
            let unread = identity.as_ref().err().cloned().or(attributes.err());
            let smart = Smart { passed, unread, ..Smart::default() };
            return Ok((identity.unwrap_or_default(), smart));
        }
    };
    match pages.want(Page::AtaThresholds, thresholds).or_note(&mut trouble).flatten() {
        Some(thresholds) => {
            for attribute in &mut attributes {
                let own = thresholds.iter().find(|(id, _)| u32::from(*id) == attribute.id);
                attribute.threshold = own.map(|(_, threshold)| (*threshold).into());
            }
        }
        None if passed.is_none() => {
            let detail = "the drive gave neither its verdict nor its thresholds";
            trouble.get_or_insert(unread(Obstacle::Garbled, detail));
        }
        None => {}
    }
    let attributes = Attributes { table: attributes, without_raw: Vec::new() };
    let statistics = pages.get(Page::AtaStatistics).unwrap_or_default();
    let mut smart = Smart { passed, ..decode(&identity, attributes, statistics) };
    let logged =
        pages.get(Page::AtaSelfTestLog).and_then(|log| logged_self_test(log, smart.power_on_hours));
    let status = pages.get(Page::AtaData).and_then(|data| data.get(SELF_TEST_STATUS_OFFSET));
    // Without the log only a failure is known: a status of zero also means that none ever ran.
    smart.self_test = logged.or_else(|| self_test(*status?, None).filter(|test| !test.passed));
    smart.unread = trouble;
    Ok((identity, smart))
}

/// Parses IDENTIFY DEVICE, whose strings have the bytes of each word swapped.
pub(crate) fn identity(page: &[u8]) -> Option<Identity> {
    let fields: IResult<_, _> =
        (take(20usize), take(20usize), take(6usize), take(8usize), take(40usize))
            .parse(page.get(..PAGE_BYTES)?);
    let (_, (_, serial, _, firmware, model)) = fields.ok()?;
    let text = |field: &[u8]| ascii(&swap_pairs(field));
    let identity =
        Identity { model: text(model)?, serial: text(serial)?, firmware: text(firmware)? };
    (!identity.model.is_empty()).then_some(identity)
}

pub(crate) fn swap_pairs(bytes: &[u8]) -> Vec<u8> {
    bytes.as_chunks().0.iter().flat_map(|[a, b]| [*b, *a]).collect()
}

fn verdict(file: &[u8]) -> Option<bool> {
    match file.trim_ascii() {
        b"passed" => Some(true),
        b"failed" => Some(false),
        _ => None,
    }
}

/// The bytes of a sound page add up to zero. Some drives leave the checksum out, and then the
/// third byte of each 12 in the table stands in: it holds flags that are all but never set.
fn checked(page: &[u8]) -> Option<&[u8]> {
    let page = page.get(..PAGE_BYTES)?;
    let sum = page.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte));
    let looks_sound = || page[2..].chunks(12).take(TABLE_ENTRIES).all(|entry| entry[2] == 0);
    (sum == 0 || (page[PAGE_BYTES - 1] == 0 && looks_sound())).then_some(page)
}

fn attributes(page: &[u8]) -> Option<Vec<AtaAttribute>> {
    let entry =
        (u8, le_u16, u8, u8, le_u32, le_u16, u8).map(|(id, flags, value, worst, low, high, _)| {
            AtaAttribute {
                id: id.into(),
                prefail: flags & 1 != 0,
                value: value.into(),
                worst: worst.into(),
                threshold: None,
                raw: u64::from(high) << 32 | u64::from(low),
            }
        });
    let table: IResult<_, _> = preceded(le_u16, count(entry, TABLE_ENTRIES)).parse(checked(page)?);
    let mut attributes = table.ok()?.1;
    attributes.retain(|attribute| attribute.id != 0);
    // A page of one repeated byte has a sound checksum too.
    let first = attributes.first()?.id;
    (attributes.len() == 1 || attributes.iter().any(|other| other.id != first))
        .then_some(attributes)
}

/// Each attribute's id with its threshold.
fn thresholds(page: &[u8]) -> Option<Vec<(u8, u8)>> {
    let entry = (u8, u8, take(10usize)).map(|(id, threshold, _)| (id, threshold));
    let table: IResult<_, _> = preceded(le_u16, count(entry, TABLE_ENTRIES)).parse(checked(page)?);
    Some(table.ok()?.1)
}

/// The log is a ring of 21 entries, followed by the number of the newest.
fn logged_self_test(page: &[u8], hours_now: Option<u64>) -> Option<SelfTest> {
    let entry = (u8, u8, le_u16, take(20usize));
    let log: IResult<_, _> = (le_u16, count(entry, 21), le_u16, u8).parse(checked(page)?);
    let (_, (_, entries, _, newest)) = log.ok()?;
    let (newer, older) = entries.split_at_checked(newest.into()).filter(|_| newest > 0)?;
    let used = newer.iter().rev().chain(older.iter().rev()).filter(|entry| entry.0 != 0);
    deciding_test(used.filter_map(|(kind, status, hours, _)| {
        // The log keeps only the low 16 bits of the hours.
        let hours_ago = hours_now.map(|now| (now as u16).wrapping_sub(*hours).into());
        Some(Logged { test: self_test(*status, hours_ago)?, is_long: kind & 0x7f == 2 })
    }))
}

/// None for a test that was aborted or still runs.
fn self_test(status: u8, hours_ago: Option<u64>) -> Option<SelfTest> {
    let failure = match status >> 4 {
        0 => "",
        3 => "a fatal error",
        4 => "an unknown failure",
        5 => "an electrical failure",
        6 => "a servo failure",
        7 => "a read failure",
        8 => "handling damage",
        _ => return None,
    };
    Some(SelfTest { passed: failure.is_empty(), failure: failure.to_owned(), hours_ago })
}
