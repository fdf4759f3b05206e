//! The errors that ext4 and btrfs have recorded, and the members that btrfs lacks.

use nodewell_proto::FilesystemErrors;

use crate::Root;
use crate::assemble::Fact;
use crate::probe::{Pace, Probe};
use crate::root::{Dir, clean};
use crate::sources::number_after;
use crate::unread::{Read, ReadExt, garbled};

const EXT4: &str = "/sys/fs/ext4";
const BTRFS: &str = "/sys/fs/btrfs";
const BTRFS_COUNTERS: [&str; 5] =
    ["write_errs", "read_errs", "flush_errs", "corruption_errs", "generation_errs"];

/// One of the host's filesystems.
pub(super) struct Mounted {
    /// sysfs names a filesystem by its block device, such as `dm-0` for `/dev/mapper/root`.
    pub kernel_name: String,
    pub source: String,
    /// The mount table says `errors=remount-ro`.
    pub stops_on_error: bool,
}

/// sysfs also lists the volumes of pods and the images of runs. They are not among `mounted`.
pub(super) fn probes(root: &Root, mounted: &[Mounted]) -> Vec<Probe> {
    let find = |devices: &[String]| mounted.iter().find(|it| devices.contains(&it.kernel_name));
    let mut probes = Vec::new();
    for name in root.list(EXT4).unwrap_or_default() {
        let Some(mount) = find(std::slice::from_ref(&name)) else { continue };
        let stops = mount.stops_on_error;
        probes.push(probe(mount.source.clone(), format!("{EXT4}/{name}"), move |dir| {
            ext4(dir, stops)
        }));
    }
    for uuid in root.list(BTRFS).unwrap_or_default() {
        let dir = root.dir(BTRFS).dir(&uuid);
        let mount = find(&dir.dir("devices").list().unwrap_or_default());
        probes.extend(mount.map(|mount| probe(mount.source.clone(), dir.path, btrfs)));
    }
    probes
}

fn probe(
    source: String,
    path: String,
    read: impl Fn(&Dir) -> Read<FilesystemErrors> + Send + 'static,
) -> Probe {
    let subject = Fact::ErrorsOf(source.clone(), FilesystemErrors::default());
    Probe::new(path.clone(), Pace::Steady, subject.clone(), move |root| {
        let fact = |errors| Fact::ErrorsOf(source.clone(), errors);
        match read(&root.dir(&*path)).optional() {
            Ok(errors) => errors.map(fact),
            Err(why) => Some(subject.clone().with_unread(why)),
        }
    })
}

fn ext4(dir: &Dir, is_told_to_stop: bool) -> Read<FilesystemErrors> {
    let count = dir.number("errors_count")?;
    let mut errors = FilesystemErrors { count: Some(count), ..FilesystemErrors::default() };
    if count > 0 {
        errors.last_at_unix = dir.number("last_error_time").ok();
        // The mount table leaves out an option that is the superblock's default.
        let options =
            dir.root.dir("/proc/fs/ext4").dir(dir.name()).text("options").unwrap_or_default();
        errors.stops_on_error =
            is_told_to_stop || options.lines().any(|it| it == "errors=remount-ro");
    }
    Ok(errors)
}

fn btrfs(dir: &Dir) -> Read<FilesystemErrors> {
    let mut errors = FilesystemErrors::default();
    let members = dir.dir("devinfo");
    for member in members.list()?.iter().map(|id| members.dir(id)) {
        if member.flag("missing").if_present(&mut errors.unread) == Some(true) {
            errors.missing_devices.push(format!("device {}", clean(member.name())));
        }
        if let Some(count) = btrfs_count(&member).if_present(&mut errors.unread) {
            errors.count = Some(count.saturating_add(errors.count()));
        }
    }
    // btrfs marks a member as missing only if it was absent at mount time.
    let disks = dir.dir("devices");
    let names = disks.list().unwrap_or_default();
    errors.missing_devices.extend(names.iter().filter(|name| !disks.has(name)).map(|it| clean(it)));
    // A sum that lacks a member would drop, and then seem to grow.
    errors.count = errors.count.filter(|_| errors.unread.is_none());
    Ok(errors)
}

/// Linux has this file from 5.14.
fn btrfs_count(member: &Dir) -> Read<u64> {
    let text = member.text("error_stats")?;
    // A missing member may say `invalid`.
    if text.trim() == "invalid" {
        return Ok(0);
    }
    let add = |sum: u64, counter: &&str| Some(sum.saturating_add(number_after(&text, counter)?));
    BTRFS_COUNTERS.iter().try_fold(0, add).ok_or_else(|| garbled(member.join("error_stats")))
}
