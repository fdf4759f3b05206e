//! Keeps what is safe of the archives that a sandbox sent.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use nodewell_base::atomic_file::{self, Access};
use tar::{Archive, Builder, EntryType, Header};

use super::leaks::LeakFinder;
use crate::archive::{self, MAX_PATH_BYTES, ReadLimit};

const MAX_ENTRIES: usize = 100_000;
/// The limit for all paths together, which are held in memory.
const MAX_NAME_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub struct Kept {
    file_count: u64,
    total_bytes: u64,
    unsafe_count: u64,
    /// The paths that were left out for a secret, each with that secret's name.
    pub leaks: Vec<(PathBuf, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the artifacts are larger than the limit of {0}")]
    TooLarge(ByteSize),
    #[error("there are more than {MAX_ENTRIES} artifacts, or their paths take over {} MiB", MAX_NAME_BYTES >> 20)]
    TooMany,
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn store(
    received: &Path,
    stored: &Path,
    limit: ByteSize,
    finder: &LeakFinder,
) -> Result<Kept, StoreError> {
    std::fs::create_dir_all(stored.parent().unwrap_or(stored))?;
    let draft = atomic_file::draft(stored, Access::Owner)?;
    let mut out = Builder::new(BufWriter::new(draft.as_file()));
    let mut contents = File::open(received)?;
    let read_limit = ReadLimit::for_headers();
    let mut archive = Archive::new(read_limit.limit(File::open(received)?));
    archive.set_ignore_zeros(true);

    let mut seen: HashMap<PathBuf, Seen> = HashMap::new();
    let (mut kept, mut read_bytes, mut name_bytes) = (Kept::default(), 0_u64, 0);
    for entry in archive.entries_with_seek()? {
        let entry = entry?;
        read_limit.renew();
        let kind = match entry.header().entry_type() {
            EntryType::Directory => Some(Seen::Folder),
            EntryType::Symlink => Some(Seen::Link),
            EntryType::Regular => Some(Seen::File(entry.raw_file_position(), entry.size())),
            // A hard link becomes a copy.
            EntryType::Link => (entry.link_name()?.and_then(|target| relative(&target)))
                .and_then(|target| seen.get(&target).copied())
                .filter(|target| matches!(target, Seen::File(..))),
            _ => None,
        };
        let is_below_folders = |path: &PathBuf| {
            path.ancestors()
                .skip(1)
                .all(|above| matches!(seen.get(above), None | Some(Seen::Folder)))
        };
        let (Some(kind), Some(path)) = (kind, relative(&entry.path()?).filter(is_below_folders))
        else {
            kept.unsafe_count += 1;
            continue;
        };
        if seen.contains_key(&path) || path.as_os_str().is_empty() {
            continue;
        }
        let target = entry.link_name()?.filter(|_| matches!(kind, Seen::Link)).unwrap_or_default();
        let (offset, size) =
            if let Seen::File(offset, size) = kind { (offset, size) } else { (0, 0) };
        read_bytes = read_bytes.saturating_add(size);
        if read_bytes > limit.as_u64() {
            return Err(StoreError::TooLarge(limit));
        } else if offset + size > contents.metadata()?.len() {
            return Err(io::Error::other("the archive was cut short").into());
        }
        let names = [path.as_os_str().as_bytes(), b"\0", target.as_os_str().as_bytes()].concat();
        contents.seek(SeekFrom::Start(offset))?;
        if let Some(secret) = finder.find(names.as_slice().chain((&contents).take(size)))? {
            kept.leaks.push((path.clone(), secret.to_owned()));
        } else {
            let mut header = header(kind, entry.header().mode()? & 0o777, entry.header().mtime()?);
            contents.seek(SeekFrom::Start(offset))?;
            match kind {
                Seen::Link => archive::append_link(&mut out, header, &path, &target)?,
                _ => out.append_data(&mut header, &path, (&contents).take(size))?,
            }
            kept.file_count += u64::from(matches!(kind, Seen::File(..)));
            kept.total_bytes += size;
        }
        for new in path.ancestors() {
            if seen.insert(new.to_owned(), Seen::Folder).is_some() {
                break;
            }
            name_bytes += new.as_os_str().len();
        }
        seen.insert(path, kind);
        if seen.len() > MAX_ENTRIES || name_bytes > MAX_NAME_BYTES {
            return Err(StoreError::TooMany);
        }
    }
    out.into_inner()?.flush()?;
    atomic_file::commit(draft, stored)?;
    Ok(kept)
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "artifacts kept: {} ({})", self.file_count, ByteSize(self.total_bytes))?;
        match self.unsafe_count {
            0 => Ok(()),
            count => write!(f, "; left out as special files or unsafe paths: {count}"),
        }
    }
}

#[derive(Clone, Copy)]
enum Seen {
    Folder,
    Link,
    /// The file's offset and size in the received archive.
    File(u64, u64),
}

fn header(kind: Seen, mode: u32, mtime: u64) -> Header {
    let (entry_type, mode, size) = match kind {
        Seen::Folder => (EntryType::Directory, mode | 0o700, 0),
        Seen::Link => (EntryType::Symlink, mode, 0),
        Seen::File(_, size) => (EntryType::Regular, mode, size),
    };
    archive::header(entry_type, mode, size, mtime)
}

fn relative(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().len() >= MAX_PATH_BYTES {
        return None;
    }
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::artifacts::read::list;
    use crate::hostile;

    /// Each entry is a path, a type, and its content or target.
    fn stored(
        entries: &[(&str, EntryType, &str)],
        limit: u64,
    ) -> Result<Vec<(String, u64)>, StoreError> {
        let folder = tempfile::tempdir().unwrap();
        let (received, stored) = (folder.path().join("in"), folder.path().join("out"));
        let mut archive = Builder::new(File::create(&received).unwrap());
        for &(path, entry_type, text) in entries {
            let content = if entry_type.is_file() { text } else { "" };
            let mut header = header(Seen::File(0, content.len() as u64), 0o644, 0);
            header.set_entry_type(entry_type);
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            if !entry_type.is_file() {
                header.set_link_name_literal(text).unwrap();
            }
            header.set_cksum();
            archive.append(&header, content.as_bytes()).unwrap();
        }
        archive.finish().unwrap();
        let secrets = [("DB", "postgres://app:a-long-password@db/app"), ("PIN", "1234")];
        store(&received, &stored, ByteSize(limit), &LeakFinder::new(secrets.into_iter())?)?;
        Ok(list(&stored)?.into_iter().map(|file| (file.path, file.size_bytes)).collect())
    }

    #[test]
    fn nothing_that_leads_outside_is_kept() {
        let kept = stored(
            &[
                ("./a/fine", EntryType::Regular, "abc"),
                ("../up", EntryType::Regular, "x"),
                ("/absolute", EntryType::Regular, "x"),
                ("link", EntryType::Symlink, "/etc"),
                ("link/through", EntryType::Regular, "x"),
                ("link", EntryType::Regular, "x"),
                ("hard", EntryType::Link, "/etc/passwd"),
                ("twin", EntryType::Link, "./a/fine"),
            ],
            100,
        );
        assert_eq!(kept.unwrap(), [("a/fine".to_owned(), 3), ("twin".to_owned(), 3)]);
    }

    proptest! {
        #![proptest_config(hostile::config())]

        #[test]
        fn whatever_is_sent_no_kept_path_leads_outside_or_through_a_link(sent in hostile::archive()) {
            let folder = tempfile::tempdir()?;
            let (received, stored) = (folder.path().join("in"), folder.path().join("out"));
            std::fs::write(&received, sent)?;
            if store(&received, &stored, ByteSize::mib(1), &LeakFinder::new([].into_iter())?).is_ok() {
                let mut links = Vec::<PathBuf>::new();
                for entry in Archive::new(File::open(stored)?).entries()? {
                    let entry = entry?;
                    let path = entry.path()?.into_owned();
                    prop_assert!(path.components().all(|part| matches!(part, Component::Normal(_))));
                    prop_assert!(!links.iter().any(|link| path.starts_with(link)));
                    links.extend(entry.header().entry_type().is_symlink().then_some(path));
                }
            }
        }
    }

    #[test]
    fn hard_links_count_towards_the_limit() {
        let entries = [("a", EntryType::Regular, "abc"), ("b", EntryType::Link, "a")];
        assert!(matches!(stored(&entries, 5), Err(StoreError::TooLarge(_))));
    }

    #[test]
    fn a_key_in_a_file_a_name_or_a_second_name_is_not_kept() {
        let entries = [
            ("env", EntryType::Regular, "PASSWORD=a-long-password"),
            ("twin", EntryType::Link, "env"),
            ("a-long-password.txt", EntryType::Regular, ""),
            ("fine", EntryType::Regular, "1234 postgres://app"),
        ];
        assert_eq!(stored(&entries, 100).unwrap(), [("fine".to_owned(), 19)]);
    }
}
