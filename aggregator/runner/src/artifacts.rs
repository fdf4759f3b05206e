//! A run's artifacts, kept as one plain tar file.
//!
//! It is never unpacked on the aggregator, so a link in it is never followed there. It holds only
//! folders, files and symbolic links, each under a relative path that leads through no link.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use tar::{Archive, Builder, EntryType, Header};

const MOST_ENTRIES: usize = 100_000;

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Artifact {
    pub path: String,
    pub size_bytes: u64,
    /// Where its content starts in the archive.
    #[serde(skip)]
    pub offset: u64,
}

/// The plain files of a stored archive. A run that left none has no archive.
pub fn list(stored: &Path) -> io::Result<Vec<Artifact>> {
    let Some(file) = open(stored)? else { return Ok(Vec::new()) };
    let mut files = Vec::new();
    for entry in Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.to_string_lossy().into_owned();
            files.push(Artifact {
                path,
                size_bytes: entry.size(),
                offset: entry.raw_file_position(),
            });
        }
    }
    Ok(files)
}

fn open(stored: &Path) -> io::Result<Option<File>> {
    match File::open(stored) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}

/// Keeps what is safe of the archives that a sandbox sent, and returns a line for the log.
pub(crate) fn store(received: &Path, stored: &Path, limit: ByteSize) -> io::Result<String> {
    let folder = stored.parent().unwrap_or(stored);
    std::fs::create_dir_all(folder)?;
    let partial = tempfile::NamedTempFile::new_in(folder)?;
    let mut out = Builder::new(BufWriter::new(partial.as_file()));
    let mut contents = File::open(received)?;
    let mut archive = Archive::new(File::open(received)?);
    archive.set_ignore_zeros(true);

    let mut seen: HashMap<PathBuf, Seen> = HashMap::new();
    let (mut file_count, mut total_bytes, mut left_out) = (0, 0, 0);
    for entry in archive.entries_with_seek()? {
        let entry = entry?;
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
            left_out += 1;
            continue;
        };
        if seen.contains_key(&path) || path.as_os_str().is_empty() {
            continue;
        }
        let mut header = header(kind, entry.header().mode()? & 0o777, entry.header().mtime()?);
        match kind {
            Seen::Folder => out.append_data(&mut header, &path, io::empty())?,
            Seen::Link => {
                out.append_link(&mut header, &path, entry.link_name()?.unwrap_or_default())?
            }
            Seen::File(offset, size) => {
                (file_count, total_bytes) = (file_count + 1, size.saturating_add(total_bytes));
                if total_bytes > limit.as_u64() {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
                if offset + size > contents.metadata()?.len() {
                    return Err(io::Error::other("the archive was cut short"));
                }
                contents.seek(SeekFrom::Start(offset))?;
                out.append_data(&mut header, &path, (&contents).take(size))?;
            }
        }
        for above in path.ancestors().skip(1) {
            seen.entry(above.to_owned()).or_insert(Seen::Folder);
        }
        seen.insert(path, kind);
        if seen.len() > MOST_ENTRIES {
            return Err(io::Error::other(format!("there are more than {MOST_ENTRIES}")));
        }
    }
    out.into_inner()?.flush()?;
    partial.as_file().sync_all()?;
    partial.persist(stored)?;
    let kept = format!("artifacts kept: {file_count} ({})", ByteSize(total_bytes));
    Ok(match left_out {
        0 => kept,
        _ => format!("{kept}; left out as special files or unsafe paths: {left_out}"),
    })
}

#[derive(Clone, Copy)]
enum Seen {
    Folder,
    Link,
    /// Its offset and size in what was received.
    File(u64, u64),
}

fn header(kind: Seen, mode: u32, mtime: u64) -> Header {
    let (entry_type, mode, size) = match kind {
        Seen::Folder => (EntryType::Directory, mode | 0o700, 0),
        Seen::Link => (EntryType::Symlink, mode, 0),
        Seen::File(_, size) => (EntryType::Regular, mode, size),
    };
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(mtime);
    header.set_uid(0);
    header.set_gid(0);
    header
}

fn relative(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

/// A folder that any user may write to.
pub(crate) fn append_folder(out: &mut Builder<impl Write>, path: &Path) -> io::Result<()> {
    out.append_data(&mut header(Seen::Folder, 0o777, 1), path, io::empty())
}

pub(crate) fn copy_into(
    out: &mut Builder<impl Write>,
    stored: &Path,
    folder: &Path,
) -> io::Result<()> {
    let Some(file) = open(stored)? else { return Ok(()) };
    for entry in Archive::new(file).entries()? {
        let entry = entry?;
        let (mut header, path) = (entry.header().clone(), folder.join(entry.path()?));
        match entry.link_name()?.map(|target| target.into_owned()) {
            Some(target) => out.append_link(&mut header, path, target)?,
            None => out.append_data(&mut header, path, entry)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a path, a type, and its content or target.
    fn stored(entries: &[(&str, EntryType, &str)], limit: u64) -> io::Result<Vec<(String, u64)>> {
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
        store(&received, &stored, ByteSize(limit))?;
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

    #[test]
    fn hard_links_count_towards_the_limit() {
        let entries = [("a", EntryType::Regular, "abc"), ("b", EntryType::Link, "a")];
        assert_eq!(stored(&entries, 5).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
