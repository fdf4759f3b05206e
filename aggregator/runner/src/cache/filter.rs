//! What of a tar stream may pass between a sandbox and a cache.
//!
//! Only folders, files and links pass, only below the cached paths, and never in the place of a
//! file of the commit. No state is kept but the folders above an entry.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use tar::{Archive, Builder, EntryType, Header};

use super::Sources;

/// Of all headers of one entry. The tar reader holds a long name in memory.
const LONGEST_HEADERS: u64 = 256 << 10;
const LONGEST_PATH: usize = 4096;

pub struct Filter {
    /// The cached paths, from the top of the sandbox.
    pub roots: Vec<PathBuf>,
    pub workspace_name: &'static str,
    pub sources: Sources,
}

pub struct Packed {
    pub entry_count: u64,
    pub content_bytes: u64,
    /// The sandbox's time, in seconds since 1970.
    pub clock: u64,
}

struct Item {
    path: PathBuf,
    header: Header,
    owner: u64,
    target: Option<PathBuf>,
}

impl Filter {
    /// The first entry is a file that was just made, which tells the sandbox's user and time.
    pub fn keep(&self, from: impl Read, to: impl Write) -> io::Result<Packed> {
        let (mut out, mut stamp) = (Builder::new(to), None);
        let (mut entry_count, mut content_bytes) = (0, 0);
        each_item(from, |item, content| {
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
        let (_, clock) = stamp.ok_or_else(|| io::Error::other("tar gave nothing"))?;
        Ok(Packed { entry_count, content_bytes, clock })
    }

    /// Each folder comes twice: writable before its content, and with its own mode and time after.
    /// Busybox's tar would otherwise lock itself out of a read-only one.
    pub fn restore(&self, from: impl Read, to: impl Write) -> io::Result<()> {
        let (mut out, mut open_folders) = (Builder::new(to), Vec::<Item>::new());
        each_item(from, |item, content| {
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

    fn admits(&self, item: &Item) -> bool {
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
        let in_workspace = path.strip_prefix(self.workspace_name);
        path.as_os_str().len() < LONGEST_PATH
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
            // `append_link` would tidy the target, as by dropping a `./` in it.
            Some(target) => {
                match self.header.set_link_name_literal(target.as_os_str().as_encoded_bytes()) {
                    Ok(()) => out.append_data(&mut self.header, self.path, io::empty()),
                    Err(_) => out.append_link(&mut self.header, self.path, target),
                }
            }
        }
    }
}

/// Each item has a new header, which holds nothing but its type, size, mode and time.
fn each_item(
    from: impl Read,
    mut take: impl FnMut(Item, &mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    let allowance = Cell::new(LONGEST_HEADERS);
    let mut archive = Archive::new(Rationed { from, allowance: &allowance });
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (old, mut header) = (entry.header(), Header::new_gnu());
        let kind = old.entry_type();
        header.set_entry_type(kind);
        header.set_size(if kind.is_file() { entry.size() } else { 0 });
        header.set_mode(old.mode()? & 0o7777);
        header.set_mtime(old.mtime()?);
        header.set_uid(0);
        header.set_gid(0);
        let is_link = kind.is_symlink() || kind.is_hard_link();
        let target = entry.link_name()?.filter(|_| is_link).map(|target| target.into_owned());
        let item = Item { path: entry.path()?.into_owned(), header, owner: old.uid()?, target };
        allowance.set(u64::MAX);
        take(item, &mut entry)?;
        io::copy(&mut entry, &mut io::sink())?;
        allowance.set(LONGEST_HEADERS);
    }
    Ok(())
}

struct Rationed<'a, R> {
    from: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.from.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a file's name is too long"))?);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a commit with the file `out/tracked` and the link `out/link`.
    fn filter() -> Filter {
        let checkout = tempfile::tempdir().unwrap();
        let out = checkout.path().join("out");
        std::fs::create_dir(&out).unwrap();
        std::fs::write(out.join("tracked"), "").unwrap();
        std::os::unix::fs::symlink("elsewhere", out.join("link")).unwrap();
        let sources = Sources::date(checkout.path(), &Default::default(), 1).unwrap();
        Filter { roots: vec!["w/out".into()], workspace_name: "w", sources }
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
        each_item(archive, list).unwrap();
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
        filter.restore(&kept[..], &mut restored).unwrap();
        let expected = [
            "w/out 755 ",
            "w/out/made 555 ",
            "w/out/twin 555 w/out/made",
            "w/out/soft 555 /a/./b",
            "w/out 555 ",
        ];
        assert_eq!(listing(&restored), expected);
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
