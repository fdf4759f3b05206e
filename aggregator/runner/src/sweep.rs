//! Removes from the store the blobs that the state directory does not name: caches that were
//! replaced or evicted, expired artifacts, checkouts, and uploads that were promoted or abandoned.

use std::path::PathBuf;

use crate::artifacts;
use crate::bucket::{Bucket, Kind};
use crate::cache::Store;

/// `archives` is the folder of all runs' artifacts. Without it, artifacts are left alone.
pub async fn sweep(bucket: &Bucket, caches: &Store, archives: Option<PathBuf>) {
    let mut kinds = vec![Kind::Staging, Kind::Checkout, Kind::Cache];
    kinds.extend(archives.as_ref().map(|_| Kind::Artifacts));
    let caches = caches.clone();
    let named = move || {
        let mut ids = caches.blob_ids()?;
        ids.extend(archives.as_deref().map(artifacts::blob_ids).transpose()?.into_iter().flatten());
        Ok(ids)
    };
    if let Err(failure) = bucket.remove_garbage(&kinds, named).await {
        tracing::debug!("cannot sweep the store: {failure}");
    }
}

/// Returns when an attempt has ended since the last call.
pub async fn until_garbage(bucket: &Bucket) {
    bucket.garbage.notified().await;
}
