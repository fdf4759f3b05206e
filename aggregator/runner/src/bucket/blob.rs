//! One stream in the store: writing it, reading it, signing URLs for a pod, and removing it.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use nodewell_base::random_id;
use nodewell_transfer::Failure;
use nodewell_transfer::parts::{MAX_PACKED_BYTES, Manifest, Reader, Writer};
use nodewell_transfer::protocol::{Download, Target};
use object_store::signer::Signer;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::client::Bucket;
use super::kind::Kind;
use super::pins::Pin;
use crate::blocking::blocking;

/// Kept low, since each part in flight takes up to 16 MiB of the aggregator's memory.
const PARALLEL_PARTS: usize = 2;
pub(super) const PARALLEL_REQUESTS: usize = 8;
/// As long as a transfer may take.
const DOWNLOAD_URL_LIFETIME: Duration = Duration::from_mins(30);

/// A stream in the store. Its objects never change, and no other blob ever has their keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blob {
    /// The store and the folder that it was written to.
    pub home: String,
    pub kind: Kind,
    pub id: String,
    pub manifest: Manifest,
}

pub struct Pinned {
    pub blob: Blob,
    _pin: Pin,
}

impl Bucket {
    /// A new blob with no parts yet.
    pub(super) fn reserve(&self, kind: Kind) -> Result<Pinned, Failure> {
        self.ensure_up()?;
        let (id, home) = (random_id(20), self.home.to_string());
        let pin = self.pins.pin(&id)?;
        Ok(Pinned { blob: Blob { home, kind, id, manifest: Manifest::default() }, _pin: pin })
    }

    pub(crate) fn holds(&self, blob: &Blob) -> bool {
        blob.home == *self.home
    }

    /// Stores what `fill` writes, while `admit` accepts the size so far. This call blocks.
    pub(crate) fn write<T>(
        &self,
        kind: Kind,
        admit: impl Fn(u64) -> io::Result<()> + Send + Sync + 'static,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<(Pinned, T)> {
        let mut pinned = self.reserve(kind)?;
        let (bucket, id, runtime) = (self.clone(), pinned.blob.id.clone(), Handle::current());
        let total = AtomicU64::new(0);
        let put = move |index, part: Vec<u8>| {
            let size = part.len() as u64;
            admit(total.fetch_add(size, Ordering::Relaxed) + size)?;
            let (key, bucket) = (bucket.key(kind, &id, index), bucket.clone());
            wait(&runtime, async move {
                bucket.s3.put(&key, part.into()).await.map(drop).map_err(|it| bucket.fail(it))
            })
        };
        let mut writer = Writer::new(PARALLEL_PARTS, Arc::new(put));
        let filled = fill(&mut writer)?;
        pinned.blob.manifest = writer.finish()?;
        Ok((pinned, filled))
    }

    /// The reader's reads block.
    pub(crate) fn reader(&self, blob: &Blob) -> Reader {
        let (bucket, shared, runtime) = (self.clone(), Arc::new(blob.clone()), Handle::current());
        let get = move |index, into: &mut Vec<u8>| {
            let (bucket, blob, buffer) = (bucket.clone(), shared.clone(), std::mem::take(into));
            *into = wait(&runtime, async move { bucket.get(&blob, index, buffer).await })?;
            Ok(())
        };
        Reader::new(blob.manifest.clone(), PARALLEL_PARTS, Arc::new(get))
    }

    async fn get(&self, blob: &Blob, index: usize, mut into: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let mut chunks = match self.s3.get(&self.key(blob.kind, &blob.id, index)).await {
            Ok(found) => found.into_stream(),
            Err(object_store::Error::NotFound { .. }) if !self.holds(blob) => {
                return Err(Failure::Other(format!("it is in another store, {}", blob.home)));
            }
            // A bucket that is missing gives the same answer, and may come back.
            Err(object_store::Error::NotFound { .. }) => {
                return self.probe().await.and(Err(Failure::Damaged));
            }
            Err(error) => return Err(self.fail(error)),
        };
        while into.len() <= MAX_PACKED_BYTES
            && let Some(chunk) = chunks.try_next().await.map_err(|it| self.fail(it))?
        {
            into.extend_from_slice(&chunk);
        }
        Ok(into)
    }

    /// Lets a pod read this blob, and nothing else.
    pub(crate) async fn presign_download(
        &self,
        blob: &Blob,
        target: Target,
    ) -> Result<Download, Failure> {
        self.ensure_up()?;
        let keys = (0..blob.manifest.parts.len()).map(|it| self.key(blob.kind, &blob.id, it));
        let keys: Vec<_> = keys.collect();
        let urls = self.s3.signed_urls(Method::GET, &keys, DOWNLOAD_URL_LIFETIME).await;
        let urls = urls.map_err(|it| self.fail(it))?.into_iter().map(String::from).collect();
        Ok(Download { manifest: blob.manifest.clone(), urls, target })
    }

    /// Removes the blobs of these kinds that are not pinned, and whose ids `named` does not give.
    pub(crate) async fn remove_garbage(
        &self,
        kinds: &[Kind],
        named: impl FnOnce() -> io::Result<HashSet<String>> + Send + 'static,
    ) -> Result<(), Failure> {
        self.ensure_up()?;
        let mut keys = Vec::new();
        for &kind in kinds {
            let mut listing = self.s3.list(Some(&self.folder_of(kind)));
            while let Some(object) = listing.try_next().await.map_err(|it| self.fail(it))? {
                keys.push(object.location);
            }
        }
        // A writer drops its pin after a file names the blob, and a reader takes one before that
        // file goes. So the pins are read both before and after the files.
        let pins = self.pins.clone();
        let wanted = blocking(move || Ok([pins.held()?, named()?, pins.held()?])).await?;
        keys.retain(|key| {
            let id = key.filename().and_then(|name| name.split_once('.')).map(|(id, _)| id);
            id.is_some_and(|id| wanted.iter().all(|ids| !ids.contains(id)))
        });
        let mut removals = self.s3.delete_stream(stream::iter(keys).map(Ok).boxed());
        while let Some(removal) = removals.next().await {
            match removal {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(self.fail(error)),
            }
        }
        Ok(())
    }
}

/// Avoids `block_on`, whose timers panic once the runtime shuts down.
fn wait<T: Send + 'static>(
    runtime: &Handle,
    request: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, answer) = std::sync::mpsc::channel();
    runtime.spawn(async move { drop(sender.send(request.await)) });
    answer.recv().unwrap_or_else(|_| Err(Failure::Other("the aggregator is stopping".to_owned())))
}
