//! Asks a filesystem of the host for its space, and whether it still works.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::stat::fstat;
use nix::sys::statvfs::fstatvfs;
use nodewell_proto::{Obstacle, Space};
use procfs::process::MountInfo;
use rustix::fs::{AtFlags, StatxFlags, statx};

use crate::sources::{mounts, number_after};
use crate::unread::{Read, failed, unread};
use crate::{Root, sys};

/// One of our own mounts, through which a filesystem of the host can be reached.
#[derive(Clone, Debug)]
pub(super) struct OwnMount {
    pub id: i32,
    path: PathBuf,
}

/// Our mounts at or below the root, by device. They come from this process's mount table, and not
/// from the host's.
pub(super) fn own_mounts(root: &Root) -> HashMap<String, Vec<OwnMount>> {
    let text =
        String::from_utf8_lossy(&std::fs::read(mounts::OF_SELF).unwrap_or_default()).into_owned();
    let lines = text.lines().filter(|line| !root.is_live() || mounts::is_local(line) == Some(true));
    let mut by_device = HashMap::<_, Vec<_>>::new();
    for MountInfo { majmin, mnt_id, mount_point, .. } in lines.filter_map(mounts::parse) {
        if let Ok(path) = mount_point.strip_prefix(root.base()) {
            by_device
                .entry(majmin)
                .or_default()
                .push(OwnMount { id: mnt_id, path: Path::new("/").join(path) });
        }
    }
    by_device
}

pub(super) fn space(root: &Root, mounts: &[OwnMount]) -> Read<Space> {
    let (path, top) = open(root, mounts)?;
    measure(&top).map_err(|error| failed(path, error))
}

/// A dataset shows its own use beside the pool's free space, so the pool's use is the sum. If a
/// quota leaves the first dataset much less than the others, its own space is reported.
pub(super) fn space_of_pool(root: &Root, datasets: &[Vec<OwnMount>]) -> Read<Space> {
    let reachable: Vec<_> = datasets.iter().filter_map(|mounts| space(root, mounts).ok()).collect();
    let [first, ref others @ ..] = reachable[..] else { return space(root, &datasets[0]) };
    // Writes go on while the datasets are asked.
    if others.iter().any(|other| other.available_bytes / 2 > first.available_bytes) {
        return Ok(first);
    }
    let used_bytes =
        others.iter().map(|it| it.used_bytes).fold(first.used_bytes, u64::saturating_add);
    Ok(Space { used_bytes, total_bytes: used_bytes.saturating_add(first.available_bytes), ..first })
}

/// A filesystem that has shut down stays mounted `rw` and still reports its space. XFS then refuses
/// `stat`, and ext4 refuses to look for an extended attribute.
pub(super) fn is_responsive(root: &Root, mounts: &[OwnMount], is_ext4: bool) -> Read<bool> {
    let (path, top) = open(root, mounts)?;
    match fstat(&top) {
        Ok(_) => Ok(!is_ext4 || sys::look_for_attribute(&top) != Err(Errno::EIO)),
        Err(Errno::EIO) => Ok(false),
        Err(error) => Err(failed(path, error)),
    }
}

/// Opens the first of one device's `mounts` that no other mount hides.
fn open(root: &Root, mounts: &[OwnMount]) -> Read<(String, File)> {
    let mut why = unread(Obstacle::Missing, "it is not mounted where the agent can see it");
    for mount in mounts {
        let path = mount.path.to_string_lossy();
        match root.open_file(&path, OFlag::O_PATH) {
            Ok(file) if mount_id(&file) == Some(mount.id) => return Ok((path.into_owned(), file)),
            Ok(_) => {}
            Err(error) => why = failed(path, error),
        }
    }
    Err(why)
}

fn mount_id(file: &File) -> Option<i32> {
    // One call tells, unless Linux is older than 5.8 or the filesystem has shut down.
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    if let Ok(found) = statx(file, c"", flags, StatxFlags::MNT_ID)
        && found.stx_mask & StatxFlags::MNT_ID.bits() != 0
    {
        return found.stx_mnt_id.try_into().ok();
    }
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
