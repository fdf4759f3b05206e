//! Writing a new cache, and putting it in the place of the old.

use std::fs::DirBuilder;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use bytesize::ByteSize;
use nodewell_transfer::{Filter, Packed, Times};
use tempfile::NamedTempFile;

use super::format::{BUFFER, Trailer, VERSION};
use super::held_secrets::HeldSecrets;
use super::key::{Description, Key};
use super::store::{Limits, PARTIAL, Store, WHOLE, shrink};
use crate::bucket::{Bucket, Kind, Pinned};

const COMPRESSION_LEVEL: i32 = 1;
/// A draft checks the disk's free space each time it has grown by this much.
const FREE_SPACE_CHECK_BYTES: u64 = 16 << 20;

impl Store {
    pub(crate) fn draft(&self, limits: Limits) -> io::Result<Draft> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let _held = self.lock_folder()?;
        let suffix = format!(".{PARTIAL}");
        let file = tempfile::Builder::new().prefix("").suffix(&suffix).tempfile_in(&self.folder)?;
        file.as_file().lock()?;
        Ok(Draft {
            file,
            store: self.clone(),
            limits,
            written: 0,
            stored: None,
            checksum: crc32fast::Hasher::new(),
        })
    }

    /// Atomically replaces the key's cache with the draft.
    pub(crate) fn promote(&self, draft: Draft, key: &Key, limits: Limits) -> io::Result<()> {
        let (path, _held) = (self.path(key), self.lock_folder()?);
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
}

/// A cache that is being written. It is removed unless it is promoted.
pub struct Draft {
    file: NamedTempFile,
    store: Store,
    limits: Limits,
    written: u64,
    stored: Option<Pinned>,
    checksum: crc32fast::Hasher,
}

/// What a cache records of the run that made it.
pub struct Origin {
    pub description: Description,
    pub times: Times,
    pub secrets: HeldSecrets,
}

impl Limits {
    pub(crate) fn admit(&self, bytes: u64) -> io::Result<()> {
        for (limit, flag) in [(self.archive, "--cache-archive-max"), (self.total, "--cache-max")] {
            if bytes > limit.as_u64() {
                return Err(io::Error::other(format!("it is larger than {flag}, {limit}")));
            }
        }
        Ok(())
    }
}

impl Draft {
    /// Takes what a sandbox's tar gives, into the store if there is one.
    pub fn fill(
        &mut self,
        from: impl Read,
        filter: &Filter,
        bucket: Option<&Bucket>,
    ) -> io::Result<Packed> {
        let (mut from, limits) = (BufReader::with_capacity(BUFFER, from), self.limits);
        let packed = if let Some(bucket) = bucket {
            let admit = move |bytes| limits.admit(bytes);
            let (stored, packed) =
                bucket.write(Kind::Cache, admit, |to| filter.keep(&mut from, to))?;
            self.adopt(stored);
            packed
        } else {
            self.store.keep_floor(limits.floor)?;
            let mut archive = zstd::Encoder::new(&mut *self, COMPRESSION_LEVEL)?;
            let mut buffered = BufWriter::with_capacity(BUFFER, &mut archive);
            let packed = filter.keep(&mut from, &mut buffered)?;
            buffered.into_inner().map_err(io::IntoInnerError::into_error)?;
            archive.finish()?;
            packed
        };
        // Tar pads its output.
        io::copy(&mut from, &mut io::sink())?;
        Ok(packed)
    }

    /// Takes an archive that is in the store already.
    pub fn adopt(&mut self, stored: Pinned) {
        self.stored = Some(stored);
    }

    /// Writes all that follows the archive.
    pub fn seal(&mut self, packed: &Packed, filter: &Filter, origin: Origin) -> io::Result<()> {
        let Origin { mut description, times, secrets } = origin;
        description.unpacked_bytes = packed.content_bytes;
        let trailer = Trailer {
            version: VERSION,
            description,
            roots: filter.roots.clone(),
            clock: packed.clock.max(filter.sources.fresh.saturating_sub(1)),
            secrets,
            own_path: filter.host_path.clone().filter(|_| packed.holds_own_path),
            archive_bytes: self.written,
            source_count: times.len(),
            blob: self.stored.as_ref().map(|stored| stored.blob.clone()),
        };
        let records =
            times.iter().flat_map(|(digest, time)| [&digest[..], &time.to_le_bytes()].concat());
        self.write_all(&records.collect::<Vec<_>>())?;
        let text = serde_json::to_vec(&trailer)?;
        self.write_all(&text)?;
        self.write_all(&u32::try_from(text.len()).map_err(io::Error::other)?.to_le_bytes())?;
        self.write_all(&self.checksum.clone().finalize().to_le_bytes())
    }

    pub fn size(&self) -> ByteSize {
        ByteSize(
            self.written + self.stored.as_ref().map_or(0, |it| it.blob.manifest.stored_bytes()),
        )
    }

    /// There is no fsync: a cache that a power cut has torn fails its checksum.
    fn rename(self, path: &Path) -> io::Result<()> {
        self.file.persist(path)?.unlock()
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let grown = self.written + bytes.len() as u64;
        self.limits.admit(self.size().as_u64() + bytes.len() as u64)?;
        if grown / FREE_SPACE_CHECK_BYTES != self.written / FREE_SPACE_CHECK_BYTES {
            self.store.keep_floor(self.limits.floor)?;
        }
        self.file.as_file().write_all(bytes)?;
        self.checksum.update(bytes);
        self.written = grown;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
