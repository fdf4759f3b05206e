//! The times of a checkout's files.
//!
//! Build tools compare them with those of their outputs. So a file that is as the cache's run had
//! it keeps the time it had then, and any other is newer than all that the cache holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use ring::digest::{Context, SHA256};

/// Of a path, and of a file's mode and content or the names in a folder.
pub type Digest = [u8; 32];
/// Seconds since 1970, by digest.
pub type Times = HashMap<Digest, u64>;

/// Every path of a checkout but those in `.git`.
pub struct Sources {
    entries: BTreeMap<PathBuf, Kind>,
    dated: Vec<Dated>,
    /// The time of all that is new.
    pub fresh: u64,
    pub newest_file: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Folder,
    /// A repository's own folder, which is not looked into.
    Git,
    Link,
    File,
}

/// A file or folder that a script can name.
pub struct Dated {
    pub path: String,
    pub digest: Digest,
    pub time: u64,
}

impl Sources {
    /// Gives each file and folder its time from `known`, and all else the time `fresh`.
    pub fn date(checkout: &Path, known: &Times, fresh: u64) -> io::Result<Self> {
        let entries = list(checkout)?;
        // A link that leads elsewhere changes a file's content, and no file's time.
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
            let time = TimeSpec::new(time.try_into().map_err(io::Error::other)?, 0);
            utimensat(AT_FDCWD, &full_path, &time, &time, UtimensatFlags::NoFollowSymlink)?;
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

    pub fn dated(&self) -> &[Dated] {
        &self.dated
    }
}

fn list(checkout: &Path) -> io::Result<BTreeMap<PathBuf, Kind>> {
    let (mut entries, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in checkout.join(&folder).read_dir()? {
            let entry = entry?;
            let (path, file_type) = (folder.join(entry.file_name()), entry.file_type()?);
            let kind = if file_type.is_symlink() {
                Kind::Link
            } else if entry.file_name() == ".git" {
                Kind::Git
            } else if file_type.is_dir() {
                folders.push(path.clone());
                Kind::Folder
            } else {
                Kind::File
            };
            entries.insert(path, kind);
        }
    }
    Ok(entries)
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
        super::each_chunk(File::open(full_path)?, |bytes| digest.update(bytes))?;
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
        let times =
            || ["same", "edited", "folder"].map(|name| path(name).metadata().unwrap().mtime());
        let date = |known: &Times, fresh| -> Times {
            let sources = Sources::date(checkout.path(), known, fresh).unwrap();
            sources.dated().iter().map(|it| (it.digest, it.time)).collect()
        };
        fs::write(path("same"), "1").unwrap();
        fs::write(path("edited"), "1").unwrap();
        fs::create_dir(path("folder")).unwrap();
        let first = date(&Times::new(), 100);
        fs::write(path("edited"), "2").unwrap();
        let second = date(&first, 200);
        assert_eq!(times(), [100, 200, 100]);
        fs::write(path("edited"), "1").unwrap();
        fs::write(path("folder/new"), "").unwrap();
        let third = date(&second, 300);
        assert_eq!(times(), [100, 300, 300]);
        std::os::unix::fs::symlink("same", path("link")).unwrap();
        date(&third, 400);
        assert_eq!(times(), [400; 3]);
    }
}
