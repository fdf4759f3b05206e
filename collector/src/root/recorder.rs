//! Keeps what is read through a root, in the form of a snapshot.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Holds `version=` and `taken_at_unix=`, a line each.
pub(super) const MANIFEST: &str = "/nodewell-snapshot/manifest";
/// The answers of system calls and daemons, each a protobuf message of the facts' schema.
pub(super) const ANSWERS: &str = "/nodewell-snapshot/answers";
const VERSION: u64 = 1;
/// RFC 3339 cannot write a later time.
const YEAR_9999: u64 = 253_370_764_800;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Directory,
    /// A device node is an empty file.
    File {
        bytes: Vec<u8>,
        modified: Option<SystemTime>,
    },
    /// The target is relative.
    Link(String),
}

pub(super) fn taken_at(manifest: &str) -> io::Result<SystemTime> {
    let field =
        |key| manifest.lines().find_map(|line| line.strip_prefix(key)?.trim().parse::<u64>().ok());
    let unix = field("taken_at_unix=").filter(|unix| *unix < YEAR_9999);
    let taken_at = unix.map(|unix| UNIX_EPOCH + Duration::from_secs(unix));
    match (field("version="), taken_at) {
        (Some(VERSION), Some(taken_at)) => Ok(taken_at),
        (Some(version @ 2..), _) => Err(io::Error::other(format!(
            "it is a snapshot of version {version}; read it with a newer nodewell-agent"
        ))),
        _ => Err(io::Error::other(format!("its {MANIFEST} is damaged"))),
    }
}

#[derive(Default)]
pub(crate) struct Recorder(Mutex<BTreeMap<String, Entry>>);

impl Recorder {
    pub fn file(&self, path: String, bytes: Vec<u8>, modified: Option<SystemTime>) {
        self.entries().insert(path, Entry::File { bytes, modified });
    }

    /// Records a path that was found to exist, but was not read.
    pub fn presence(&self, path: String, is_directory: bool) {
        let empty = Entry::File { bytes: Vec::new(), modified: None };
        self.entries().entry(path).or_insert(if is_directory { Entry::Directory } else { empty });
    }

    pub fn link(&self, path: &str, target: &str, is_absolute: bool) {
        let up = if is_absolute { path.matches('/').count() - 1 } else { 0 };
        let target = ["../".repeat(up).as_str(), target.trim_start_matches('/')].concat();
        self.entries().insert(path.to_owned(), Entry::Link(target));
    }

    /// Adds the manifest, and gives all that was recorded.
    pub fn finish(&self, taken_at: SystemTime) -> BTreeMap<String, Entry> {
        let unix = taken_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let manifest = format!("version={VERSION}\ntaken_at_unix={unix}\n");
        self.file(MANIFEST.to_owned(), manifest.into(), None);
        std::mem::take(&mut *self.entries())
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<String, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
