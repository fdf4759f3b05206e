//! The kernel's counters of work done. Only `report --watch` reads them, so they are not in
//! `Facts`.

use std::path::Path;

use crate::Root;
use crate::root::base_name;

const DISK_STATS: &str = "/proc/diskstats";

/// The time of all CPUs since boot, in the kernel's ticks.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuTicks {
    pub busy: u64,
    pub idle: u64,
}

impl CpuTicks {
    /// Time that a hypervisor took away is neither busy nor idle.
    pub fn read(root: &Root) -> Option<Self> {
        let head = root.head("/proc/stat", 256).ok()?;
        let line = str::from_utf8(&head).ok()?.lines().next()?.strip_prefix("cpu ")?;
        let ticks: Vec<u64> = line.split_whitespace().map_while(|it| it.parse().ok()).collect();
        let sum = |columns: &[usize]| {
            columns.iter().try_fold(0u64, |sum, column| sum.checked_add(*ticks.get(*column)?))
        };
        Some(Self { busy: sum(&[0, 1, 2, 5, 6])?, idle: sum(&[3, 4])? })
    }
}

/// What a filesystem's device has done since boot.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct DiskWork {
    pub bytes: u64,
    pub busy_milliseconds: u64,
}

/// The storage that a directory is on.
pub enum Volume {
    /// Block devices. A btrfs filesystem can have several.
    Devices(Vec<String>),
    ZfsDataset(String),
}

impl Volume {
    /// None if the kernel counts no I/O for that storage, as with a tmpfs or a file server.
    pub fn holding(root: &Root, directory: &Path) -> Option<Self> {
        let process = if root.is_live() { "self" } else { "1" };
        let mounts = root.text(&format!("/proc/{process}/mountinfo")).ok()?;
        let escapes = [("\\", "\\134"), (" ", "\\040"), ("\t", "\\011"), ("\n", "\\012")];
        let directory = directory.to_string_lossy().into_owned();
        let directory =
            escapes.iter().fold(directory, |path, (char, code)| path.replace(char, code));
        // `29 1 259:0 / /mnt rw,relatime shared:1 - ext4 /dev/nvme0n1 rw`
        let holds = |line| {
            let (mount, filesystem) = str::split_once(line, " - ")?;
            let (mut mount, mut filesystem) = (mount.split(' '), filesystem.split(' '));
            let (number, path) = (mount.nth(2)?, mount.nth(1)?);
            let found = (path.len(), number, filesystem.next()?, filesystem.next()?);
            Path::new(&directory).starts_with(path).then_some(found)
        };
        let (_, number, kind, source) = mounts.lines().filter_map(holds).max_by_key(|it| it.0)?;
        match kind {
            "zfs" => Some(Self::ZfsDataset(source.to_owned())),
            "btrfs" => btrfs_members(root, base_name(&root.canonical(source))).map(Self::Devices),
            _ => {
                let stats = root.text(DISK_STATS).ok()?;
                let row = rows(&stats).find(|row| row[..2].join(":") == number)?;
                Some(Self::Devices(vec![row[2].to_owned()]))
            }
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Devices(names) => names.join(", "),
            Self::ZfsDataset(name) => name.clone(),
        }
    }

    pub fn work(&self, root: &Root) -> Option<DiskWork> {
        match self {
            Self::Devices(names) => devices_work(root, names),
            Self::ZfsDataset(name) => dataset_work(root, name),
        }
    }
}

fn btrfs_members(root: &Root, member: &str) -> Option<Vec<String>> {
    let filesystems = root.dir("/sys/fs/btrfs");
    let members = |uuid: String| filesystems.dir(&uuid).dir("devices").list().ok();
    let mut all = filesystems.list().ok()?.into_iter().filter_map(members);
    all.find(|names| names.iter().any(|name| name == member))
}

fn rows(stats: &str) -> impl Iterator<Item = Vec<&str>> {
    stats
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row.len() > 12)
}

fn devices_work(root: &Root, names: &[String]) -> Option<DiskWork> {
    const SECTORS_READ: usize = 5;
    const SECTORS_WRITTEN: usize = 9;
    const BUSY_MILLISECONDS: usize = 12;
    let stats = root.text(DISK_STATS).ok()?;
    names.iter().try_fold(DiskWork::default(), |sum, name| {
        let row = rows(&stats).find(|row| row[2] == name)?;
        let number = |column: usize| row[column].parse::<u64>().ok();
        let sectors = number(SECTORS_READ)?.checked_add(number(SECTORS_WRITTEN)?)?;
        Some(DiskWork {
            bytes: sum.bytes.checked_add(sectors.checked_mul(512)?)?,
            busy_milliseconds: sum.busy_milliseconds.checked_add(number(BUSY_MILLISECONDS)?)?,
        })
    })
}

/// Each dataset has a file of lines such as `nwritten 4 1048576`. Its reads may come from memory.
fn dataset_work(root: &Root, dataset: &str) -> Option<DiskWork> {
    let pool = root.dir("/proc/spl/kstat/zfs").dir(dataset.split('/').next()?);
    let value = |text: &str, key| {
        text.lines()
            .find_map(|line| Some(line.strip_prefix(key)?.split_whitespace().nth(1)?.to_owned()))
    };
    let files = pool.list().ok()?.into_iter().filter(|name| name.starts_with("objset-"));
    let mut texts = files.filter_map(|name| pool.text(&name).ok());
    let text = texts.find(|text| value(text, "dataset_name").is_some_and(|it| it == dataset))?;
    Some(DiskWork { bytes: value(&text, "nwritten")?.parse().ok()?, busy_milliseconds: 0 })
}
