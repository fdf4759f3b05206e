//! One cache on disk.
//!
//! In order: the tar stream compressed with zstd, the time of each source file, a trailer in JSON,
//! the trailer's length, and a CRC-32 of all before it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::sources::{Digest, Times};
use super::{Description, Filter, Limits, Store};

const VERSION: u32 = 1;
const COMPRESSION_LEVEL: i32 = 1;
const BUFFER: usize = 256 << 10;
const LONGEST_TRAILER: u32 = 1 << 20;
const TIME_RECORD: usize = size_of::<Digest>() + size_of::<u64>();
/// A draft looks at the disk's free room each time it has grown by this much.
const BETWEEN_LOOKS: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub struct Trailer {
    version: u32,
    pub description: Description,
    /// The cached paths, from the top of the sandbox.
    pub roots: Vec<PathBuf>,
    /// Nothing in the cache was built later, by the clock of any run that it descends from.
    pub clock: u64,
    archive_bytes: u64,
    source_count: usize,
}

impl Trailer {
    pub fn read(file: &File) -> io::Result<Self> {
        let length_at = file.metadata()?.len().checked_sub(8).ok_or_else(damaged)?;
        let length = read_u32(file, length_at)?;
        let start = length_at.checked_sub(length.into()).filter(|_| length <= LONGEST_TRAILER);
        let (start, mut text) = (start.ok_or_else(damaged)?, vec![0; length as usize]);
        file.read_exact_at(&mut text, start)?;
        let trailer = serde_json::from_slice::<Self>(&text).ok();
        trailer.filter(|trailer| trailer.version == VERSION).ok_or_else(damaged)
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
}

impl Base {
    /// Reads all of it first, since an image may have no `rm` to take half a cache out again.
    pub(super) fn check(file: File) -> io::Result<Self> {
        let (trailer, length) = (Trailer::read(&file)?, file.metadata()?.len());
        let mut checksum = crc32fast::Hasher::new();
        super::each_chunk((&file).take(length - 4), |bytes| checksum.update(bytes))?;
        if checksum.finalize() != read_u32(&file, length - 4)? {
            return Err(damaged());
        }
        Ok(Self { file, trailer, size: ByteSize(length) })
    }

    pub fn source_times(&self) -> io::Result<Times> {
        let mut bytes = vec![0; self.trailer.source_count * TIME_RECORD];
        self.file.read_exact_at(&mut bytes, self.trailer.archive_bytes)?;
        let record = |record: &[u8; TIME_RECORD]| {
            Some((*record.first_chunk()?, u64::from_le_bytes(*record.last_chunk()?)))
        };
        Ok(bytes.as_chunks().0.iter().filter_map(record).collect())
    }

    pub fn unpack(&self, filter: &Filter, to: impl Write) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(0))?;
        let archive = zstd::Decoder::new((&self.file).take(self.trailer.archive_bytes))?;
        filter.restore(BufReader::with_capacity(BUFFER, archive), to)
    }
}

impl Drop for Base {
    fn drop(&mut self) {
        // A child between its fork and its exec has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

/// A cache that is being written. It is removed unless it is promoted.
pub struct Draft {
    file: NamedTempFile,
    store: Store,
    limits: Limits,
    written: u64,
    checksum: crc32fast::Hasher,
}

impl Draft {
    pub(super) fn new(file: NamedTempFile, store: Store, limits: Limits) -> Self {
        Self { file, store, limits, written: 0, checksum: crc32fast::Hasher::new() }
    }

    /// Takes what a sandbox's tar gives. `None` if none of the cached paths is there.
    pub fn fill(
        &mut self,
        from: impl Read,
        filter: &Filter,
        times: &Times,
        mut description: Description,
    ) -> io::Result<Option<Description>> {
        let mut from = BufReader::with_capacity(BUFFER, from);
        let mut archive = zstd::Encoder::new(&mut *self, COMPRESSION_LEVEL)?;
        let mut buffered = BufWriter::with_capacity(BUFFER, &mut archive);
        let packed = filter.keep(&mut from, &mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?;
        archive.finish()?;
        // Tar pads its output.
        io::copy(&mut from, &mut io::sink())?;

        description.unpacked_bytes = packed.content_bytes;
        let trailer = Trailer {
            version: VERSION,
            description,
            roots: filter.roots.clone(),
            clock: packed.clock.max(filter.sources.fresh.saturating_sub(1)),
            archive_bytes: self.written,
            source_count: times.len(),
        };
        let records =
            times.iter().flat_map(|(digest, time)| [&digest[..], &time.to_le_bytes()].concat());
        self.write_all(&records.collect::<Vec<_>>())?;
        let text = serde_json::to_vec(&trailer)?;
        self.write_all(&text)?;
        self.write_all(&u32::try_from(text.len()).map_err(io::Error::other)?.to_le_bytes())?;
        self.write_all(&self.checksum.clone().finalize().to_le_bytes())?;
        Ok((packed.entry_count > 0).then_some(trailer.description))
    }

    pub fn size(&self) -> ByteSize {
        ByteSize(self.written)
    }

    /// Not synced: a cache that a power cut has torn fails its checksum.
    pub(super) fn rename(self, path: &Path) -> io::Result<()> {
        self.file.persist(path)?.unlock()
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let grown = self.written + bytes.len() as u64;
        let Limits { archive, total, floor } = self.limits;
        for (limit, flag) in [(archive, "--cache-archive-max"), (total, "--cache-max")] {
            if grown > limit.as_u64() {
                return Err(io::Error::other(format!("it is larger than {flag}, {limit}")));
            }
        }
        if grown / BETWEEN_LOOKS != self.written / BETWEEN_LOOKS {
            self.store.keep_floor(floor)?;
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
