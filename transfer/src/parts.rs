//! A stream as parts, each of which is one zstd frame and one object.
//!
//! So parts are moved and unpacked in parallel, a reader can start anywhere, and an upload that
//! is abandoned shows in a listing, as those of S3's own multipart uploads do not.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// The unpacked size of each part but the last. It belongs to the stored format.
pub const PART_BYTES: usize = 8 << 20;
/// Zstd adds a little to what it cannot shrink.
pub const MAX_PACKED_BYTES: usize = PART_BYTES + (PART_BYTES >> 7);
pub const MAX_PARTS: usize = 16 << 10;
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The unpacked length of the whole stream.
    pub length: u64,
    pub parts: Vec<Part>,
}

/// The size and checksum of a part as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub size: usize,
    pub crc: u32,
}

impl Manifest {
    pub fn stored_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.size as u64).sum()
    }

    pub fn is_valid(&self) -> bool {
        self.parts.len() <= MAX_PARTS
            && self.length.div_ceil(PART_BYTES as u64) == self.parts.len() as u64
            && self.parts.iter().all(|part| part.size <= MAX_PACKED_BYTES)
    }
}

impl Part {
    fn of(packed: &[u8]) -> Self {
        Self { size: packed.len(), crc: crc32fast::hash(packed) }
    }
}

/// Appends the part of that index to the buffer, which is empty.
pub type Get = Arc<dyn Fn(usize, &mut Vec<u8>) -> Result<(), Failure> + Send + Sync>;
pub type Put = Arc<dyn Fn(usize, Vec<u8>) -> Result<(), Failure> + Send + Sync>;

/// A thread that moves one part.
type PartThread<T> = JoinHandle<Result<T, Failure>>;

/// Gives no byte of a part until all of that part has passed its checksum.
pub struct Reader {
    manifest: Manifest,
    get: Get,
    /// How many parts are under way at once.
    parallel_parts: usize,
    position: u64,
    current: Option<(usize, Buffers)>,
    ahead: VecDeque<(usize, PartThread<Buffers>)>,
    /// After a seek, the caller may want only one small file.
    has_jumped: bool,
}

/// The buffers are reused, since new memory costs as much as unpacking into it.
#[derive(Default)]
struct Buffers {
    packed: Vec<u8>,
    plain: Vec<u8>,
}

impl Reader {
    pub fn new(manifest: Manifest, parallel_parts: usize, get: Get) -> Self {
        let (current, ahead) = Default::default();
        Self { manifest, get, parallel_parts, position: 0, current, ahead, has_jumped: false }
    }

    fn load(&mut self, index: usize) -> Result<Buffers, Failure> {
        if !self.manifest.is_valid() {
            return Err(Failure::Damaged);
        }
        if self.ahead.front().is_some_and(|(first, _)| *first != index) {
            self.ahead.clear();
        }
        let parallel_parts =
            if std::mem::take(&mut self.has_jumped) { 1 } else { self.parallel_parts.max(1) };
        for next in
            index + self.ahead.len()..(index + parallel_parts).min(self.manifest.parts.len())
        {
            let buffers = self.current.take().unwrap_or_default().1;
            let (get, part) = (self.get.clone(), self.manifest.parts[next]);
            let length = (self.manifest.length - (next * PART_BYTES) as u64).min(PART_BYTES as u64);
            let work = move || fetch(&get, next, part, length as usize, buffers);
            self.ahead.push_back((next, thread::Builder::new().spawn(work)?));
        }
        join(self.ahead.pop_front().ok_or(Failure::Damaged)?.1)
    }
}

fn fetch(
    get: &Get,
    index: usize,
    part: Part,
    length: usize,
    Buffers { mut packed, mut plain }: Buffers,
) -> Result<Buffers, Failure> {
    let mut arrives_whole = || {
        packed.clear();
        packed.reserve_exact(part.size + 1);
        get(index, &mut packed).map(|()| Part::of(&packed) == part)
    };
    // A damaged part is fetched once more, since the damage may have happened in transit.
    if !arrives_whole()? && !arrives_whole()? {
        return Err(Failure::Damaged);
    }
    plain.clear();
    plain.reserve_exact(length);
    match zstd::bulk::Decompressor::new()?.decompress_to_buffer(&packed, &mut plain) {
        Ok(count) if count == length => Ok(Buffers { packed, plain }),
        _ => Err(Failure::Damaged),
    }
}

impl Read for Reader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.manifest.length {
            return Ok(0);
        }
        let index = (self.position / PART_BYTES as u64) as usize;
        let buffers = match self.current.take_if(|(held, _)| *held == index) {
            Some((_, buffers)) => buffers,
            None => self.load(index)?,
        };
        let plain = &self.current.insert((index, buffers)).1.plain;
        let count = (&plain[(self.position % PART_BYTES as u64) as usize..]).read(into)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.manifest.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        (self.position, self.has_jumped) = (position.ok_or(io::ErrorKind::InvalidInput)?, true);
        Ok(self.position)
    }
}

pub struct Writer {
    manifest: Manifest,
    put: Put,
    parallel_parts: usize,
    filling: Vec<u8>,
    /// The uploads in flight. Each returns its buffer for reuse.
    under_way: VecDeque<PartThread<(Part, Vec<u8>)>>,
    /// A part is missing, so no later one may follow.
    failure: Option<Failure>,
}

impl Writer {
    pub fn new(parallel_parts: usize, put: Put) -> Self {
        let (manifest, filling, under_way) = Default::default();
        Self { manifest, put, parallel_parts, filling, under_way, failure: None }
    }

    /// Returns once every part is stored.
    pub fn finish(mut self) -> Result<Manifest, Failure> {
        self.failure.take().map_or(Ok(()), Err)?;
        if !self.filling.is_empty() {
            self.send()?;
        }
        while self.take_oldest()?.is_some() {}
        Ok(self.manifest)
    }

    fn take_oldest(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let Some(oldest) = self.under_way.pop_front() else { return Ok(None) };
        let (part, mut buffer) = join(oldest)?;
        self.manifest.parts.push(part);
        buffer.clear();
        Ok(Some(buffer))
    }

    fn send(&mut self) -> Result<(), Failure> {
        let index = self.manifest.parts.len() + self.under_way.len();
        if index == MAX_PARTS {
            let limit = (MAX_PARTS * PART_BYTES) >> 30;
            return Err(Failure::Other(format!("it is larger than {limit} GiB")));
        }
        let spare =
            if self.under_way.len() >= self.parallel_parts { self.take_oldest()? } else { None };
        let plain = std::mem::replace(&mut self.filling, spare.unwrap_or_default());
        let put = self.put.clone();
        self.manifest.length += plain.len() as u64;
        self.under_way.push_back(thread::Builder::new().spawn(move || {
            let packed = zstd::bulk::compress(&plain, COMPRESSION_LEVEL)?;
            let part = Part::of(&packed);
            put(index, packed).map(|()| (part, plain))
        })?);
        Ok(())
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() && self.filling.len() == PART_BYTES {
            self.failure = self.send().err();
        }
        self.failure.clone().map_or(Ok(()), Err)?;
        let count = bytes.len().min(PART_BYTES - self.filling.len());
        self.filling.reserve_exact(PART_BYTES - self.filling.len());
        self.filling.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn join<T>(thread: PartThread<T>) -> Result<T, Failure> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Mutex;

    use super::*;

    type Parts = HashMap<usize, Vec<u8>>;
    type Objects = Arc<Mutex<Parts>>;

    /// Each kibibyte says where it is.
    fn stream(length: usize) -> Vec<u8> {
        let blocks = (0..length.div_ceil(1024) as u32).map(|at| at.to_le_bytes().repeat(256));
        blocks.collect::<Vec<_>>().concat()[..length].to_vec()
    }

    fn store(stream: &[u8]) -> (Manifest, Objects) {
        let objects = Objects::default();
        let into = objects.clone();
        let put = move |index, packed| {
            into.lock().unwrap().insert(index, packed);
            Ok(())
        };
        let mut writer = Writer::new(2, Arc::new(put));
        writer.write_all(stream).unwrap();
        (writer.finish().unwrap(), objects)
    }

    fn reader((manifest, objects): (Manifest, Objects)) -> Reader {
        let get = move |index, into: &mut Vec<u8>| {
            into.extend_from_slice(&objects.lock().unwrap()[&index]);
            Ok(())
        };
        Reader::new(manifest, 2, Arc::new(get))
    }

    #[test]
    fn a_stream_of_any_length_comes_back_from_any_place() {
        for length in [0, 1, PART_BYTES, 3 * PART_BYTES + 5] {
            let stream = stream(length);
            let mut reader = reader(store(&stream));
            for start in [length / 2, 0, length.saturating_sub(3)] {
                let mut read = Vec::new();
                reader.seek(SeekFrom::Start(start as u64)).unwrap();
                reader.read_to_end(&mut read).unwrap();
                assert!(read == stream[start..], "{length} from {start}");
            }
        }
    }

    #[test]
    fn no_byte_of_a_damaged_or_misplaced_part_is_given() {
        let stream = stream(2 * PART_BYTES);
        let damages: [fn(&mut Parts); 2] =
            [|all| all.get_mut(&1).unwrap()[40] ^= 1, |all| drop(all.insert(1, all[&0].clone()))];
        for damage in damages {
            let (stored, mut read) = (store(&stream), Vec::new());
            damage(&mut stored.1.lock().unwrap());
            let error = reader(stored).read_to_end(&mut read).unwrap_err();
            assert_eq!((Failure::of(&error), read.len()), (Failure::Damaged, PART_BYTES));
        }
    }

    #[test]
    fn a_stream_that_lost_a_part_is_never_finished() {
        let put = |index, _| if index == 0 { Err(Failure::Store("away".into())) } else { Ok(()) };
        let mut writer = Writer::new(1, Arc::new(put));
        assert!(writer.write_all(&vec![0; 3 * PART_BYTES]).is_err());
        assert_eq!(writer.finish(), Err(Failure::Store("away".into())));
    }
}
