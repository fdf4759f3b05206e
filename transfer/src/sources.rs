//! The times of a checkout's files.
//!
//! Build tools compare them with those of their outputs. So a file that is as the cache's run had
//! it keeps the time it had then, and any other is newer than all that the cache holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use walkdir::WalkDir;

use crate::raw::Raw;

/// The hash of a path, and of a file's mode and content or the names in a folder.
pub type Digest = [u8; 32];
/// Seconds since 1970, by digest.
pub type Times = HashMap<Digest, u64>;

/// Every path of a checkout but those in `.git`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sources {
    #[serde(serialize_with = "write_entries", deserialize_with = "read_entries")]
    entries: BTreeMap<PathBuf, Kind>,
    /// Sorted by path.
    dated: Vec<Dated>,
    /// The mtime of every new or changed path.
    pub fresh: u64,
    pub newest_file: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    Folder,
    /// A repository's own folder, which is not looked into.
    Git,
    Link,
    File,
}

/// A file or folder that a script can name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dated {
    pub path: String,
    /// Not sent to the helper, which does not need it.
    #[serde(skip)]
    pub digest: Digest,
    pub time: u64,
}

impl Sources {
    /// Each file and folder has its time from `known`, and all else the time `fresh`.
    pub fn date(checkout: &Path, known: &Times, fresh: u64) -> io::Result<Self> {
        let entries = list(checkout)?;
        // Every digest includes all links, since retargeting one changes what a path holds without
        // changing any mtime.
        let mut links = Context::new(&SHA256);
        for (path, _) in entries.iter().filter(|(_, kind)| **kind == Kind::Link) {
            add_path(&mut links, path);
            add_path(&mut links, &fs::read_link(checkout.join(path))?);
        }
        let (mut dated, mut newest_file) = (Vec::new(), 0);
        for (path, &kind) in &entries {
            let (full_path, mut time) = (checkout.join(path), fresh);
            if let (Kind::File | Kind::Folder, Some(name)) = (kind, path.to_str()) {
                let digest = digest_of(links.clone(), path, &full_path)?;
                time = known.get(&digest).copied().unwrap_or(fresh);
                dated.push(Dated { path: name.to_owned(), digest, time });
            }
            if kind == Kind::File {
                newest_file = newest_file.max(time);
            }
        }
        Ok(Self { entries, dated, fresh, newest_file })
    }

    /// Whether unpacking at this path would replace a part of the checkout, or follow its link.
    pub fn is_in_the_way(&self, path: &Path, is_folder: bool) -> bool {
        let blocks = |above: &Path| match self.entries.get(above) {
            Some(Kind::Folder) => above == path && !is_folder,
            Some(Kind::Git | Kind::Link | Kind::File) => true,
            None => false,
        };
        path.ancestors().any(blocks)
    }

    /// The time that a path has in the sandbox. `None` inside `.git`.
    pub fn time_of(&self, path: &Path) -> Option<u64> {
        self.entries.get(path)?;
        let found = self.dated.binary_search_by(|it| Path::new(&it.path).cmp(path));
        Some(found.map_or(self.fresh, |index| self.dated[index].time))
    }

    pub fn dated(&self) -> &[Dated] {
        &self.dated
    }
}

fn write_entries<S: Serializer>(all: &BTreeMap<PathBuf, Kind>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().map(|(path, kind)| (Raw(path.as_os_str().as_bytes().into()), kind)))
}

fn read_entries<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<PathBuf, Kind>, D::Error> {
    let all = Vec::<(Raw, Kind)>::deserialize(from)?.into_iter();
    Ok(all.map(|(path, kind)| (OsStr::from_bytes(&path.0).into(), kind)).collect())
}

fn list(checkout: &Path) -> io::Result<BTreeMap<PathBuf, Kind>> {
    let (mut entries, mut walk) =
        (BTreeMap::new(), WalkDir::new(checkout).min_depth(1).into_iter());
    while let Some(entry) = walk.next().transpose()? {
        let kind = match entry.file_type() {
            it if it.is_symlink() => Kind::Link,
            it if it.is_dir() && entry.file_name() == ".git" => Kind::Git,
            it if it.is_dir() => Kind::Folder,
            _ => Kind::File,
        };
        if kind == Kind::Git {
            walk.skip_current_dir();
        }
        entries.insert(entry.path().strip_prefix(checkout).map_err(io::Error::other)?.into(), kind);
    }
    Ok(entries)
}

pub fn each_chunk(from: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(64 << 10, from);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        take(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(())
}

fn add_path(digest: &mut Context, path: &Path) {
    digest.update(path.as_os_str().as_bytes());
    digest.update(b"\0");
}

fn digest_of(mut digest: Context, path: &Path, full_path: &Path) -> io::Result<Digest> {
    let facts = full_path.symlink_metadata()?;
    add_path(&mut digest, path);
    digest.update(&[facts.is_dir().into(), (facts.mode() & 0o100 != 0).into()]);
    if facts.is_dir() {
        let names = full_path.read_dir()?.map(|entry| Ok(entry?.file_name()));
        for name in names.collect::<io::Result<BTreeSet<_>>>()? {
            add_path(&mut digest, name.as_ref());
        }
    } else {
        each_chunk(File::open(full_path)?, |bytes| digest.update(bytes))?;
    }
    digest.finish().as_ref().try_into().map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_file_keeps_its_time_and_none_does_when_a_link_changes() {
        let checkout = tempfile::tempdir().unwrap();
        let path = |name: &str| checkout.path().join(name);
        let date = |known: &Times, fresh, expected: [u64; 3]| -> Times {
            let sources = Sources::date(checkout.path(), known, fresh).unwrap();
            let times =
                ["same", "edited", "folder"].map(|it| sources.time_of(it.as_ref()).unwrap());
            assert_eq!(times, expected);
            sources.dated().iter().map(|it| (it.digest, it.time)).collect()
        };
        fs::write(path("same"), "1").unwrap();
        fs::write(path("edited"), "1").unwrap();
        fs::create_dir(path("folder")).unwrap();
        let first = date(&Times::new(), 100, [100; 3]);
        fs::write(path("edited"), "2").unwrap();
        let second = date(&first, 200, [100, 200, 100]);
        fs::write(path("edited"), "1").unwrap();
        fs::write(path("folder/new"), "").unwrap();
        let third = date(&second, 300, [100, 300, 300]);
        std::os::unix::fs::symlink("same", path("link")).unwrap();
        date(&third, 400, [400; 3]);
    }
}
