//! An upload by a pod. The pod is not trusted, and writes only to keys that no other run reads.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use nodewell_transfer::Failure;
use nodewell_transfer::parts::{MAX_PACKED_BYTES, MAX_PARTS, Manifest, Reader};
use object_store::ObjectStoreExt;
use object_store::signer::Signer;

use super::blob::{Blob, PARALLEL_REQUESTS, Pinned};
use super::client::Bucket;
use super::kind::Kind;

/// Each URL is signed only when its part is ready.
const UPLOAD_URL_LIFETIME: Duration = Duration::from_mins(5);

pub struct Staging {
    bucket: Bucket,
    pinned: Pinned,
    /// Checks the total size of the parts so far.
    admit: Box<dyn Fn(u64) -> io::Result<()> + Send + Sync>,
    /// The size of each part that has a URL, by its index.
    granted: BTreeMap<usize, usize>,
    total: u64,
}

impl Staging {
    pub fn new(
        bucket: &Bucket,
        admit: impl Fn(u64) -> io::Result<()> + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let (pinned, granted) = (bucket.reserve(Kind::Staging)?, BTreeMap::new());
        Ok(Self { bucket: bucket.clone(), pinned, admit: Box::new(admit), granted, total: 0 })
    }

    /// A URL to which the pod may put one part.
    pub async fn grant(&mut self, index: usize, size: usize) -> Result<String, Failure> {
        if index >= MAX_PARTS
            || size > MAX_PACKED_BYTES
            || self.granted.insert(index, size).is_some()
        {
            return Err(mismatch());
        }
        self.total += size as u64;
        (self.admit)(self.total)?;
        let key = self.bucket.key(Kind::Staging, &self.pinned.blob.id, index);
        let url = self.bucket.s3.signed_url(Method::PUT, &key, UPLOAD_URL_LIFETIME).await;
        url.map(String::from).map_err(|error| self.bucket.fail(error))
    }

    /// Accepts the pod's manifest if it matches the parts that were granted.
    pub fn close(&mut self, manifest: Manifest) -> Result<(), Failure> {
        let sizes = manifest.parts.iter().map(|part| part.size).enumerate();
        if !manifest.is_valid() || !sizes.eq(self.granted.clone()) {
            return Err(mismatch());
        }
        self.pinned.blob.manifest = manifest;
        Ok(())
    }

    /// A part that the pod has changed since then fails its checksum.
    pub fn reader(&self) -> Reader {
        self.bucket.reader(&self.pinned.blob)
    }

    /// Has the store copy each part to a key for which no pod ever gets a URL to write.
    pub async fn promote(self, kind: Kind) -> Result<Pinned, Failure> {
        let (bucket, Blob { id, manifest, .. }) = (&self.bucket, &self.pinned.blob);
        let mut promoted = bucket.reserve(kind)?;
        let copy = |index: usize| {
            let from = bucket.key(Kind::Staging, id, index);
            let to = bucket.key(kind, &promoted.blob.id, index);
            async move {
                let copied =
                    async { bucket.s3.copy(&from, &to).await.and(bucket.s3.head(&to).await) };
                // A presigned URL does not limit the upload's size, so the copy's size is checked.
                match copied.await {
                    Ok(copy) if copy.size == manifest.parts[index].size as u64 => Ok(()),
                    Ok(_) | Err(object_store::Error::NotFound { .. }) => Err(mismatch()),
                    Err(error) => Err(bucket.fail(error)),
                }
            }
        };
        let copies = stream::iter(0..manifest.parts.len()).map(copy);
        copies.buffer_unordered(PARALLEL_REQUESTS).try_collect::<()>().await?;
        promoted.blob.manifest = manifest.clone();
        Ok(promoted)
    }
}

fn mismatch() -> Failure {
    Failure::Other("the pod's upload does not match what it announced".to_owned())
}

#[cfg(test)]
mod tests {
    use nodewell_transfer::parts::{PART_BYTES, Part};

    use super::*;

    /// Signing sends no request.
    fn staging(folder: &std::path::Path) -> Staging {
        let file = folder.join("credentials");
        std::fs::write(&file, "AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=made-up").unwrap();
        let settings = format!(
            "url = 's3://b/p'\nendpoint = 'http://127.0.0.1:1'\ncredentials_file = {file:?}"
        );
        #[expect(
            deprecated,
            reason = "ring is the one provider that builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let bucket = Bucket::new(&toml::from_str(&settings).unwrap(), folder, "i", None).unwrap();
        let admit = |total| if total > 100 { Err(io::Error::other("too large")) } else { Ok(()) };
        Staging::new(&bucket, admit).unwrap()
    }

    #[tokio::test]
    async fn a_pod_gets_short_lived_urls_for_staging_alone_and_within_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let mut staging = staging(folder.path());
        let url = staging.grant(0, 60).await.unwrap();
        assert!(url.starts_with("http://127.0.0.1:1/b/p/i/staging/"), "{url}");
        assert!(url.contains("X-Amz-Expires=300&") && !url.contains("made-up"), "{url}");
        for (index, size) in [(0, 60), (MAX_PARTS, 1), (1, usize::MAX)] {
            assert_eq!(staging.grant(index, size).await, Err(mismatch()));
        }
        let manifest = |length: usize, sizes: &[usize]| Manifest {
            length: length as u64,
            parts: sizes.iter().map(|&size| Part { size, crc: 0 }).collect(),
        };
        for mismatch in [manifest(9, &[1]), manifest(PART_BYTES + 1, &[60]), manifest(0, &[])] {
            assert!(staging.close(mismatch).is_err());
        }
        assert_eq!(staging.close(manifest(9, &[60])), Ok(()));
        assert_eq!(staging.grant(1, 41).await, Err(Failure::Other("too large".into())));
    }
}
