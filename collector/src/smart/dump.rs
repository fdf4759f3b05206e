//! Raw pages in files: written by a short privileged run, read by anyone.
//!
//! A disk's directory holds its pages and, in `status`, the format's version with the outcome of
//! the latest attempt. A directory with no `status` is of version 1.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use nodewell_proto::{Disk, DiskProtocol, Obstacle, SmartSource, Unread};

use super::{Page, Pages, Reading, command};
use crate::Root;
use crate::dump::{create_readable, replace};
use crate::root::{Dir, clean};
use crate::sources::disk::describe::{self, Drive};
use crate::unread::{Read, ReadExt, asleep, failed, unread};

pub const DUMP_DIRECTORY: &str = "/run/nodewell/smart";
pub(crate) const STATUS_FILE: &str = "status";
const VERSION: &str = "2";
/// Version 2 only added files.
const READABLE_VERSIONS: [&str; 2] = ["1", VERSION];
/// How long the whole dump waits for drives that do not answer.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The largest page is a SCSI log.
const MAX_PAGE_BYTES: u64 = 1 << 17;
/// A status of `asleep` expires after this long, in case the dumps have stopped.
const ASLEEP_NOTE_SECONDS: u64 = 3600;

/// How the dump of one disk went.
pub struct Dumped {
    pub disk: String,
    pub outcome: Result<(), Unread>,
}

#[derive(Default)]
pub struct SmartDumper {
    /// The pending answers of hung drives, by disk. They are not asked again, or each dump would
    /// leave another thread stuck.
    unanswered: HashMap<String, Receiver<Read<Pages>>>,
}

impl SmartDumper {
    /// Asks every disk at once, so that a wedged one holds up no other.
    pub fn dump(&mut self, root: &Root, out: &Path) -> io::Result<Vec<Dumped>> {
        let mut drives = describe::all(root).map_err(|why| io::Error::other(why.detail))?;
        drives.retain(|drive| !Page::all_of(drive.disk.protocol()).is_empty());
        create_readable(out)?;
        self.unanswered.retain(|_, answer| matches!(answer.try_recv(), Err(TryRecvError::Empty)));
        let asked = drives.into_iter().map(|drive| self.ask(root, drive));
        let asked = asked.collect::<io::Result<Vec<_>>>()?;
        let deadline = Instant::now() + TIMEOUT;
        let mut dumped = Vec::new();
        for (disk, answer) in asked {
            let pages = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let pages = pages.unwrap_or_else(|_| {
                self.unanswered.insert(disk.name.clone(), answer);
                Err(unread(Obstacle::TimedOut, "the drive did not answer"))
            });
            // A run without privileges learns nothing of the disk, and must not spoil a good dump.
            if !matches!(&pages, Err(why) if [Obstacle::Denied, Obstacle::Missing].contains(&why.obstacle()))
            {
                write(&out.join(&disk.name), &disk, &pages)?;
            }
            dumped.push(Dumped { disk: disk.name, outcome: pages.map(drop) });
        }
        Ok(dumped)
    }

    fn ask(&mut self, root: &Root, drive: Drive) -> io::Result<(Disk, Receiver<Read<Pages>>)> {
        let (disk, root) = (drive.disk.clone(), root.clone());
        if let Some(answer) = self.unanswered.remove(&disk.name) {
            return Ok((disk, answer));
        }
        let (sender, answer) = mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || sender.send(command::read_pages(&root, &drive)))?;
        Ok((disk, answer))
    }
}

/// The pages of an earlier dump stay when there are no new ones.
fn write(directory: &Path, disk: &Disk, pages: &Read<Pages>) -> io::Result<()> {
    create_readable(directory)?;
    let mut bridged_serial = String::new();
    match pages {
        Ok(pages) => {
            let protocols = [DiskProtocol::Nvme, DiskProtocol::Ata, DiskProtocol::Scsi];
            for page in protocols.into_iter().flat_map(Page::all_of) {
                let path = directory.join(page.file_name());
                if pages.get(*page).is_none() && path.exists() {
                    fs::remove_file(path)?;
                }
            }
            for (page, bytes) in &pages.bytes {
                replace(&directory.join(page.file_name()), bytes)?;
            }
            bridged_serial = bridged(disk, pages);
        }
        Err(_) => {
            let earlier = fs::read_to_string(directory.join(STATUS_FILE)).unwrap_or_default();
            bridged_serial.push_str(field(&earlier, "bridged_serial").unwrap_or_default());
        }
    }
    replace(&directory.join(STATUS_FILE), status(pages.as_ref().err(), &bridged_serial).as_bytes())
}

/// The serial number that the kernel sees, where a bridge makes it differ from the drive's own.
fn bridged(disk: &Disk, pages: &Pages) -> String {
    let differs = pages.parse(SmartSource::Dump).is_ok_and(|it| it.identity.serial != disk.serial);
    if differs { disk.serial.clone() } else { String::new() }
}

fn status(failure: Option<&Unread>, bridged_serial: &str) -> String {
    let outcome = match failure.map(Unread::obstacle) {
        None => "read",
        Some(Obstacle::Asleep) => "asleep",
        Some(Obstacle::Unsupported) => "unsupported",
        Some(_) => "failed",
    };
    let detail = failure.map_or("", |why| &why.detail);
    let fields = [
        ("version", VERSION),
        ("outcome", outcome),
        ("detail", detail),
        ("bridged_serial", bridged_serial),
    ];
    fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("{key}={value}\n"))
        .collect()
}

fn field<'a>(status: &'a str, key: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

/// Stores the drive's direct answer as a dump, if a snapshot is being taken.
pub(crate) fn record(root: &Root, disk: &Disk, pages: &Pages) {
    let Some(recorder) = root.recorder() else { return };
    let path = |file| format!("{DUMP_DIRECTORY}/{}/{file}", disk.name);
    for (page, bytes) in &pages.bytes {
        recorder.file(path(page.file_name()), bytes.clone(), None);
    }
    recorder.file(path(STATUS_FILE), status(None, &bridged(disk, pages)).into(), None);
}

pub(crate) fn load(root: &Root, disk: &Disk) -> Read<Reading> {
    let dumps = root.dir(DUMP_DIRECTORY);
    let mut directories =
        [&disk.name].into_iter().chain(disk.block_devices.first()).map(|name| dumps.dir(name));
    let dir =
        directories.find(Dir::exists).ok_or_else(|| failed(DUMP_DIRECTORY, nix::Error::ENOENT))?;
    let status = dir.text(STATUS_FILE).optional()?.unwrap_or_default();
    if let Some(version) = field(&status, "version").filter(|it| !READABLE_VERSIONS.contains(it)) {
        let detail =
            format!("the dump is of version {}, which this agent cannot read", clean(version));
        return Err(unread(Obstacle::Garbled, detail));
    }
    let detail = clean(field(&status, "detail").unwrap_or_default());
    let failure = match field(&status, "outcome") {
        Some("asleep") => Some(asleep()),
        Some("unsupported") => Some(unread(Obstacle::Unsupported, detail)),
        Some("failed") => Some(unread(Obstacle::Failed, detail)),
        _ => None,
    };
    let Some((pages, age_seconds)) = read_pages(&dir, disk.protocol())? else {
        return Err(failure.unwrap_or_else(|| failed(&dir.path, nix::Error::ENOENT)));
    };
    let mut reading = pages.parse(SmartSource::Dump)?;
    let serials = [Some(&*reading.identity.serial), field(&status, "bridged_serial")];
    let is_checkable = !disk.serial.is_empty() && !reading.identity.serial.is_empty();
    if is_checkable && !serials.contains(&Some(&disk.serial)) {
        return Err(unread(
            Obstacle::Garbled,
            "the dump is of another drive, with another serial number",
        ));
    }
    reading.smart.age_seconds = age_seconds;
    match failure {
        Some(why) if why.obstacle() == Obstacle::Asleep => {
            let noted_at = root.modified(&dir.join(STATUS_FILE));
            reading.asleep = noted_at.is_ok_and(|at| root.age_of(at) < ASLEEP_NOTE_SECONDS);
        }
        // The pages are from before the drive stopped answering.
        Some(why) => reading.smart.unread = Some(why),
        None => {}
    }
    Ok(reading)
}

/// The pages with their age in seconds, or none if the directory has none.
fn read_pages(dir: &Dir, protocol: DiskProtocol) -> Read<Option<(Pages, u64)>> {
    // Behind a bridge, what the kernel takes for SCSI can be ATA.
    let protocols = [protocol, DiskProtocol::Ata];
    for protocol in protocols.into_iter().take(if protocol == DiskProtocol::Scsi { 2 } else { 1 }) {
        let all = Page::all_of(protocol);
        let path = |page: &Page| dir.join(page.file_name());
        let Some(modified) = all
            .first()
            .map(|page| dir.root.modified(&path(page)).optional())
            .transpose()?
            .flatten()
        else {
            continue;
        };
        let mut pages = Pages::new(protocol);
        // The page that names the drive is written last, so it must be read first.
        for page in all.iter().rev() {
            let bytes = dir.root.head(&path(page), MAX_PAGE_BYTES).optional()?;
            pages.bytes.extend(bytes.map(|bytes| (*page, bytes)));
        }
        return Ok(Some((pages, dir.root.age_of(modified))));
    }
    Ok(None)
}
