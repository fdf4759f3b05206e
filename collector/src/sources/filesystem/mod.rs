//! Local filesystems: their space, their recorded errors, and whether they and their disks still
//! work.

mod errors;
mod space;

use std::collections::BTreeMap;
use std::path::Path;

use nodewell_proto::{DeviceClass, Filesystem, Mounts, Unlisted};
use procfs::process::MountInfo;

use self::errors::Mounted;
use self::space::OwnMount;
use super::mounts::Table;
use super::{cgroup, is_numbered};
use crate::Root;
use crate::probe::{Found, Pace, Probe};
use crate::root::{base_name, clean, parent};
use crate::unread::ReadExt;

const BY_NUMBER: &str = "/sys/dev/block";
/// A ZFS dataset that holds one of these may have a quota that matters, so it is shown by itself.
const SYSTEM_PATHS: [&str; 5] = ["/tmp", "/var", "/var/log", "/var/lib/docker", "/home"];
/// The space of a pool with more datasets is read less often.
const MAX_QUICK_DATASETS: usize = 32;

pub(super) fn probes() -> Vec<Probe> {
    let subject = Unlisted { class: DeviceClass::Filesystem.into(), ..Unlisted::default() };
    vec![Probe::new("mounts", Pace::Slow, subject.clone(), move |root| match Table::read(root) {
        Ok(table) => Found { probes: find(root, &table), facts: vec![others(root, table).into()] },
        Err(why) => Unlisted { unread: Some(why), ..subject.clone() }.into(),
    })]
}

fn find(root: &Root, table: &Table) -> Vec<Probe> {
    let (of_pods, of_images) = kubelets_devices(root, table).unwrap_or_default();
    let mut shown: Vec<_> = SYSTEM_PATHS.iter().map(|path| table.device_of(path)).collect();
    shown.extend([of_pods, of_images]);

    // Each filesystem that is shown, with the devices whose space it stands for.
    let mut filesystems: Vec<(&MountInfo, Vec<&str>)> = Vec::new();
    let mut pools = BTreeMap::new();
    let mut mounts = table.filesystems();
    // A dataset that is read-only cannot stand for its pool's space.
    mounts.sort_by_key(|mount| mount.super_options.contains_key("ro"));
    for mount in mounts {
        let pool = source(mount).split('/').next().filter(|_| mount.fs_type == "zfs");
        let first = pool.map(|pool| *pools.entry(pool).or_insert(filesystems.len()));
        if let Some((_, datasets)) = first.and_then(|first| filesystems.get_mut(first)) {
            datasets.push(&mount.majmin);
            if !shown.contains(&Some(&mount.majmin)) {
                continue;
            }
        }
        filesystems.push((mount, vec![&mount.majmin]));
    }
    filesystems.sort_by(|(a, _), (b, _)| a.mount_point.cmp(&b.mount_point));

    let own_mounts = space::own_mounts(root);
    let (mut probes, mut mounted) = (Vec::new(), Vec::new());
    for (mount, devices) in filesystems {
        let subject = Filesystem {
            holds_pods: of_pods == Some(&mount.majmin),
            holds_images: of_images == Some(&mount.majmin),
            ..describe(root, mount)
        };
        if subject.source.starts_with("/dev/") {
            let on_error = mount.super_options.get("errors").cloned().flatten();
            mounted.push(Mounted {
                kernel_name: subject.block_device.clone(),
                source: subject.source.clone(),
                stops_on_error: on_error.as_deref() == Some("remount-ro"),
            });
        }
        let ways =
            devices.iter().map(|device| own_mounts.get(*device).cloned().unwrap_or_default());
        probes.push(probe(subject, mount.majmin.clone(), ways.collect()));
    }
    probes.extend(errors::probes(root, &mounted));
    probes
}

/// The devices that hold the pods and their images. None where no kubelet runs.
fn kubelets_devices<'a>(
    root: &Root,
    table: &'a Table,
) -> Option<(Option<&'a str>, Option<&'a str>)> {
    let groups = ["kubepods", "kubepods.slice", "memory/kubepods", "memory/kubepods.slice"];
    let has_kubelet =
        table.pods_path.is_some() || groups.iter().any(|it| root.dir(cgroup::TOP).has(it));
    has_kubelet.then(|| {
        let pods = table.pods_path.as_deref().unwrap_or(Path::new("/var/lib/kubelet/pods"));
        let images = table.images_path.as_deref().unwrap_or(Path::new("/var/lib/containerd"));
        (table.device_of(pods), table.device_of(images))
    })
}

fn others(root: &Root, table: Table) -> Mounts {
    let mut pending: Vec<_> = table.of_pods.iter().map(|mount| kernel_name(root, mount)).collect();
    let mut pod_devices = Vec::new();
    while let Some(name) = pending.pop() {
        if pod_devices.contains(&name) {
            continue;
        }
        let block = root.dir("/sys/class/block").dir(&name).canonical();
        if block.has("partition") {
            pending.push(base_name(parent(&block.path)).to_owned());
        }
        // An encrypted or multipath volume takes up the disks below it. An LVM volume may take only
        // a part.
        let block = root.dir("/sys/block").dir(&name);
        if is_numbered(&name, "dm-") && !block.label("dm/uuid").starts_with("LVM-") {
            pending.extend(block.dir("slaves").list().unwrap_or_default());
        }
        pod_devices.push(name);
    }
    Mounts { pod_devices, network: table.network_sources, unread: None }
}

fn source(mount: &MountInfo) -> &str {
    mount.mount_source.as_deref().unwrap_or_default()
}

fn kernel_name(root: &Root, mount: &MountInfo) -> String {
    let by_number = root.dir(BY_NUMBER).link(&mount.majmin);
    by_number.unwrap_or_else(|| clean(base_name(&root.canonical(source(mount)))))
}

fn describe(root: &Root, mount: &MountInfo) -> Filesystem {
    // A sandbox makes mounts read-only. The superblock's options are the same for everyone.
    let has = |option| mount.super_options.contains_key(option);
    let mounted_read_only = !mount.mount_options.contains_key("rw");
    // ZFS's `readonly` property changes only the superblock.
    let has_gone_read_only = has("ro") && !mounted_read_only && mount.fs_type != "zfs";
    let device = root.dir(BY_NUMBER).dir(&mount.majmin).canonical().path;
    Filesystem {
        mount_point: mount.mount_point.to_string_lossy().replace(char::is_control, " "),
        source: clean(source(mount)),
        block_device: if source(mount).starts_with("/dev/") {
            kernel_name(root, mount)
        } else {
            String::new()
        },
        r#type: clean(&mount.fs_type),
        read_only: has("ro"),
        mounted_read_only,
        halted: has_gone_read_only || has("emergency_ro") || has("shutdown"),
        detachable: device.contains("/usb")
            || ["/dev/loop", "/dev/nbd"].iter().any(|it| source(mount).starts_with(it)),
        ..Filesystem::default()
    }
}

/// `datasets` has our mounts of this filesystem, and for a pool also those of its other datasets.
fn probe(subject: Filesystem, device: String, datasets: Vec<Vec<OwnMount>>) -> Probe {
    let mount_ids: Vec<_> = datasets.iter().flatten().map(|mount| mount.id).collect();
    let pace = if datasets.len() > MAX_QUICK_DATASETS { Pace::Slow } else { Pace::Steady };
    Probe::new(format!("{device} {mount_ids:?}"), pace, subject.clone(), move |root| {
        let mut filesystem = subject.clone();
        filesystem.device_gone = is_gone(root, &device, &subject.source);
        let space = root.ask(&format!("space-{device}"), || match &datasets[..] {
            [own] => space::space(root, own),
            all => space::space_of_pool(root, all),
        });
        filesystem.space = space.or_note(&mut filesystem.unread);
        if subject.source.starts_with("/dev/") {
            let ask = || space::is_responsive(root, &datasets[0], subject.r#type == "ext4");
            filesystem.responsive = root.ask(&format!("responsive-{device}"), ask).ok();
        }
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
