//! Local filesystems: their space, their recorded errors, and whether their disk is still there.

use nodewell_proto::{DeviceClass, Filesystem, FilesystemErrors};
use procfs::process::MountInfo;

use super::mounts::{self, Doorway};
use super::{is_numbered, number_after};
use crate::Root;
use crate::assemble::Fact;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, base_name, clean};
use crate::unread::{Read, ReadExt, garbled};

const BY_NUMBER: &str = "/sys/dev/block";
const EXT4: &str = "/sys/fs/ext4";
const BTRFS: &str = "/sys/fs/btrfs";
const BTRFS_COUNTERS: [&str; 5] =
    ["write_errs", "read_errs", "flush_errs", "corruption_errs", "generation_errs"];
/// Unless the host itself has it mounted, such a device is a run's image or a pod's remote volume.
const GUEST_DEVICES: [&str; 3] = ["loop", "nbd", "rbd"];

pub(super) fn probes() -> Vec<Probe> {
    vec![Probe::listing(DeviceClass::Filesystem, String::new(), Pace::Slow, find)]
}

fn find(root: &Root) -> Read<Vec<Probe>> {
    let mounts = mounts::local(root)?;
    let doorways = mounts::doorways(root);
    let subjects: Vec<_> = mounts.iter().map(describe).collect();
    let with_space = |(mount, subject): (&MountInfo, &Filesystem)| {
        let of_device = doorways.iter().filter(|doorway| doorway.device == mount.majmin);
        space(subject.clone(), mount.majmin.clone(), of_device.cloned().collect())
    };
    let mut probes: Vec<_> = mounts.iter().zip(&subjects).map(with_space).collect();

    // sysfs names a filesystem by its block device, such as `dm-0` for `/dev/mapper/root`.
    let kernel_name = |mount: &MountInfo| {
        let source = mount.mount_source.as_deref().unwrap_or_default();
        let by_number = root.dir(BY_NUMBER).link(&mount.majmin);
        by_number.unwrap_or_else(|| base_name(&root.canonical(source)).to_owned())
    };
    let names: Vec<_> = mounts.iter().map(kernel_name).collect();
    let source_of = |devices: &[String]| match names.iter().position(|name| devices.contains(name))
    {
        Some(position) => Some(subjects[position].source.clone()),
        None => {
            let is_the_hosts =
                |name: &&String| !GUEST_DEVICES.iter().any(|it| name.starts_with(it));
            devices.first().filter(is_the_hosts).map(|name| format!("/dev/{}", clean(name)))
        }
    };
    for name in root.list(EXT4).unwrap_or_default().into_iter().filter(|name| name != "features") {
        let source = source_of(std::slice::from_ref(&name));
        probes.extend(source.map(|source| errors(source, format!("{EXT4}/{name}"), ext4_errors)));
    }
    for uuid in root.list(BTRFS).unwrap_or_default() {
        let dir = root.dir(BTRFS).dir(&uuid);
        let source = source_of(&dir.dir("devices").list().unwrap_or_default());
        probes.extend(source.map(|source| errors(source, dir.path, btrfs_errors)));
    }
    Ok(probes)
}

fn describe(mount: &MountInfo) -> Filesystem {
    // A sandbox makes mounts read-only. The superblock's options are the same for everyone.
    let has = |option| mount.super_options.contains_key(option);
    let was_writable = mount.mount_options.contains_key("rw");
    Filesystem {
        mount_point: mount.mount_point.to_string_lossy().replace(char::is_control, " "),
        source: clean(mount.mount_source.as_deref().unwrap_or_default()),
        r#type: clean(&mount.fs_type),
        read_only: has("ro"),
        halted: (has("ro") && was_writable) || has("emergency_ro") || has("shutdown"),
        ..Filesystem::default()
    }
}

fn space(subject: Filesystem, device: String, doorways: Vec<Doorway>) -> Probe {
    let mount_ids: Vec<_> = doorways.iter().map(|doorway| doorway.mount_id).collect();
    Probe::new(format!("{device} {mount_ids:?}"), Pace::Steady, subject.clone(), move |root| {
        let mut filesystem = subject.clone();
        filesystem.device_gone = is_gone(root, &device, &subject.source);
        let space = root.ask(&format!("space-{device}"), || mounts::space(root, &doorways));
        filesystem.space = space.or_note(&mut filesystem.unread);
        filesystem
    })
}

/// A mount stays listed, and still has space, after its disk is pulled. A mapped device never goes
/// while it is mounted, and a filesystem such as btrfs has a number that is no disk's.
fn is_gone(root: &Root, number: &str, source: &str) -> bool {
    let by_number = root.dir(BY_NUMBER);
    let is_its_disk = |disk: &String| {
        let name = base_name(source);
        name == disk || is_numbered(name, disk) || is_numbered(name, &format!("{disk}p"))
    };
    !number.starts_with("0:")
        && !source.starts_with("/dev/mapper/")
        && !by_number.has(number)
        && by_number.exists()
        && !root
            .list("/sys/block")
            .unwrap_or_default()
            .iter()
            .any(|disk| is_its_disk(disk) && root.dir("/sys/block").has(disk))
}

fn errors(source: String, path: String, read: fn(&Dir) -> Read<FilesystemErrors>) -> Probe {
    let subject = Fact::ErrorsOf(source.clone(), FilesystemErrors::default());
    Probe::new(path.clone(), Pace::Steady, subject.clone(), move |root| {
        let fact = |errors| Fact::ErrorsOf(source.clone(), errors);
        match read(&root.dir(&*path)).optional() {
            Ok(errors) => errors.map(fact),
            Err(why) => Some(subject.clone().with_unread(why)),
        }
    })
}

fn ext4_errors(dir: &Dir) -> Read<FilesystemErrors> {
    let count = dir.number("errors_count")?;
    let last_at_unix = (count > 0).then(|| dir.number("last_error_time").ok()).flatten();
    Ok(FilesystemErrors { count: Some(count), last_at_unix, unread: None })
}

fn btrfs_errors(dir: &Dir) -> Read<FilesystemErrors> {
    let devices = dir.dir("devinfo");
    let mut count = 0u64;
    for device in devices.list()?.iter().map(|name| devices.dir(name)) {
        let text = device.text("error_stats")?;
        for counter in BTRFS_COUNTERS {
            let errors =
                number_after(&text, counter).ok_or_else(|| garbled(device.join("error_stats")));
            count = count.saturating_add(errors?);
        }
    }
    Ok(FilesystemErrors { count: Some(count), ..FilesystemErrors::default() })
}
