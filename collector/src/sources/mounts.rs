//! The host's mount table: which filesystems are its own, and which are its pods'.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nodewell_proto::Obstacle;
use procfs::process::MountInfo;

use crate::Root;
use crate::root::clean;
use crate::unread::{Read, garbled};

const OF_INIT: &str = "/proc/1/mountinfo";
pub(super) const OF_SELF: &str = "/proc/self/mountinfo";

/// The types of read-only images, which are always full.
const IMAGE_TYPES: [&str; 5] = ["squashfs", "erofs", "iso9660", "udf", "cramfs"];
/// Prefixes of the filesystem types whose files are on another machine.
const NETWORK_TYPES: [&str; 13] = [
    "nfs",
    "cifs",
    "smb",
    "ceph",
    "lustre",
    "beegfs",
    "gpfs",
    "9p",
    "virtiofs",
    "afs",
    "fuse.glusterfs",
    "fuse.sshfs",
    "fuse.ceph",
];
/// The kubelet's directory can be anywhere, and has these below it.
const VOLUME_PATHS: [&str; 6] = [
    "/kubelet/pods/",
    "/kubelet/plugins/",
    "/volumes/kubernetes.io~",
    "/plugins/kubernetes.io/",
    "/volume-subpaths/",
    "/volumeDevices/",
];
/// What is mounted below these belongs to a container, and comes and goes with it.
const CONTAINER_PATHS: [&str; 9] = [
    "/docker/zfs/",
    "/docker/devicemapper/",
    "/docker/containers/",
    "/docker/volumes/",
    "/docker/plugins/",
    "/containers/storage/",
    "/containerd/io.containerd.",
    "/lxd/storage-pools/",
    "/incus/storage-pools/",
];
/// Below these, a tmpfs is a user's, a service's or the kernel's, and may be full by design.
const PRIVATE_TMPFS_PATHS: [&str; 8] = [
    "/run/",
    "/sys/",
    "/proc/",
    "/dev/",
    "/var/lib/lxd/",
    "/var/lib/incus/",
    "/var/snap/",
    "/var/lib/docker/",
];
const MAX_NETWORK_SOURCES: usize = 3;

#[derive(Default)]
pub(super) struct Table {
    /// The host's own mounts that no later mount hides. A filesystem can have several.
    pub local: Vec<MountInfo>,
    /// The mounts of pods' volumes whose device the host itself has not mounted.
    pub of_pods: Vec<MountInfo>,
    pub network_sources: Vec<String>,
    /// Where the kubelet keeps its pods, and where their runtime keeps its images, if any pod runs.
    pub pods_path: Option<PathBuf>,
    pub images_path: Option<PathBuf>,
}

/// `29 1 259:0 / /mnt rw,relatime shared:1 - ext4 /dev/nvme0n1 rw`, cut up without parsing. Most
/// lines on a busy node are containers'.
struct Line<'a> {
    mount_point: &'a str,
    kind: &'a str,
    source: &'a str,
    options: &'a str,
}

impl Table {
    pub fn read(root: &Root) -> Read<Self> {
        // Through a mounted /proc, `self` would be the container that we run in.
        let self_is_the_host = root.is_live() || !root.has_kernel_proc();
        let text = match root.text(OF_INIT) {
            Err(why) if self_is_the_host && why.obstacle() != Obstacle::Failed => {
                root.text(OF_SELF).map_err(|_| why)?
            }
            other => other?,
        };
        let mut table = Self::default();
        if text.trim().is_empty() || text.lines().try_for_each(|line| table.add(line)).is_none() {
            return Err(garbled("the mount table"));
        }
        // A later mount hides an earlier one at the same path.
        table.local.reverse();
        let mut paths = HashSet::new();
        table.local.retain(|mount| paths.insert(mount.mount_point.clone()));
        let mut devices: HashSet<_> =
            table.local.iter().map(|mount| mount.majmin.clone()).collect();
        table.of_pods.retain(|mount| devices.insert(mount.majmin.clone()));
        Ok(table)
    }

    /// Each local filesystem once, at the shortest path that shows the most of it.
    pub fn filesystems(&self) -> Vec<&MountInfo> {
        let mut mounts: Vec<_> = self.local.iter().collect();
        mounts.sort_by_key(|mount| {
            (
                mount.mount_point != Path::new("/"),
                mount.root.len(),
                mount.mount_point.as_os_str().len(),
            )
        });
        let mut devices = HashSet::new();
        mounts.retain(|mount| devices.insert(&mount.majmin));
        mounts
    }

    /// The number of the device that holds a path.
    pub fn device_of(&self, path: impl AsRef<Path>) -> Option<&str> {
        let above = self.local.iter().filter(|mount| path.as_ref().starts_with(&mount.mount_point));
        above.max_by_key(|mount| mount.mount_point.as_os_str().len()).map(|mount| &*mount.majmin)
    }

    /// None if the line is garbled.
    fn add(&mut self, text: &str) -> Option<()> {
        let line = Line::of(text)?;
        if line.is_local() {
            self.local.push(parse(text)?);
        } else if line.is_a_volume() {
            if line.source.starts_with("/dev/") {
                self.of_pods.push(parse(text)?);
            }
            if let Some((directory, _)) = line.mount_point.rsplit_once("/pods/") {
                self.pods_path.get_or_insert_with(|| Path::new(directory).join("pods"));
            }
        } else if self.images_path.is_none()
            && ["/k8s.io/", "/containers/storage/"].iter().any(|it| line.mount_point.contains(it))
        {
            let upper = line.options.split(',').find_map(|option| option.strip_prefix("upperdir="));
            self.images_path = upper.map(PathBuf::from);
        }
        // `nfsd` is the NFS server's control filesystem, and not a remote mount.
        if NETWORK_TYPES.iter().any(|kind| line.kind.starts_with(kind))
            && line.kind != "nfsd"
            && self.network_sources.len() < MAX_NETWORK_SOURCES
            && !self.network_sources.contains(&clean(line.source))
        {
            self.network_sources.push(clean(line.source));
        }
        Some(())
    }
}

impl<'a> Line<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let (mount, filesystem) = line.split_once(" - ")?;
        let (kind, rest) = filesystem.split_once(' ')?;
        let (source, options) = rest.split_once(' ').unwrap_or((rest, ""));
        Some(Self { mount_point: mount.split(' ').nth(4)?, kind, source, options })
    }

    fn is_local(&self) -> bool {
        let path = self.mount_point;
        let holds_files = match self.kind {
            // A snapshot has an @ in its name.
            "zfs" => !self.source.contains('@'),
            "tmpfs" => {
                path == "/dev/shm"
                    || !(path == "/dev"
                        || PRIVATE_TMPFS_PATHS.iter().any(|it| path.starts_with(it)))
            }
            kind => {
                (self.source.starts_with("/dev/") || path == "/") && !IMAGE_TYPES.contains(&kind)
            }
        };
        holds_files && !self.is_a_volume() && !CONTAINER_PATHS.iter().any(|it| path.contains(it))
    }

    fn is_a_volume(&self) -> bool {
        VOLUME_PATHS.iter().any(|path| self.mount_point.contains(path))
    }
}

/// Whether a line of the table is one of the host's own filesystems. None if it is garbled.
pub(crate) fn is_local(line: &str) -> Option<bool> {
    Line::of(line).map(|line| line.is_local())
}

pub(super) fn parse(line: &str) -> Option<MountInfo> {
    let mut mount = MountInfo::from_line(line).ok()?;
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    let path = mount.mount_point.to_string_lossy().into_owned();
    mount.mount_point =
        escapes.iter().fold(path, |path, (code, char)| path.replace(code, char)).into();
    Some(mount)
}
