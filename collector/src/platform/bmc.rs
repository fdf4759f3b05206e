//! The system event log of IPMI.

use std::fs::File;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use nodewell_proto::{BmcEvent, BmcLog, Obstacle};

use crate::sys::ipmi::{self, SelCommand};
use crate::unread::{Read, failed, garbled, unread};

pub(super) const DEVICE: &str = "/dev/ipmi0";
const TIMEOUT: Duration = Duration::from_secs(240);
const MAX_EVENTS: usize = 256;
const FIRST_RECORD: u16 = 0;
const NO_MORE_RECORDS: u16 = 0xffff;
const SYSTEM_EVENT: u8 = 2;
/// A timestamp up to this value is relative to the BMC's start, and is not a date.
const LAST_UNSET_TIME: u32 = 0x2000_0000;

pub(super) fn read(device: &File, now: SystemTime) -> BmcLog {
    let mut log = BmcLog::default();
    let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
    log.unread = read_into(&mut log, device, now).err();
    log
}

fn read_into(log: &mut BmcLog, device: &File, now: i64) -> Read<()> {
    let info: [u8; 14] = ask(device, SelCommand::Info, &[])?;
    log.entries = u16::from_le_bytes([info[1], info[2]]).into();
    log.overflowed = info[13] & 0x80 != 0;
    // The BMC's clock is often wrong, or set to the local time.
    let its_now = u32::from_le_bytes(ask(device, SelCommand::Time, &[])?);
    let (deadline, mut next) = (Instant::now() + TIMEOUT, FIRST_RECORD);
    for _ in 0..log.entries {
        if Instant::now() > deadline {
            return Err(unread(Obstacle::TimedOut, "the BMC's log is too long to read; clear it"));
        }
        let [low, high] = next.to_le_bytes();
        let [low, high, record @ ..] =
            ask::<18>(device, SelCommand::Entry, &[0, 0, low, high, 0, 0xff])?;
        add(&mut log.events, record, its_now, now);
        next = u16::from_le_bytes([low, high]);
        if next == NO_MORE_RECORDS {
            break;
        }
    }
    Ok(())
}

fn ask<const N: usize>(device: &File, command: SelCommand, request: &[u8]) -> Read<[u8; N]> {
    match ipmi::ask(device, command, request).map_err(|error| failed(DEVICE, error))?.split_first()
    {
        Some((0, data)) => data.first_chunk().copied().ok_or_else(|| garbled("the BMC's answer")),
        Some((code, _)) => {
            Err(unread(Obstacle::Failed, format!("the BMC answered with error {code:#04x}")))
        }
        None => Err(garbled("the BMC's answer")),
    }
}

fn add(events: &mut Vec<BmcEvent>, record: [u8; 16], its_now: u32, now: i64) {
    let [
        id_low,
        id_high,
        SYSTEM_EVENT,
        t0,
        t1,
        t2,
        t3,
        _,
        _,
        _,
        sensor_type,
        sensor,
        kind,
        data,
        ..,
    ] = record
    else {
        return;
    };
    let time = u32::from_le_bytes([t0, t1, t2, t3]);
    let is_on_its_clock = (time > LAST_UNSET_TIME) == (its_now > LAST_UNSET_TIME);
    let age = its_now.checked_sub(time).filter(|_| is_on_its_clock);
    let event = BmcEvent {
        record: u16::from_le_bytes([id_low, id_high]).into(),
        sensor_type: sensor_type.into(),
        sensor: sensor.into(),
        event_type: (kind & 0x7f).into(),
        offset: (data & 0x0f).into(),
        deasserted: kind & 0x80 != 0,
        at_unix: age.map(|age| now - i64::from(age)),
    };
    let key = |it: &BmcEvent| (it.sensor_type, it.sensor, it.event_type, it.offset);
    events.retain(|earlier| key(earlier) != key(&event));
    if events.len() == MAX_EVENTS {
        events.remove(0);
    }
    events.push(event);
}

#[cfg(test)]
mod tests {
    use super::*;

    const ITS_NOW: u32 = 0x6b00_0100;

    fn supply_failure(time: u32, kind: u8) -> [u8; 16] {
        let [t0, t1, t2, t3] = time.to_le_bytes();
        [1, 0, 2, t0, t1, t2, t3, 0x20, 0, 4, 0x08, 0x30, kind, 0xa1, 0xff, 0xff]
    }

    #[test]
    fn an_event_is_timed_by_the_hosts_clock_and_replaced_by_its_end() {
        let mut events = Vec::new();
        add(&mut events, supply_failure(ITS_NOW - 90, 0x6f), ITS_NOW, 1000);
        assert_eq!(
            (events[0].at_unix, events[0].offset, events[0].deasserted),
            (Some(910), 1, false)
        );
        add(&mut events, supply_failure(12, 0xef), ITS_NOW, 1000);
        assert_eq!((events.len(), events[0].at_unix, events[0].deasserted), (1, None, true));
    }
}
