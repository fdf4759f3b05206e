//! Reading a stored archive.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use nodewell_transfer::parts::Reader;
use tar::{Archive, Builder};

use super::offloaded::Index;
use crate::archive;
use crate::bucket::Bucket;

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Artifact {
    pub path: String,
    pub size_bytes: u64,
    /// Where its content starts in the archive.
    #[serde(skip)]
    pub offset: u64,
    /// When it was last written, in seconds since 1970.
    #[serde(skip)]
    pub modified: u64,
}

/// The plain files of a stored archive. A run that left none has no archive.
pub fn list(stored: &Path) -> io::Result<Vec<Artifact>> {
    let file = match File::open(stored) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        file => file?,
    };
    if let Some(index) = Index::of(&file)? {
        let artifact =
            |(path, size_bytes, offset, modified)| Artifact { path, size_bytes, offset, modified };
        return Ok(index.entries()?.into_iter().map(artifact).collect());
    }
    let mut files = Vec::new();
    for entry in Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.to_string_lossy().into_owned();
            files.push(Artifact {
                path,
                size_bytes: entry.size(),
                offset: entry.raw_file_position(),
                modified: entry.header().mtime()?,
            });
        }
    }
    Ok(files)
}

/// The bytes of a stored archive, wherever they are. All its methods block.
pub struct Content(Source);

enum Source {
    Disk(File),
    Store(Box<Reader>),
}

impl Content {
    pub fn open(stored: &Path, bucket: Option<&Bucket>) -> io::Result<Self> {
        let file = File::open(stored)?;
        let Some(index) = Index::of(&file)? else { return Ok(Self(Source::Disk(file))) };
        let blob = index.blob()?;
        let absent = || format!("they are in {}, and there is no [store]", blob.home);
        let bucket = bucket.ok_or_else(|| io::Error::other(absent()))?;
        bucket.ensure_up()?;
        Ok(Self(Source::Store(bucket.reader(&blob).into())))
    }
}

impl Read for Content {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Source::Disk(file) => file.read(into),
            Source::Store(reader) => reader.read(into),
        }
    }
}

impl Seek for Content {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.0 {
            Source::Disk(file) => file.seek(to),
            Source::Store(reader) => reader.seek(to),
        }
    }
}

pub fn copy_into(out: &mut Builder<impl Write>, stored: Content, folder: &Path) -> io::Result<()> {
    for entry in Archive::new(stored).entries()? {
        let entry = entry?;
        let (mut header, path) = (entry.header().clone(), folder.join(entry.path()?));
        match entry.link_name()?.map(|target| target.into_owned()) {
            Some(target) => archive::append_link(out, header, &path, &target)?,
            None => out.append_data(&mut header, path, entry)?,
        }
    }
    Ok(())
}
