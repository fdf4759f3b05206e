//! One cache on disk.
//!
//! In order: the tar stream compressed with zstd, the time of each source file, a trailer in JSON,
//! the trailer's length, and a CRC-32 of all before it. If the trailer names a blob, the tar stream
//! is in the store instead.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytesize::ByteSize;
use nodewell_transfer::{Digest, Filter, Times, each_chunk};
use serde::{Deserialize, Serialize};

use super::held_secrets::HeldSecrets;
use super::key::Description;
use crate::bucket::{Blob, Bucket, Pin};

/// Version 1 has no `secrets`, `own_path` or `blob`.
pub const VERSION: u32 = 2;
pub const BUFFER: usize = 256 << 10;
const MAX_TRAILER_BYTES: u32 = 1 << 20;
const TIME_RECORD: usize = size_of::<Digest>() + size_of::<u64>();

#[derive(Serialize, Deserialize)]
pub struct Trailer {
    pub version: u32,
    pub description: Description,
    /// The cached paths, from the top of the sandbox.
    pub roots: Vec<PathBuf>,
    /// Nothing in the cache was built later, by the clock of any run that it descends from.
    pub clock: u64,
    #[serde(default)]
    pub secrets: HeldSecrets,
    /// The path of its run's sandbox on the aggregator's host, if the archive holds that path.
    #[serde(default)]
    pub own_path: Option<String>,
    pub archive_bytes: u64,
    pub source_count: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Blob>,
}

impl Trailer {
    pub fn read(file: &File) -> io::Result<Self> {
        let length_at = file.metadata()?.len().checked_sub(8).ok_or_else(damaged)?;
        let length = read_u32(file, length_at)?;
        let start = length_at.checked_sub(length.into()).filter(|_| length <= MAX_TRAILER_BYTES);
        let (start, mut text) = (start.ok_or_else(damaged)?, vec![0; length as usize]);
        file.read_exact_at(&mut text, start)?;
        let trailer = serde_json::from_slice::<Self>(&text).ok();
        let mut trailer =
            trailer.filter(|it| (1..=VERSION).contains(&it.version)).ok_or_else(damaged)?;
        trailer.secrets.has_unknown |= trailer.version == 1 && trailer.description.key.with_secrets;
        Ok(trailer)
    }

    pub fn bytes_in_store(&self) -> u64 {
        self.blob.as_ref().map_or(0, |blob| blob.manifest.stored_bytes())
    }
}

fn read_u32(file: &File, offset: u64) -> io::Result<u32> {
    let mut bytes = [0; 4];
    file.read_exact_at(&mut bytes, offset).map(|()| u32::from_le_bytes(bytes))
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is damaged")
}

/// A cache that a run starts from. While it is open, it is not evicted, and stays as it is even if
/// another run replaces it.
pub struct Base {
    file: File,
    pub trailer: Trailer,
    pub size: ByteSize,
    _pin: Option<Pin>,
}

impl Base {
    /// Verifies the whole file first, since an image may have no `rm` to take half a cache out
    /// again.
    pub(super) fn check(file: File, pin: Option<Pin>) -> io::Result<Self> {
        let (trailer, length) = (Trailer::read(&file)?, file.metadata()?.len());
        let mut checksum = crc32fast::Hasher::new();
        each_chunk((&file).take(length - 4), |bytes| checksum.update(bytes))?;
        if checksum.finalize() != read_u32(&file, length - 4)? {
            return Err(damaged());
        }
        Ok(Self { file, size: ByteSize(length + trailer.bytes_in_store()), trailer, _pin: pin })
    }

    pub fn source_times(&self) -> io::Result<Times> {
        let mut bytes = vec![0; self.trailer.source_count * TIME_RECORD];
        self.file.read_exact_at(&mut bytes, self.trailer.archive_bytes)?;
        let record = |record: &[u8; TIME_RECORD]| {
            Some((*record.first_chunk()?, u64::from_le_bytes(*record.last_chunk()?)))
        };
        Ok(bytes.as_chunks().0.iter().filter_map(record).collect())
    }

    pub fn unpack(
        &self,
        filter: &Filter,
        bucket: Option<&Bucket>,
        to: impl Write,
    ) -> io::Result<()> {
        if let Some(blob) = &self.trailer.blob {
            let bucket = bucket.ok_or_else(|| io::Error::other("there is no [store]"))?;
            return filter.restore(bucket.reader(blob), self.trailer.own_path.as_deref(), to);
        }
        (&self.file).seek(SeekFrom::Start(0))?;
        let archive = zstd::Decoder::new((&self.file).take(self.trailer.archive_bytes))?;
        filter.restore(
            BufReader::with_capacity(BUFFER, archive),
            self.trailer.own_path.as_deref(),
            to,
        )
    }
}

impl Drop for Base {
    fn drop(&mut self) {
        // A child between its fork and its exec has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}
