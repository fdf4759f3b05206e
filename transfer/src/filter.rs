//! What of a tar stream may pass between a sandbox and a cache.
//!
//! Only folders, files and links pass, only below the cached paths, and never in the place of a
//! file of the commit. No state is kept but the folders above an entry.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType, Header};

use crate::archive::{self, MAX_PATH_BYTES, ReadLimit};
use crate::relocation::Relocation;
use crate::sources::Sources;

#[derive(Clone, Serialize, Deserialize)]
pub struct Filter {
    /// The cached paths, from the top of the sandbox.
    pub roots: Vec<PathBuf>,
    pub workspace_name: String,
    /// The sandbox's path, if it is on the aggregator's host.
    pub host_path: Option<String>,
    pub sources: Sources,
}

#[derive(Serialize, Deserialize)]
pub struct Packed {
    pub entry_count: u64,
    pub content_bytes: u64,
    /// The sandbox's time, in seconds since 1970.
    pub clock: u64,
    pub holds_own_path: bool,
}

pub struct Item {
    pub path: PathBuf,
    pub header: Header,
    owner: u64,
    pub target: Option<PathBuf>,
}

impl Filter {
    /// The first entry is a file that was just made, which tells the sandbox's user and time.
    pub fn keep(&self, from: impl Read, to: impl Write) -> io::Result<Packed> {
        let (mut out, mut stamp) = (Builder::new(to), None);
        let (mut entry_count, mut content_bytes) = (0, 0);
        // Replacing the path by itself finds out whether it is there.
        let search = self.host_path.as_ref().and_then(|path| Relocation::new(path, path));
        each_item(from, search.as_ref(), |item, content| {
            let (user, _) = *stamp.get_or_insert((item.owner, item.header.mtime()?));
            // What another user owns came with the image, and could not be put back.
            if self.admits(&item) && (user == 0 || user == item.owner) {
                entry_count += 1;
                content_bytes += item.header.size()?;
                item.append_to(&mut out, content)?;
            }
            Ok(())
        })?;
        out.finish()?;
        let (_, clock) = stamp.ok_or_else(|| io::Error::other("tar sent an empty archive"))?;
        Ok(Packed {
            entry_count,
            content_bytes,
            clock,
            holds_own_path: search.is_some_and(|it| it.has_found()),
        })
    }

    /// Each folder comes twice: writable before its content, and with its own mode and time after.
    /// Busybox's tar would otherwise lock itself out of a read-only one.
    pub fn restore(
        &self,
        from: impl Read,
        old_path: Option<&str>,
        to: impl Write,
    ) -> io::Result<()> {
        let paths = old_path.zip(self.host_path.as_deref());
        let relocation = paths.and_then(|(old, new)| Relocation::new(old, new));
        let (mut out, mut open_folders) = (Builder::new(to), Vec::<Item>::new());
        each_item(from, relocation.as_ref(), |item, content| {
            if !self.admits(&item) {
                return Ok(());
            }
            while let Some(done) = open_folders.pop_if(|it| !is_below(&item.path, &it.path)) {
                done.append_to(&mut out, &mut io::empty())?;
            }
            if !item.header.entry_type().is_dir() {
                return item.append_to(&mut out, content);
            }
            let mut writable = item.header.clone();
            writable.set_mode(item.header.mode()? | 0o700);
            out.append_data(&mut writable, &item.path, io::empty())?;
            open_folders.push(item);
            Ok(())
        })?;
        for folder in open_folders.into_iter().rev() {
            folder.append_to(&mut out, &mut io::empty())?;
        }
        out.into_inner()?.flush()
    }

    pub(crate) fn admits(&self, item: &Item) -> bool {
        match (item.header.entry_type(), &item.target) {
            (EntryType::Directory, _) => self.admits_path(&item.path, true),
            (EntryType::Regular, _) | (EntryType::Symlink, Some(_)) => {
                self.admits_path(&item.path, false)
            }
            (EntryType::Link, Some(target)) => {
                self.admits_path(&item.path, false) && self.admits_path(target, false)
            }
            _ => false,
        }
    }

    fn admits_path(&self, path: &Path, is_folder: bool) -> bool {
        let in_workspace = path.strip_prefix(&self.workspace_name);
        path.as_os_str().len() < MAX_PATH_BYTES
            && path.components().all(|part| matches!(part, Component::Normal(_)))
            && self.roots.iter().any(|root| path.starts_with(root))
            && !in_workspace.is_ok_and(|path| self.sources.is_in_the_way(path, is_folder))
    }
}

fn is_below(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}

impl Item {
    fn append_to(
        mut self,
        out: &mut Builder<impl Write>,
        content: &mut dyn Read,
    ) -> io::Result<()> {
        match self.target {
            None => {
                let size = self.header.size()?;
                out.append_data(&mut self.header, self.path, content.take(size))
            }
            Some(target) => archive::append_link(out, self.header, &self.path, &target),
        }
    }
}

/// Each item has a new header, which holds nothing but its type, size, mode and time.
pub fn each_item(
    from: impl Read,
    relocation: Option<&Relocation<'_>>,
    mut take: impl FnMut(Item, &mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    let read_limit = ReadLimit::for_headers();
    let mut archive = Archive::new(read_limit.limit(from));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (old, kind) = (entry.header(), entry.header().entry_type());
        let size = if kind.is_file() { entry.size() } else { 0 };
        let header = archive::header(kind, old.mode()? & 0o7777, size, old.mtime()?);
        let target = entry.link_name_bytes().filter(|_| kind.is_symlink() || kind.is_hard_link());
        let target = target.map(|target| {
            let mut target = target.into_owned();
            relocation.inspect(|it| it.apply(&mut target));
            OsString::from_vec(target).into()
        });
        let item = Item { path: entry.path()?.into_owned(), header, owner: old.uid()?, target };
        read_limit.lift();
        match relocation {
            Some(relocation) => take(item, &mut relocation.reader(&mut entry))?,
            None => take(item, &mut entry)?,
        }
        io::copy(&mut entry, &mut io::sink())?;
        read_limit.renew();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::hostile;

    /// For a commit with the file `out/tracked` and the link `out/link`.
    fn filter() -> Filter {
        let checkout = tempfile::tempdir().unwrap();
        let out = checkout.path().join("out");
        std::fs::create_dir(&out).unwrap();
        std::fs::write(out.join("tracked"), "").unwrap();
        std::os::unix::fs::symlink("elsewhere", out.join("link")).unwrap();
        let sources = Sources::date(checkout.path(), &Default::default(), 1).unwrap();
        Filter { roots: vec!["w/out".into()], workspace_name: "w".into(), host_path: None, sources }
    }

    /// Each entry is a path, a type, its owner and its target.
    fn archive(entries: &[(&str, EntryType, u64, &str)]) -> Vec<u8> {
        let mut archive = Builder::new(Vec::new());
        for &(path, entry_type, owner, target) in entries {
            let mut header = Header::new_gnu();
            header.set_entry_type(entry_type);
            header.set_uid(owner);
            header.set_mode(0o555);
            header.set_size(0);
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_cksum();
            archive.append(&header, io::empty()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn listing(archive: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        let list = |Item { path, header, target, .. }, _: &mut dyn Read| {
            let target = target.unwrap_or_default();
            lines.push(format!("{} {:o} {}", path.display(), header.mode()?, target.display()));
            Ok(())
        };
        each_item(archive, None, list).unwrap();
        lines
    }

    #[test]
    fn only_the_users_own_files_below_the_cached_paths_and_beside_the_commits_pass() {
        let sent = archive(&[
            ("stamp", EntryType::Regular, 7, ""),
            ("w/out", EntryType::Directory, 7, ""),
            ("w/out/made", EntryType::Regular, 7, ""),
            ("w/out/of-the-image", EntryType::Regular, 0, ""),
            ("w/out/../up", EntryType::Regular, 7, ""),
            ("/w/out/absolute", EntryType::Regular, 7, ""),
            ("w/outside", EntryType::Regular, 7, ""),
            ("w/out/tracked", EntryType::Regular, 7, ""),
            ("w/out/link/through", EntryType::Regular, 7, ""),
            ("w/out/pipe", EntryType::Fifo, 7, ""),
            ("w/out/hard", EntryType::Link, 7, "w/out/tracked"),
            ("w/out/twin", EntryType::Link, 7, "w/out/made"),
            ("w/out/soft", EntryType::Symlink, 7, "/a/./b"),
        ]);
        let (filter, mut kept, mut restored) = (filter(), Vec::new(), Vec::new());
        assert_eq!(filter.keep(&sent[..], &mut kept).unwrap().entry_count, 4);
        filter.restore(&kept[..], None, &mut restored).unwrap();
        let expected = [
            "w/out 755 ",
            "w/out/made 555 ",
            "w/out/twin 555 w/out/made",
            "w/out/soft 555 /a/./b",
            "w/out 555 ",
        ];
        assert_eq!(listing(&restored), expected);
    }

    proptest! {
        #![proptest_config(hostile::config())]

        #[test]
        fn whatever_is_sent_only_cached_paths_beside_the_commits_come_back(sent in hostile::archive()) {
            let (filter, mut kept, mut restored) = (filter(), Vec::new(), Vec::new());
            if filter.keep(&sent[..], &mut kept).is_ok() {
                filter.restore(&kept[..], None, &mut restored).unwrap();
                for entry in Archive::new(&restored[..]).entries()? {
                    let path = entry?.path()?.into_owned();
                    prop_assert!(path.starts_with("w/out") && path.iter().all(|part| part != ".."));
                    prop_assert!(!path.starts_with("w/out/link") && !path.starts_with("w/out/tracked"));
                }
            }
        }
    }

    #[test]
    fn a_name_without_end_is_refused_and_not_held_in_memory() {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::GNULongName);
        header.set_size(1 << 32);
        header.set_cksum();
        let sent = header.as_bytes().chain(io::repeat(b'a'));
        let error = filter().keep(sent, io::sink()).err().unwrap();
        assert_eq!(error.to_string(), "a file's name is too long");
    }
}
