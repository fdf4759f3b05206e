//! SMART as udisks2 last read it. Asking needs no privilege and sends the drive no command.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use nodewell_proto::{
    AtaAttribute, Disk, DiskProtocol, MAX_EXACT_INTEGER, NvmeHealth, Obstacle, SelfTest, Smart,
    SmartSource,
};
use zbus::{OwnedVariant, Variant};

use super::dbus::{Bus, method};
use super::{Identity, ata, nvme};
use crate::Root;
use crate::root::clean;
use crate::unread::{Read, unread};

const SERVICE: &str = "org.freedesktop.UDisks2";
const BLOCK: &str = "org.freedesktop.UDisks2.Block";
const ATA: &str = "org.freedesktop.UDisks2.Drive.Ata";
const NVME: &str = "org.freedesktop.UDisks2.NVMe.Controller";
/// The bits of the NVMe critical warning, from the lowest.
const NVME_WARNINGS: [&str; 6] =
    ["spare", "temperature", "degraded", "readonly", "volatile_mem", "pmr_readonly"];

/// Id, name, flags, value, worst, threshold, the raw value as decoded, its unit, and extras.
type Attribute = (u8, String, u16, i32, i32, i32, i64, i32, HashMap<String, OwnedVariant>);
const UNIT_NONE: i32 = 1;
const UNIT_SECTORS: i32 = 3;

pub(crate) fn ask(root: &Root, disk: &Disk) -> Read<Smart> {
    match ask_bus(root, disk) {
        Ok(Some(smart)) => Ok(smart),
        Ok(None) => Err(unread(Obstacle::Missing, "udisks2 has not read this drive")),
        Err(error) => {
            tracing::debug!(disk = disk.name, %error, "no SMART from udisks2");
            Err(unread(Obstacle::Missing, "udisks2 does not answer for this drive"))
        }
    }
}

fn ask_bus(root: &Root, disk: &Disk) -> zbus::Result<Option<Smart>> {
    let Some(block) = disk.block_devices.first() else { return Ok(None) };
    let mut bus = Bus::connect(root)?;
    let block = Properties::of(
        &mut bus,
        &format!("/org/freedesktop/UDisks2/block_devices/{block}"),
        BLOCK,
    )?;
    let Some(Variant::ObjectPath(drive)) = block.get("Drive") else { return Ok(None) };
    let interface = if disk.protocol() == DiskProtocol::Nvme { NVME } else { ATA };
    let health = Properties::of(&mut bus, drive, interface)?;
    let Some(updated @ 1..) = health.number("SmartUpdated") else { return Ok(None) };

    let no_options = HashMap::<&str, Variant>::new();
    let call = method(SERVICE, drive, interface, "SmartGetAttributes").build(&no_options)?;
    let attributes = bus.call(&call)?.body();
    let smart = match interface {
        NVME => from_nvme(&health, &Properties(attributes.deserialize()?)),
        _ => from_ata(disk, &health, attributes.deserialize()?),
    };
    Ok(Some(Smart {
        source: SmartSource::Udisks2.into(),
        age_seconds: root.age_of(UNIX_EPOCH + Duration::from_secs(updated)),
        self_test: failed_self_test(&health),
        ..smart
    }))
}

fn from_ata(disk: &Disk, health: &Properties, attributes: Vec<Attribute>) -> Smart {
    // Only counts come through whole. The rest is decoded into units, or left out.
    let is_count = |attribute: &Attribute| [UNIT_NONE, UNIT_SECTORS].contains(&attribute.7);
    let convert =
        |attribute @ (id, _, flags, value, worst, threshold, raw, ..): &Attribute| AtaAttribute {
            id: (*id).into(),
            prefail: flags & 1 != 0,
            value: (*value).try_into().unwrap_or(0),
            worst: (*worst).try_into().unwrap_or(0),
            threshold: (*threshold).try_into().ok(),
            raw: if is_count(attribute) {
                (*raw).clamp(0, 0xffff_ffff_ffff).unsigned_abs()
            } else {
                0
            },
        };
    let identity = Identity {
        model: disk.model.clone(),
        firmware: disk.firmware.clone(),
        serial: String::new(),
    };
    let without_raw = attributes.iter().filter(|it| !is_count(it)).map(|it| it.0.into()).collect();
    let table = attributes.iter().map(convert).collect();
    let smart = ata::decode(&identity, ata::Attributes { table, without_raw }, &[]);
    Smart {
        passed: match health.get("SmartFailing") {
            Some(Variant::Bool(true)) if may_be_mistaken(&smart) => None,
            Some(Variant::Bool(failing)) => Some(!failing),
            _ => None,
        },
        temperature_celsius: celsius(health),
        power_on_hours: health
            .number("SmartPowerOnSeconds")
            .filter(|it| *it > 0)
            .map(|it| it / 3600),
        ..smart
    }
}

/// libblockdev 3.2 and 3.3 say that a drive fails once it has a bad sector, or when an attribute
/// was ever at its threshold. That verdict is dropped, and the drive is graded by its attributes,
/// as its own verdict would be.
fn may_be_mistaken(smart: &Smart) -> bool {
    let mut attributes = smart.ata.iter().flat_map(|ata| &ata.attributes);
    let was_at_threshold = |it: &AtaAttribute| (1..=it.threshold()).contains(&it.worst);
    let is_at_threshold = |it: &AtaAttribute| it.threshold() > 0 && it.value <= it.threshold();
    !attributes.clone().any(is_at_threshold)
        && attributes.any(|it| ([5, 197].contains(&it.id) && it.raw > 0) || was_at_threshold(it))
}

fn from_nvme(health: &Properties, attributes: &Properties) -> Smart {
    let warnings = match health.get("SmartCriticalWarning") {
        Some(Variant::Array(warnings)) => warnings.inner(),
        _ => &[],
    };
    let is_set =
        |name: &str| warnings.iter().any(|it| matches!(it, Variant::Str(it) if *it == name));
    let percent = |key| attributes.number(key).and_then(|number| number.try_into().ok());
    Smart {
        temperature_celsius: celsius(health),
        power_on_hours: health.number("SmartPowerOnHours"),
        power_cycles: attributes.number("power_cycles"),
        percentage_used: percent("percent_used"),
        nvme: Some(NvmeHealth {
            critical_warning: (0..)
                .zip(NVME_WARNINGS)
                .map(|(bit, name)| u32::from(is_set(name)) << bit)
                .sum(),
            available_spare_percent: percent("avail_spare"),
            spare_threshold_percent: percent("spare_thresh"),
            media_errors: attributes.number("media_errors"),
            error_log_entries: attributes.number("num_err_log_entries"),
            unsafe_shutdowns: attributes.number("unsafe_shutdowns"),
            written_bytes: attributes.number("total_data_written"),
        }),
        ..Smart::default()
    }
}

fn celsius(health: &Properties) -> Option<i32> {
    nvme::celsius(health.number("SmartTemperature")?.try_into().ok()?)
}

/// Only a failure is known: `success` also means that no test ever ran.
fn failed_self_test(health: &Properties) -> Option<SelfTest> {
    let Some(Variant::Str(status)) = health.get("SmartSelftestStatus") else { return None };
    let has_failed = ["fatal", "error_", "unknown_seg_fail", "known_seg_fail"]
        .iter()
        .any(|it| status.starts_with(it));
    has_failed.then(|| SelfTest {
        passed: false,
        failure: clean(&status.replace('_', " ")),
        hours_ago: None,
    })
}

struct Properties(HashMap<String, OwnedVariant>);

impl Properties {
    fn of(bus: &mut Bus, path: &str, interface: &str) -> zbus::Result<Self> {
        let call =
            method(SERVICE, path, "org.freedesktop.DBus.Properties", "GetAll").build(&interface)?;
        Ok(Self(bus.call(&call)?.body().deserialize()?))
    }

    fn get(&self, key: &str) -> Option<&Variant<'_>> {
        self.0.get(key).map(|value| &**value)
    }

    fn number(&self, key: &str) -> Option<u64> {
        Some(match self.get(key)? {
            Variant::U8(number) => (*number).into(),
            Variant::U16(number) => (*number).into(),
            Variant::U32(number) => (*number).into(),
            Variant::U64(number) => MAX_EXACT_INTEGER.min(*number),
            Variant::F64(number) => MAX_EXACT_INTEGER.min(number.round() as u64),
            _ => return None,
        })
    }
}

/// The daemon that the lab can run is too old to know NVMe, so a stand-in answers here.
#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::net::UnixListener;

    use zbus::ObjectPath;
    use zbus::message::{Flags, Message};

    use super::super::dbus::{SOCKET, receive};
    use super::*;

    fn serve_one_client(listener: &UnixListener) {
        let mut client = BufReader::new(listener.accept().unwrap().0);
        client.read_line(&mut String::new()).unwrap();
        client.get_mut().write_all(b"OK 0123456789abcdef0123456789abcdef\r\n").unwrap();
        client.read_line(&mut String::new()).unwrap();
        while let Ok(call) = receive(&mut client) {
            let header = call.header();
            assert!(header.primary().flags().contains(Flags::NO_AUTO_START));
            let interface: String = call.body().deserialize().unwrap_or_default();
            let fields: Vec<(&str, Variant)> =
                match (header.member().unwrap().as_str(), &*interface) {
                    ("GetAll", BLOCK) => {
                        vec![("Drive", ObjectPath::try_from("/drives/one").unwrap().into())]
                    }
                    ("GetAll", NVME) => vec![
                        ("SmartUpdated", 1u64.into()),
                        ("SmartCriticalWarning", vec!["spare", "readonly"].into()),
                        ("SmartTemperature", 314u16.into()),
                        ("SmartPowerOnHours", 1200u64.into()),
                        ("SmartSelftestStatus", "known_seg_fail".into()),
                    ],
                    ("SmartGetAttributes", _) => {
                        vec![("percent_used", 7u8.into()), ("media_errors", 2u64.into())]
                    }
                    _ => Vec::new(),
                };
            let reply = Message::method_return(&header).build(&HashMap::<_, _>::from_iter(fields));
            client.get_mut().write_all(reply.unwrap().data().bytes()).unwrap();
        }
    }

    /// Each row is an id, its normalised value, its threshold, its raw value and its unit.
    fn ata_drive(model: &str, is_failing: bool, rows: &[(u8, i32, i32, i64, i32)]) -> Smart {
        let health = Properties([("SmartFailing".to_owned(), is_failing.into())].into());
        let attribute = |&(id, value, threshold, raw, unit)| {
            (id, String::new(), 0x33, value, value, threshold, raw, unit, HashMap::new())
        };
        let disk = Disk { model: model.into(), firmware: "SBFKB1D1".into(), ..Disk::default() };
        from_ata(&disk, &health, rows.iter().map(attribute).collect())
    }

    #[test]
    fn wear_is_known_from_an_attribute_that_has_no_unit_or_the_wrong_one() {
        let used =
            |model, id, unit| ata_drive(model, false, &[(id, 2, 0, 0, unit)]).percentage_used;
        assert_eq!(used("INTEL SSDSC2KB960G8", 233, 0), Some(98));
        assert_eq!(used("XA960LE10063", 231, 4), Some(98));
        // This one's wear is in the raw value, which did not come through.
        assert_eq!(used("KINGSTON SA400S37240G", 231, 4), None);
    }

    #[test]
    fn one_bad_sector_is_not_taken_for_the_drives_verdict() {
        let passed =
            |value, raw| ata_drive("Disk", true, &[(5, value, 36, raw, UNIT_SECTORS)]).passed;
        assert_eq!(passed(100, 1), None);
        assert_eq!(passed(30, 3000), Some(false));
        assert_eq!(passed(100, 0), Some(false));
    }

    #[test]
    fn an_nvme_drive_is_read_through_the_bus_under_the_root() {
        let base = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(base.path().join("run/dbus")).unwrap();
        let listener = UnixListener::bind(base.path().join(&SOCKET[1..])).unwrap();
        let daemon = std::thread::spawn(move || serve_one_client(&listener));

        let disk = Disk {
            protocol: DiskProtocol::Nvme.into(),
            block_devices: vec!["nvme0n1".into()],
            ..Disk::default()
        };
        let smart = ask(&Root::open(Some(base.path())).unwrap(), &disk).unwrap();
        daemon.join().unwrap();
        assert_eq!(smart.temperature_celsius, Some(41));
        assert_eq!((smart.power_on_hours, smart.percentage_used), (Some(1200), Some(7)));
        assert!(!smart.self_test.unwrap().passed);
        let nvme = smart.nvme.unwrap();
        assert_eq!((nvme.critical_warning, nvme.media_errors), (0b1001, Some(2)));
    }
}
