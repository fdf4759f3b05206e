//! An archive that is in the store. In its place on the disk is an index: a magic string, a line of
//! JSON that names the blob, and one that lists the files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::bucket::{Blob, Bucket, Kind, Pinned};

/// No tar file starts with these bytes, since no entry has an empty name.
const MARK: &[u8] = b"\0nodewell artifacts 1\n";

/// A file's path, size, offset and time.
pub type Entry = (String, u64, u64, u64);

pub struct Index(BufReader<File>);

impl Index {
    /// `None` for a plain archive.
    pub fn of(file: &File) -> io::Result<Option<Self>> {
        let mut start = [0; MARK.len()];
        if file.read_at(&mut start, 0)? < MARK.len() || start != MARK {
            return Ok(None);
        }
        let mut lines = BufReader::new(file.try_clone()?);
        lines.read_exact(&mut start)?;
        Ok(Some(Self(lines)))
    }

    pub fn blob(mut self) -> io::Result<Blob> {
        self.line()
    }

    pub fn entries(mut self) -> io::Result<Vec<Entry>> {
        self.0.skip_until(b'\n')?;
        self.line()
    }

    fn line<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line)?;
        let damaged = |_| io::Error::new(io::ErrorKind::InvalidData, "their index is damaged");
        serde_json::from_slice(&line).map_err(damaged)
    }
}

/// Uploads a plain archive, and returns the index that is to replace it. This call blocks.
pub fn offload(
    archive: &Path,
    entries: &[Entry],
    bucket: &Bucket,
) -> io::Result<(Pinned, Vec<u8>)> {
    let mut file = BufReader::with_capacity(256 << 10, File::open(archive)?);
    let (pinned, _) = bucket.write(Kind::Artifacts, |_| Ok(()), |to| io::copy(&mut file, to))?;
    let (blob, entries) = (serde_json::to_vec(&pinned.blob)?, serde_json::to_vec(entries)?);
    Ok((pinned, [MARK, &blob, b"\n", &entries, b"\n"].concat()))
}

/// `None` if the archive is on the disk.
pub fn blob_of(archive: &Path) -> io::Result<Option<Blob>> {
    Index::of(&File::open(archive)?)?.map(Index::blob).transpose()
}

pub fn size_in_store(archive: &Path) -> u64 {
    blob_of(archive).ok().flatten().map_or(0, |blob| blob.manifest.stored_bytes())
}

/// Whether the archive exists, on the disk or in this store.
pub fn is_available(archive: &Path, bucket: Option<&Bucket>) -> bool {
    match blob_of(archive) {
        Ok(blob) => blob.is_none_or(|blob| bucket.is_some_and(|bucket| bucket.holds(&blob))),
        Err(error) => !is_lost(&error),
    }
}

/// The blobs that the folder's archives name. Fails if a file cannot be read, since the caller
/// removes every other blob.
pub fn blob_ids(folder: &Path) -> io::Result<Vec<String>> {
    let mut ids = Vec::new();
    let entries = match folder.read_dir() {
        Err(error) if is_lost(&error) => return Ok(ids),
        entries => entries?,
    };
    for entry in entries {
        match blob_of(&entry?.path()) {
            Err(error) if is_lost(&error) || error.kind() == io::ErrorKind::IsADirectory => {}
            blob => ids.extend(blob?.map(|blob| blob.id)),
        }
    }
    Ok(ids)
}

fn is_lost(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidData)
}
