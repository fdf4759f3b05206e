//! Makes each checkout once, and removes it soon after its last attempt.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::{disk, random_id, remove_tree};
use nodewell_git::{CheckoutError, CheckoutRequest, MergeResult, Mirror, Remote, Sha};
use tokio::sync::OnceCell;

use super::index::refresh_index;
use crate::blocking::blocking;
use crate::bucket::Pinned;
use crate::fault::Fault;
use crate::spec::Revision;

/// Long enough for the next run of a commit to start in the slot that one has just freed.
const KEPT_IDLE: Duration = Duration::from_secs(3);

/// The checkouts of all attempts in this process. A clone shares the same checkouts.
#[derive(Clone)]
pub struct Checkouts {
    folder: PathBuf,
    slots: Arc<Mutex<HashMap<Key, Weak<Slot>>>>,
}

pub struct Source<'a> {
    pub mirror: &'a Mirror,
    pub revision: &'a Revision,
    pub options: nodewell_workflow::Checkout,
}

#[derive(Clone)]
pub struct Checkout {
    pub folder: PathBuf,
    /// The folders in it that have a `.git`.
    pub repositories: Vec<PathBuf>,
    pub size: ByteSize,
    /// Its copy in the store, once a pod has needed one.
    pub(super) stored: Arc<tokio::sync::Mutex<Option<Arc<Pinned>>>>,
}

/// Keeps a checkout on the disk.
pub struct Lease(Arc<Slot>);

#[derive(PartialEq, Eq, Hash)]
struct Key {
    remote: String,
    full_ref: String,
    sha: Sha,
    options: nodewell_workflow::Checkout,
    submodules: Option<Vec<String>>,
}

struct Slot {
    /// Each try at the checkout has a folder in it.
    folder: PathBuf,
    checkout: OnceCell<Checkout>,
}

impl Checkouts {
    /// The caller empties `folder` of what a killed process left.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, slots: Arc::default() }
    }

    pub(crate) fn lease(&self, source: &Source<'_>) -> Lease {
        let listed = || source.mirror.submodules.iter().map(Remote::to_string).collect();
        let key = Key {
            remote: source.mirror.remote.to_string(),
            full_ref: source.revision.full_ref.clone(),
            sha: source.revision.sha.clone(),
            options: source.options,
            submodules: source.options.submodules.then(listed),
        };
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, slot| slot.strong_count() > 0);
        Lease(slots.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let folder = self.folder.join(random_id(12));
            let slot = Arc::new(Slot { folder, checkout: OnceCell::new() });
            slots.insert(key, Arc::downgrade(&slot));
            slot
        }))
    }
}

impl Checkout {
    /// Refreshes git's indexes in the copy at `top`, in which no step has run.
    pub fn refresh_indexes(&self, top: &Path, is_sha1: bool) -> io::Result<()> {
        self.repositories.iter().try_for_each(|it| refresh_index(&top.join(it), is_sha1))
    }
}

impl Lease {
    pub fn folder(&self) -> PathBuf {
        self.0.folder.clone()
    }

    /// Makes the checkout once. If the attempt that is making it ends first, another takes over.
    pub async fn get(&self, source: &Source<'_>) -> Result<&Checkout, Fault> {
        let make = async || {
            if !source.mirror.was_updated() {
                source.mirror.update().await.map_err(Fault::infrastructure)?;
            }
            let checkout = match self.check_out(source).await {
                Err(CheckoutError::Git(_))
                    if restore_commit(source.mirror, source.revision).await? =>
                {
                    self.check_out(source).await?
                }
                result => result?,
            };
            // LFS content has another size than the pointer that git wrote.
            let (copy, is_sha1) = (checkout.clone(), source.revision.sha.is_sha1());
            let refresh = move || {
                copy.refresh_indexes(&copy.folder, is_sha1).map(|()| disk::size(&copy.folder))
            };
            let size = blocking(refresh).await;
            let size = size.map_err(Fault::cannot("refresh the checkout's index"))?;
            Ok(Checkout { size, ..checkout })
        };
        self.0.checkout.get_or_try_init(make).await
    }

    async fn check_out(&self, source: &Source<'_>) -> Result<Checkout, CheckoutError> {
        let earlier_tries = self.folder();
        let _ = blocking(move || remove_tree(&earlier_tries)).await;
        let folder = self.0.folder.join(random_id(6));
        let request = CheckoutRequest {
            full_ref: &source.revision.full_ref,
            sha: &source.revision.sha,
            with_lfs: source.options.lfs,
            with_submodules: source.options.submodules,
            with_tags: source.options.tags,
            depth: source.options.depth,
        };
        let repositories = source.mirror.check_out(&request, &folder).await?.repositories;
        Ok(Checkout { folder, repositories, size: ByteSize(0), stored: Arc::default() })
    }
}

/// Gets the commit again if the mirror lacks it or is damaged: mirrors are in no backup, and may be
/// deleted. `false` if nothing was wrong with the mirror.
pub async fn restore_commit(mirror: &Mirror, revision: &Revision) -> Result<bool, Fault> {
    let Revision { full_ref, sha, merge, .. } = revision;
    if !mirror.repair().await.map_err(Fault::infrastructure)? {
        if mirror.has(sha).await {
            return Ok(false);
        }
        mirror.update().await.map_err(Fault::infrastructure)?;
    }
    let Some(merge) = merge else { return Ok(true) };
    mirror.fetch_commit(full_ref, &merge.head).await.map_err(Fault::infrastructure)?;
    if merge.head != *sha {
        let again = mirror.merge(&merge.base, &merge.head).await.map_err(Fault::infrastructure)?;
        if again != MergeResult::Clean(sha.clone()) {
            let why = "the merged commit is gone, and a new merge gives another commit; push again";
            return Err(Fault::infrastructure(why));
        }
    }
    Ok(true)
}

impl Drop for Lease {
    fn drop(&mut self) {
        let slot = self.0.clone();
        // A checkout that failed may be what fills the disk.
        let idle = if slot.checkout.initialized() { KEPT_IDLE } else { Duration::ZERO };
        tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            tokio::task::spawn_blocking(move || drop(slot));
        });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = remove_tree(&self.folder);
    }
}
