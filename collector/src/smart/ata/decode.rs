//! What a drive's attributes mean on its model.

use nodewell_proto::{AtaAttribute, AtaHealth, Smart};

use super::attributes::Attributes;
use super::flash::{Family, Wear};
use super::quirks::Quirks;
use super::statistics::Statistics;
use crate::smart::{Identity, plausible_celsius};

/// This is over twenty years. A larger value is in another unit, or did not start at zero.
const MAX_HOURS: u64 = 200_000;

const REALLOCATED: u32 = 5;
const POWER_ON_TIME: u32 = 9;
const POWER_CYCLES: u32 = 12;
const END_TO_END: u32 = 184;
const REPORTED_UNCORRECTABLE: u32 = 187;
const AIRFLOW_TEMPERATURE: u32 = 190;
const TEMPERATURE: u32 = 194;
const PENDING: u32 = 197;
const OFFLINE_UNCORRECTABLE: u32 = 198;
const CRC_ERRORS: u32 = 199;

/// `statistics` is the Device Statistics log, or empty.
pub(in crate::smart) fn decode(
    identity: &Identity,
    attributes: Attributes,
    statistics: &[u8],
) -> Smart {
    let (quirks, statistics) = (Quirks::of(identity), Statistics(statistics));
    let family = Family::of(identity, &attributes);
    let find = |id| {
        let is_misused =
            quirks.misused.contains(&id) || family.is_some_and(|it| it.misused.contains(&id));
        attributes.get(id).filter(|_| !is_misused && attributes.raw(id).is_some())
    };
    let sectors = |id| find(id).and_then(sector_count);
    // On flash, a normalised value from 101 to 120 is the logarithm of a rate.
    let errors = |id| {
        find(id)
            .filter(|it| family.is_none() || !(101..=120).contains(&it.value))
            .and_then(sector_count)
    };
    let celsius = |id| {
        let raw = find(id)?.raw;
        let reading = if quirks.has_tenths_of_degrees { (raw & 0xffff) / 10 } else { raw & 0xff };
        plausible_celsius(reading as i32).filter(|celsius| *celsius != 0)
    };
    let hours = |attribute: &AtaAttribute| match quirks.time_units_per_hour {
        1 => attribute.raw & 0xff_ffff,
        units => (attribute.raw & 0xffff_ffff) / units,
    };
    let hours = [find(POWER_ON_TIME).map(hours), statistics.power_on_hours()];
    let wear = Wear::combined(
        family.and_then(|family| family.wear(identity, &attributes)),
        statistics.percentage_used(),
    );
    let spare = family.and_then(|family| family.spare(&attributes));
    Smart {
        temperature_celsius: celsius(TEMPERATURE).or_else(|| celsius(AIRFLOW_TEMPERATURE)),
        power_on_hours: hours.into_iter().flatten().find(|hours| *hours <= MAX_HOURS),
        power_cycles: find(POWER_CYCLES).map(|attribute| attribute.raw & 0xffff_ffff),
        percentage_used: wear.map(|wear| wear.percent),
        wear_saturated: wear.is_some_and(|wear| wear.is_saturated),
        ata: Some(AtaHealth {
            reallocated_sectors: sectors(REALLOCATED),
            pending_sectors: sectors(PENDING),
            offline_uncorrectable: errors(OFFLINE_UNCORRECTABLE),
            reported_uncorrectable: errors(REPORTED_UNCORRECTABLE),
            crc_errors: sectors(CRC_ERRORS),
            end_to_end_errors: find(END_TO_END).and_then(end_to_end_errors),
            available_spare_percent: spare.map(|(left, _)| left),
            spare_threshold_percent: spare.and_then(|(_, threshold)| threshold),
            attributes: attributes.table,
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

/// Where 184 counts these errors, each one lowers its normalised value from 100.
fn end_to_end_errors(attribute: &AtaAttribute) -> Option<u64> {
    let count = attribute.raw & 0xffff;
    (count == 0 || (1..100).contains(&attribute.value)).then_some(count)
}
