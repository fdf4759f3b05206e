//! The ATA pages: IDENTIFY DEVICE, the attributes, their thresholds and the self-test log.

use nodewell_proto::{AtaAttribute, AtaHealth, Obstacle, SelfTest, Smart};
use nom::bytes::complete::take;
use nom::multi::count;
use nom::number::complete::{le_u16, le_u32, u8};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::ata_quirks::Quirks;
use super::self_tests::{Logged, deciding_test};
use super::{Identity, Page, Pages, ascii, plausible_celsius};
use crate::unread::{Read, ReadExt, unread};

pub(crate) const PAGE_BYTES: usize = 512;
const TABLE_ENTRIES: usize = 30;
const SELF_TEST_STATUS_OFFSET: usize = 363;
/// Over twenty years. More is another unit, or a counter that did not start at zero.
const MAX_HOURS: u64 = 200_000;

const REALLOCATED: u32 = 5;
const POWER_ON_TIME: u32 = 9;
const POWER_CYCLES: u32 = 12;
const REPORTED_UNCORRECTABLE: u32 = 187;
const AIRFLOW_TEMPERATURE: u32 = 190;
const TEMPERATURE: u32 = 194;
const PENDING: u32 = 197;
const OFFLINE_UNCORRECTABLE: u32 = 198;
const CRC_ERRORS: u32 = 199;
const MICRON_LIFE_LEFT: u32 = 202;

pub(super) fn parse(pages: &Pages) -> Read<(Identity, Smart)> {
    let mut trouble = None;
    let passed = pages.want(Page::AtaStatus, verdict).or_note(&mut trouble).flatten();
    let identity = pages.need(Page::AtaIdentify, identity);
    let (identity, mut attributes) = match (identity, pages.need(Page::AtaData, attributes)) {
        (Ok(identity), Ok(attributes)) => (identity, attributes),
        (Err(why), _) | (_, Err(why)) if passed != Some(false) => return Err(why),
        // The drive's word that it is failing counts, whichever page is garbled.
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
    let mut smart = Smart { passed, ..decode(&identity, attributes) };
    let logged =
        pages.get(Page::AtaSelfTestLog).and_then(|log| logged_self_test(log, smart.power_on_hours));
    let status = pages.get(Page::AtaData).and_then(|data| data.get(SELF_TEST_STATUS_OFFSET));
    // Without the log only a failure is known: a status of zero also means that none ever ran.
    smart.self_test = logged.or_else(|| self_test(*status?, None).filter(|test| !test.passed));
    smart.unread = trouble;
    Ok((identity, smart))
}

/// What the attributes mean on this model.
pub(super) fn decode(identity: &Identity, attributes: Vec<AtaAttribute>) -> Smart {
    let quirks = Quirks::of(identity);
    let find = |id| {
        attributes.iter().find(|attribute| attribute.id == id && !quirks.misused.contains(&id))
    };
    let sectors = |id| find(id).and_then(sector_count);
    let celsius = |id| {
        let raw = find(id)?.raw;
        let reading = if quirks.has_tenths_of_degrees { (raw & 0xffff) / 10 } else { raw & 0xff };
        plausible_celsius(reading as i32).filter(|celsius| *celsius != 0)
    };
    let hours = |attribute: &AtaAttribute| match quirks.time_units_per_hour {
        1 => attribute.raw & 0xff_ffff,
        units => (attribute.raw & 0xffff_ffff) / units,
    };
    // Only Micron's attribute counts down to zero. In the others, zero is never having been filled.
    let life_left =
        quirks.life_left.and_then(find).filter(|it| it.value > 0 || it.id == MICRON_LIFE_LEFT);
    Smart {
        temperature_celsius: celsius(TEMPERATURE).or_else(|| celsius(AIRFLOW_TEMPERATURE)),
        power_on_hours: find(POWER_ON_TIME).map(hours).filter(|hours| *hours <= MAX_HOURS),
        power_cycles: find(POWER_CYCLES).map(|attribute| attribute.raw & 0xffff_ffff),
        percentage_used: life_left.and_then(|left| 100u32.checked_sub(left.value)),
        ata: Some(AtaHealth {
            reallocated_sectors: sectors(REALLOCATED),
            pending_sectors: sectors(PENDING),
            offline_uncorrectable: sectors(OFFLINE_UNCORRECTABLE),
            reported_uncorrectable: sectors(REPORTED_UNCORRECTABLE),
            crc_errors: sectors(CRC_ERRORS),
            attributes,
            ..AtaHealth::default()
        }),
        ..Smart::default()
    }
}

/// The count is the low 16 bits. Some drives keep other counts above it, and some keep something
/// else altogether in all 48.
fn sector_count(attribute: &AtaAttribute) -> Option<u64> {
    let [count, middle, high] = [0, 16, 32].map(|shift| (attribute.raw >> shift) & 0xffff);
    let is_untouched = [100, 200, 253].contains(&attribute.value);
    let is_plausible = match (middle, high) {
        (0, 0) => count != 0xffff || !is_untouched,
        _ if attribute.id == REALLOCATED => count < 0x1000 || attribute.value < 50,
        _ => count == 0 || middle == 0 || high == 0 || middle.max(high) < 0x100 || !is_untouched,
    };
    is_plausible.then_some(count)
}

/// Its strings have the bytes of each word swapped.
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
