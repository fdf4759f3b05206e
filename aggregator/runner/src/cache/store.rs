//! The folder of caches, which `serve` and any number of `nodewell run` share.
//!
//! It has no index. A file's name is the hash of its key, its time says when it was last used, and
//! a lock on it says that it is in use. A lock on the folder makes each change whole.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytesize::ByteSize;
use jiff::Timestamp;
use nodewell_base::disk;
use serde::{Deserialize, Serialize};

use super::file::Trailer;
use super::{Base, Description, Draft, Key, Limits};

const WHOLE: &str = "cache";
const PARTIAL: &str = "partial";

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// Its fields are the HTTP API's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub description: Description,
    pub size_bytes: u64,
    pub used_at: Timestamp,
    pub in_use: bool,
}

struct Stored {
    path: PathBuf,
    size: u64,
    used: SystemTime,
    is_in_use: bool,
}

/// The lock on the folder.
struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Store {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("caches") }
    }

    /// A damaged cache is removed, and is an error.
    pub(crate) fn open(&self, key: &Key) -> io::Result<Option<Base>> {
        let Some(held) = self.hold()? else { return Ok(None) };
        let Some(file) = unless_absent(File::open(self.path(key)))? else { return Ok(None) };
        file.lock_shared()?;
        let _ = file.set_modified(SystemTime::now());
        drop(held);
        match Base::check(file) {
            Ok(base) if base.trailer.description.key == *key => Ok(Some(base)),
            Ok(_) => self.remove(key).and(Err(io::Error::other("it is another's cache"))),
            Err(error) => self.remove(key).and(Err(error)),
        }
    }

    pub(crate) fn has(&self, key: &Key) -> bool {
        self.path(key).exists()
    }

    pub(crate) fn remove(&self, key: &Key) -> io::Result<()> {
        unless_absent(fs::remove_file(self.path(key))).map(drop)
    }

    pub(crate) fn draft(&self, limits: Limits) -> io::Result<Draft> {
        self.keep_floor(limits.floor)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let _held = self.hold()?;
        let suffix = format!(".{PARTIAL}");
        let file = tempfile::Builder::new().prefix("").suffix(&suffix).tempfile_in(&self.folder)?;
        file.as_file().lock()?;
        Ok(Draft::new(file, self.clone(), limits))
    }

    /// Puts the draft in the place of the key's cache, in one step.
    pub(crate) fn promote(&self, draft: Draft, key: &Key, limits: Limits) -> io::Result<()> {
        let (path, _held) = (self.path(key), self.hold()?);
        let mut others = self.stored(WHOLE)?;
        others.retain(|stored| stored.path != path);
        let in_use: u64 = others.iter().filter(|it| it.is_in_use).map(|it| it.size).sum();
        let room = limits.total.as_u64().saturating_sub(draft.size().as_u64());
        if in_use > room {
            let (in_use, total) = (ByteSize(in_use), limits.total);
            return Err(io::Error::other(format!(
                "caches that are in use take {in_use} of --cache-max, {total}"
            )));
        }
        draft.rename(&path)?;
        shrink(others, room, limits.total);
        Ok(())
    }

    /// Evicts until the disk has this much free. It is an error if that is not enough.
    pub fn keep_floor(&self, floor: ByteSize) -> io::Result<()> {
        let is_short = || disk::free(&self.folder).is_ok_and(|free| free < floor);
        if is_short()
            && let Some(_held) = self.hold()?
        {
            self.remove_abandoned_drafts()?;
            let why = format!("the disk has less free than --disk-floor, {floor}");
            for stored in self.stored(WHOLE)?.iter().filter(|it| !it.is_in_use) {
                if is_short() {
                    stored.evict(&why);
                }
            }
        }
        match is_short() {
            true => Err(io::Error::other(format!(
                "the aggregator's disk has less free than --disk-floor, {floor}"
            ))),
            false => Ok(()),
        }
    }

    /// Removes what a killed process left, and applies a limit that was lowered.
    pub fn tidy(&self, total: ByteSize) -> io::Result<()> {
        let Some(_held) = self.hold()? else { return Ok(()) };
        self.remove_abandoned_drafts()?;
        shrink(self.stored(WHOLE)?, total.as_u64(), total);
        Ok(())
    }

    /// In the order of their keys.
    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let Some(_held) = self.hold()? else { return Ok(Vec::new()) };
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
        let Some(_held) = self.hold()? else { return Ok(Vec::new()) };
        let mut chosen = self.stored(WHOLE)?;
        chosen.retain(|stored| stored.describe().is_none_or(|it| is_chosen(&it.key)));
        let remove = |it: &Stored| unless_absent(fs::remove_file(&it.path)).map(|_| it.size);
        chosen.iter().map(remove).collect()
    }

    fn path(&self, key: &Key) -> PathBuf {
        let Key { repo, workflow, full_ref, image, with_secrets } = key;
        let parts = serde_json::json!([repo, workflow, full_ref, image, with_secrets]).to_string();
        let digest = ring::digest::digest(&ring::digest::SHA256, parts.as_bytes());
        self.folder.join(hex::encode(digest)).with_extension(WHOLE)
    }

    /// `None` while there is no folder.
    fn hold(&self) -> io::Result<Option<Held>> {
        let Some(folder) = unless_absent(File::open(&self.folder))? else { return Ok(None) };
        folder.lock()?;
        Ok(Some(Held(folder)))
    }

    /// The least recently used first. The caller holds the folder.
    fn stored(&self, extension: &str) -> io::Result<Vec<Stored>> {
        let mut all = Vec::new();
        for entry in self.folder.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == extension)
                && let Ok(file) = File::open(&path)
            {
                let (facts, is_in_use) = (file.metadata()?, file.try_lock().is_err());
                file.unlock()?;
                all.push(Stored { path, size: facts.len(), used: facts.modified()?, is_in_use });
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
fn shrink(caches: Vec<Stored>, room: u64, limit: ByteSize) {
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
