//! The folder of caches, which `serve` and any number of `nodewell run` share.
//!
//! It has no index. A file's name is the hash of its key, its time says when it was last used, and
//! a lock on it says that it is in use. A lock on the folder makes each change atomic.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytesize::ByteSize;
use jiff::Timestamp;
use nodewell_base::disk;
use serde::{Deserialize, Serialize};

use super::format::{Base, Trailer};
use super::key::{Description, Key};
use crate::bucket::{Blob, Pins};

pub const WHOLE: &str = "cache";
pub const PARTIAL: &str = "partial";

#[derive(Clone, Debug)]
pub struct Caches {
    pub store: Store,
    pub limits: Limits,
    pub are_pulls_cold: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub total: ByteSize,
    /// The limit for one compressed archive.
    pub archive: ByteSize,
    /// Caches are evicted when the disk has less free space than this.
    pub floor: ByteSize,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) folder: PathBuf,
    pins: Pins,
}

/// The field names belong to the HTTP API.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub description: Description,
    pub size_bytes: u64,
    pub used_at: Timestamp,
    pub in_use: bool,
}

pub(super) struct Stored {
    pub path: PathBuf,
    /// The size on disk plus the size in the object store.
    pub size: u64,
    is_on_disk: bool,
    used: SystemTime,
    pub is_in_use: bool,
}

/// The lock on the folder.
pub(super) struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Store {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("caches"), pins: Pins::new(state_dir) }
    }

    /// A damaged cache is removed, and is an error.
    pub(crate) fn open(&self, key: &Key) -> io::Result<Option<Base>> {
        let Some(held) = self.lock_folder()? else { return Ok(None) };
        let Some(file) = unless_absent(File::open(self.path(key)))? else { return Ok(None) };
        file.lock_shared()?;
        let _ = file.set_modified(SystemTime::now());
        let blob = Trailer::read(&file).ok().and_then(|trailer| trailer.blob);
        let pin = blob.map(|blob| self.pins.pin(&blob.id)).transpose()?;
        drop(held);
        match Base::check(file, pin) {
            Ok(base) if base.trailer.description.key == *key => Ok(Some(base)),
            Ok(_) => {
                self.remove(key).and(Err(io::Error::other("it was saved under another cache key")))
            }
            Err(error) => self.remove(key).and(Err(error)),
        }
    }

    /// Reads the trailer without verifying the cache or marking it as used.
    pub(crate) fn peek(&self, key: &Key) -> Option<Trailer> {
        Trailer::read(&File::open(self.path(key)).ok()?).ok()
    }

    /// Removes the cache, unless another run has replaced it meanwhile.
    pub(crate) fn remove_damaged(&self, key: &Key, damaged: &Blob) -> io::Result<()> {
        let _held = self.lock_folder()?;
        match self.peek(key).and_then(|trailer| trailer.blob) {
            Some(blob) if blob.id == damaged.id => self.remove(key),
            _ => Ok(()),
        }
    }

    /// The blobs that the caches name. Fails if a file cannot be read, since the caller removes
    /// every other blob.
    pub(crate) fn blob_ids(&self) -> io::Result<HashSet<String>> {
        let mut ids = HashSet::new();
        let Some(_held) = self.lock_folder()? else { return Ok(ids) };
        for entry in self.folder.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == WHOLE)
                && let Some(file) = unless_absent(File::open(path))?
            {
                match Trailer::read(&file) {
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
                    trailer => ids.extend(trailer?.blob.map(|blob| blob.id)),
                }
            }
        }
        Ok(ids)
    }

    pub(crate) fn has(&self, key: &Key) -> bool {
        self.path(key).exists()
    }

    pub(crate) fn remove(&self, key: &Key) -> io::Result<()> {
        unless_absent(fs::remove_file(self.path(key))).map(drop)
    }

    /// Evicts until the disk has this much free. Fails if that is not enough.
    pub fn keep_floor(&self, floor: ByteSize) -> io::Result<()> {
        let is_short = || disk::free(&self.folder).is_ok_and(|free| free < floor);
        if is_short()
            && let Some(_held) = self.lock_folder()?
        {
            self.remove_abandoned_drafts()?;
            let why = format!("the disk has less free space than --disk-floor, {floor}");
            for stored in self.stored(WHOLE)?.iter().filter(|it| it.is_on_disk && !it.is_in_use) {
                if is_short() {
                    stored.evict(&why);
                }
            }
        }
        match is_short() {
            true => Err(io::Error::other(format!(
                "the aggregator's disk has less free space than --disk-floor, {floor}"
            ))),
            false => Ok(()),
        }
    }

    /// Removes what a killed process left, and applies a limit that was lowered.
    pub fn evict(&self, total: ByteSize) -> io::Result<()> {
        let Some(_held) = self.lock_folder()? else { return Ok(()) };
        self.remove_abandoned_drafts()?;
        shrink(self.stored(WHOLE)?, total.as_u64(), total);
        Ok(())
    }

    /// All caches, sorted by key.
    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let Some(_held) = self.lock_folder()? else { return Ok(Vec::new()) };
        let listed = |stored: Stored| {
            Some(Listed {
                description: stored.describe()?,
                size_bytes: stored.size,
                used_at: stored.used.try_into().ok()?,
                in_use: stored.is_in_use,
            })
        };
        let mut caches: Vec<_> = self.stored(WHOLE)?.into_iter().filter_map(listed).collect();
        caches.sort_by(|a, b| a.description.key.cmp(&b.description.key));
        Ok(caches)
    }

    /// Removes the chosen caches, in use or not, and any that is damaged. Returns the size of each.
    pub fn clear(&self, is_chosen: impl Fn(&Key) -> bool) -> io::Result<Vec<u64>> {
        let Some(_held) = self.lock_folder()? else { return Ok(Vec::new()) };
        let mut chosen = self.stored(WHOLE)?;
        chosen.retain(|stored| stored.describe().is_none_or(|it| is_chosen(&it.key)));
        let remove = |it: &Stored| unless_absent(fs::remove_file(&it.path)).map(|_| it.size);
        chosen.iter().map(remove).collect()
    }

    pub(super) fn path(&self, key: &Key) -> PathBuf {
        let Key { repo, workflow, full_ref, image, with_secrets } = key;
        let parts = serde_json::json!([repo, workflow, full_ref, image, with_secrets]).to_string();
        let digest = ring::digest::digest(&ring::digest::SHA256, parts.as_bytes());
        self.folder.join(hex::encode(digest)).with_extension(WHOLE)
    }

    /// Locks the folder. `None` while there is no folder.
    pub(super) fn lock_folder(&self) -> io::Result<Option<FolderLock>> {
        let Some(folder) = unless_absent(File::open(&self.folder))? else { return Ok(None) };
        folder.lock()?;
        Ok(Some(FolderLock(folder)))
    }

    /// The least recently used first. The caller holds the folder's lock.
    pub(super) fn stored(&self, extension: &str) -> io::Result<Vec<Stored>> {
        let mut all = Vec::new();
        for entry in self.folder.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == extension)
                && let Ok(file) = File::open(&path)
            {
                let (facts, is_in_use) = (file.metadata()?, file.try_lock().is_err());
                file.unlock()?;
                let in_store = Trailer::read(&file).map_or(0, |it| it.bytes_in_store());
                let (size, is_on_disk) = (facts.len() + in_store, in_store == 0);
                all.push(Stored { path, size, is_on_disk, used: facts.modified()?, is_in_use });
            }
        }
        all.sort_by_key(|stored| stored.used);
        Ok(all)
    }

    fn remove_abandoned_drafts(&self) -> io::Result<()> {
        for draft in self.stored(PARTIAL)?.iter().filter(|draft| !draft.is_in_use) {
            unless_absent(fs::remove_file(&draft.path))?;
        }
        Ok(())
    }
}

/// Evicts in order until these take no more than `room`.
pub(super) fn shrink(caches: Vec<Stored>, room: u64, limit: ByteSize) {
    let mut total: u64 = caches.iter().map(|stored| stored.size).sum();
    for stored in caches.iter().filter(|stored| !stored.is_in_use) {
        if total > room {
            stored.evict(&format!("the caches would take more than --cache-max, {limit}"));
            total -= stored.size;
        }
    }
}

impl Stored {
    fn describe(&self) -> Option<Description> {
        Some(Trailer::read(&File::open(&self.path).ok()?).ok()?.description)
    }

    fn evict(&self, why: &str) {
        let what = self.describe().map_or("a damaged cache".to_owned(), |it| {
            format!("the cache of {:?} of {} on {}", it.key.workflow, it.key.repo, it.key.full_ref)
        });
        match fs::remove_file(&self.path) {
            Ok(()) => tracing::info!("evicted {what} ({}): {why}", ByteSize(self.size)),
            Err(error) => tracing::warn!("cannot evict {what}: {error}"),
        }
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
