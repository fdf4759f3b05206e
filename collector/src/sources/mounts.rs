//! The host's mount table, and the space of a filesystem in it.

use std::collections::HashSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;
use nix::sys::statvfs::fstatvfs;
use nodewell_proto::{Obstacle, Space};
use procfs::process::MountInfo;

use super::number_after;
use crate::Root;
use crate::unread::{Read, failed, garbled, unread};

const OF_INIT: &str = "/proc/1/mountinfo";
const OF_SELF: &str = "/proc/self/mountinfo";

/// Images, which are always full.
const IMAGE_TYPES: [&str; 5] = ["squashfs", "erofs", "iso9660", "udf", "cramfs"];
/// What is mounted below these belongs to a workload, and comes and goes with it.
const WORKLOAD_PATHS: [&str; 7] = [
    "/kubelet/pods/",
    "/kubelet/plugins/",
    "/docker/zfs/",
    "/docker/devicemapper/",
    "/containers/storage/",
    "/containerd/io.containerd.",
    "/lxd/storage-pools/",
];

/// Each local filesystem of the host once, at the shortest path that shows the most of it.
pub(super) fn local(root: &Root) -> Read<Vec<MountInfo>> {
    // Through a mounted /proc, `self` would be the container that we run in.
    let self_is_the_host = root.is_live() || !root.has_kernel_proc();
    let text = match root.text(OF_INIT) {
        Err(why) if self_is_the_host && why.obstacle() != Obstacle::Failed => {
            root.text(OF_SELF).map_err(|_| why)?
        }
        other => other?,
    };
    let mut mounts = Vec::new();
    for line in text.lines() {
        match is_local(line) {
            Some(true) => mounts.push(parse(line).ok_or_else(|| garbled("the mount table"))?),
            Some(false) => {}
            None => return Err(garbled("the mount table")),
        }
    }
    if text.trim().is_empty() {
        return Err(garbled("the mount table"));
    }
    // A later mount hides an earlier one at the same path.
    mounts.reverse();
    let mut paths = HashSet::new();
    mounts.retain(|mount| paths.insert(mount.mount_point.clone()));
    mounts.sort_by_key(|mount| {
        (mount.mount_point != Path::new("/"), mount.root.len(), mount.mount_point.as_os_str().len())
    });
    let mut devices = HashSet::new();
    mounts.retain(|mount| devices.insert(mount.majmin.clone()));
    mounts.sort_by(|a, b| a.mount_point.cmp(&b.mount_point));
    Ok(mounts)
}

/// Most lines on a busy node are containers', so this looks before it parses. None if garbled.
///
/// `29 1 259:0 / /mnt rw,relatime shared:1 - ext4 /dev/nvme0n1 rw`
pub(crate) fn is_local(line: &str) -> Option<bool> {
    let (mount, filesystem) = line.split_once(" - ")?;
    let mount_point = mount.split(' ').nth(4)?;
    let (kind, source) = filesystem.split_once(' ')?;
    let is_on_disk = source.starts_with("/dev/") || kind == "zfs";
    let is_a_workloads = WORKLOAD_PATHS.iter().any(|path| mount_point.contains(path));
    Some((is_on_disk || mount_point == "/") && !IMAGE_TYPES.contains(&kind) && !is_a_workloads)
}

fn parse(line: &str) -> Option<MountInfo> {
    let mut mount = MountInfo::from_line(line).ok()?;
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    let path = mount.mount_point.to_string_lossy().into_owned();
    mount.mount_point =
        escapes.iter().fold(path, |path, (code, char)| path.replace(code, char)).into();
    Some(mount)
}

/// One of our own mounts, through which a filesystem of the host can be reached.
#[derive(Clone, Debug)]
pub(super) struct Doorway {
    pub device: String,
    pub mount_id: i32,
    path: PathBuf,
}

/// Our mounts at or below the root. It reads our own table, which tells nothing of the host.
pub(super) fn doorways(root: &Root) -> Vec<Doorway> {
    let text = String::from_utf8_lossy(&std::fs::read(OF_SELF).unwrap_or_default()).into_owned();
    let lines = text.lines().filter(|line| !root.is_live() || is_local(line) == Some(true));
    let doorway = |mount: MountInfo| {
        let path = Path::new("/").join(mount.mount_point.strip_prefix(root.base()).ok()?);
        Some(Doorway { device: mount.majmin, mount_id: mount.mnt_id, path })
    };
    lines.filter_map(parse).filter_map(doorway).collect()
}

/// `doorways` are those of one device. One that another mount hides is passed over.
pub(super) fn space(root: &Root, doorways: &[Doorway]) -> Read<Space> {
    let mut why = unread(Obstacle::Missing, "it is not mounted where the agent can see it");
    for doorway in doorways {
        let path = doorway.path.to_string_lossy();
        match root.open_file(&path, OFlag::O_PATH) {
            Ok(file) if mount_id(&file) == Some(doorway.mount_id) => {
                return measure(&file).map_err(|error| failed(path, error));
            }
            Ok(_) => {}
            Err(error) => why = failed(path, error),
        }
    }
    Err(why)
}

fn mount_id(file: &File) -> Option<i32> {
    let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
    number_after(&info.replace('\t', " "), "mnt_id:")?.try_into().ok()
}

#[allow(clippy::useless_conversion, reason = "these are narrower on 32-bit hosts")]
fn measure(file: &File) -> nix::Result<Space> {
    let fs = fstatvfs(file)?;
    let bytes = |blocks| u64::from(blocks).saturating_mul(fs.fragment_size().into());
    Ok(Space {
        total_bytes: bytes(fs.blocks()),
        used_bytes: bytes(fs.blocks().saturating_sub(fs.blocks_free())),
        available_bytes: bytes(fs.blocks_available()),
        total_inodes: fs.files().into(),
        free_inodes: fs.files_free().into(),
    })
}
