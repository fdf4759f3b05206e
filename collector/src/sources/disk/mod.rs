//! Disks, and their health from the first source that answers.

pub(crate) mod describe;

use std::time::{Duration, Instant};

use nodewell_proto::{DeviceClass, Disk, DiskProtocol, MmcHealth, Obstacle, Smart, SmartSource};

use self::describe::{BLOCKS, CONTROLLERS, Drive};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::Dir;
use crate::smart::{Pages, Reading, command, dump, udisks};
use crate::unread::{Read, asleep, garbled};

/// A log page costs an NVMe drive next to nothing. A SMART command can stall a SATA queue.
const NVME_PERIOD: Duration = Duration::from_secs(10);
const COMMAND_PERIOD: Duration = Duration::from_secs(300);
const UDISKS_PERIOD: Duration = Duration::from_secs(60);
/// A dump that is older than this gives way to a fresher answer from udisks2.
const OLD_DUMP_SECONDS: u64 = 3600;

pub(super) fn probes() -> Vec<Probe> {
    vec![
        Probe::each_in(
            CONTROLLERS,
            DeviceClass::Disk,
            |_| true,
            |root, name| Ok(Vec::from_iter(describe::controller(root, name).map(probe))),
        ),
        Probe::each_in(BLOCKS, DeviceClass::Disk, describe::may_be_a_disk, |root, name| {
            Ok(Vec::from_iter(describe::block_device(root, name).map(probe)))
        }),
    ]
}

fn probe(drive: Drive) -> Probe {
    let subject = drive.disk.clone();
    let mut watch = Watch { drive, direct: None, udisks: None, alarm: None, last_direct: None };
    Probe::new("disk", Pace::Live, subject, move |root| watch.read(root))
}

/// A value, and when it was read.
type Timed<T> = Option<(Instant, T)>;

/// One disk, with the latest answers of the sources that are too costly to ask in each sample.
struct Watch {
    drive: Drive,
    direct: Timed<Read<Reading>>,
    /// The latest direct reading that succeeded. It is reported while the disk sleeps.
    last_direct: Timed<Reading>,
    udisks: Timed<Read<Smart>>,
    alarm: Timed<bool>,
}

impl Watch {
    fn read(&mut self, root: &Root) -> Option<Disk> {
        let device = root.dir(&*self.drive.device_path);
        if !root.exists(&self.drive.path) {
            return None;
        }
        let mut disk = self.drive.disk.clone();
        if disk.protocol() == DiskProtocol::None {
            return Some(disk);
        }
        disk.state = device.label("state");
        // The kernel disables a dead ATA disk by taking its size away.
        if disk.protocol() != DiskProtocol::Nvme {
            disk.size_bytes = describe::size(&root.dir(&*self.drive.path));
        }
        disk.asleep = self.drive.is_asleep(root);
        match self.health(root, &mut disk) {
            Ok(reading) => reading.apply_to(&mut disk),
            Err(why) => disk.unread = Some(why),
        }
        if disk.protocol() == DiskProtocol::Nvme && disk.smart.is_none() && !disk.asleep {
            disk.temperature_alarm =
                *cached(root, &mut self.alarm, UDISKS_PERIOD, || temperature_alarm(&device)).1;
        }
        Some(disk)
    }

    fn health(&mut self, root: &Root, disk: &mut Disk) -> Read<Reading> {
        if disk.protocol() == DiskProtocol::Mmc {
            return mmc_health(&root.dir(&*self.drive.device_path)).map(Reading::from);
        }
        let direct_failure = match self.direct(root, disk) {
            Ok(reading) => return Ok(reading),
            Err(why) => why,
        };
        let dumped = dump::load(root, disk);
        disk.asleep |= dumped.as_ref().is_ok_and(|reading| reading.asleep);
        let dump_age = dumped.as_ref().map_or(u64::MAX, |reading| reading.smart.age_seconds);
        if dump_age > OLD_DUMP_SECONDS {
            let ask = || root.ask(&format!("udisks-{}", disk.name), || udisks::ask(root, disk));
            if let (age, Ok(smart)) = cached(root, &mut self.udisks, UDISKS_PERIOD, ask) {
                let smart =
                    Smart { age_seconds: smart.age_seconds.saturating_add(age), ..smart.clone() };
                if smart.age_seconds < dump_age {
                    return Ok(smart.into());
                }
            }
        }
        // The error of an unusable dump is more useful than that of a refused ioctl.
        dumped.map_err(|why| if why.obstacle() == Obstacle::Missing { direct_failure } else { why })
    }

    fn direct(&mut self, root: &Root, disk: &mut Disk) -> Read<Reading> {
        let is_nvme = disk.protocol() == DiskProtocol::Nvme;
        let period = if is_nvme { NVME_PERIOD } else { COMMAND_PERIOD };
        let ask = || {
            let pages: Pages = command::read_pages(root, &self.drive)?;
            dump::record(root, disk, &pages);
            let reading = pages.parse(SmartSource::Ioctl)?;
            self.last_direct = Some((Instant::now(), reading.clone()));
            Ok(reading)
        };
        match cached(root, &mut self.direct, period, ask).1 {
            Err(why) if why.obstacle() == Obstacle::Asleep => disk.asleep = true,
            Err(why) => return Err(why.clone()),
            Ok(_) => {}
        }
        let (read_at, mut reading) = self.last_direct.clone().ok_or_else(asleep)?;
        reading.smart.age_seconds = read_at.elapsed().as_secs();
        Ok(reading)
    }
}

/// Gives the value and its age in seconds. Plain files cost nothing, and are always read afresh.
fn cached<'a, T>(
    root: &Root,
    slot: &'a mut Timed<T>,
    period: Duration,
    read: impl FnOnce() -> T,
) -> (u64, &'a T) {
    slot.take_if(|(read_at, _)| read_at.elapsed() >= period || !root.has_kernel_sys());
    let (read_at, value) = slot.get_or_insert_with(|| (Instant::now(), read()));
    (read_at.elapsed().as_secs(), value)
}

fn temperature_alarm(controller: &Dir) -> bool {
    // Before Linux 5.10 the hwmon chip was a child of the PCI device.
    [controller.path.clone(), controller.join("hwmon"), controller.join("device/hwmon")]
        .into_iter()
        .any(|path| {
            let dir = controller.root.dir(path);
            let is_alarmed = |name: &String| {
                super::is_numbered(name, "hwmon") && dir.dir(name).flag("temp1_alarm") == Ok(true)
            };
            dir.list().is_ok_and(|names| names.iter().any(is_alarmed))
        })
}

/// `life_time` looks like `0x01 0x02`: the wear of two kinds of cell, in steps of 10% from 1.
fn mmc_health(card: &Dir) -> Read<Smart> {
    let step = |word: &str| u32::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let wear = card.text("life_time")?.split_whitespace().filter_map(step).max();
    let pre_eol = card.hex("pre_eol_info")?;
    let percentage_used = wear.filter(|step| (1..=11).contains(step)).map(|step| (step - 1) * 10);
    if percentage_used.is_none() && !(1..=3).contains(&pre_eol) {
        return Err(garbled(card.join("life_time")));
    }
    Ok(Smart {
        source: SmartSource::Sysfs.into(),
        percentage_used,
        mmc: Some(MmcHealth { pre_eol }),
        ..Smart::default()
    })
}
