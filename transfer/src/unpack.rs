//! Writes a tar stream's entries as files, as `tar -xpo` does.
//!
//! Symbolic links are made last, and none below another, so nothing is written through one.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::sys::stat::lutimes;
use nix::sys::time::TimeVal;
use tar::EntryType;

use crate::failure::Failure;
use crate::filter::{Item, each_item};
use crate::protocol::Target;

const BUFFER: usize = 256 << 10;

pub fn unpack(from: impl Read, top: &Path, target: &Target) -> io::Result<()> {
    let mut tree = Tree { buffer: vec![0; BUFFER], links: BTreeMap::new(), folders: Vec::new() };
    each_item(from, None, |item, content| {
        let (folder, time) = match target {
            Target::Cache(filter) if !filter.admits(&item) => return Ok(()),
            Target::Cache(_) => (top.to_owned(), None),
            Target::Folder { path, times } => {
                (top.join(path), times.as_ref().and_then(|times| times.time_of(&item.path)))
            }
        };
        let (path, time) = (folder.join(&item.path), time.unwrap_or(item.header.mtime()?));
        tree.add(&folder, &path, item, time, content).map_err(at(&path))
    })?;
    tree.finish()
}

struct Tree {
    buffer: Vec<u8>,
    /// The links that are still to be made, each with its target and mtime.
    links: BTreeMap<PathBuf, (PathBuf, u64)>,
    /// Each folder with its mode and mtime, which are set after its content is written.
    folders: Vec<(PathBuf, u32, u64)>,
}

impl Tree {
    fn add(
        &mut self,
        folder: &Path,
        path: &Path,
        Item { header, target, .. }: Item,
        time: u64,
        content: &mut dyn Read,
    ) -> io::Result<()> {
        match (header.entry_type(), target) {
            (EntryType::Directory, _) => {
                create(path, || fs::create_dir_all(path))?;
                self.folders.push((path.to_owned(), header.mode()?, time));
            }
            (EntryType::Symlink, Some(target)) => {
                self.links.insert(path.to_owned(), (target, time));
            }
            (EntryType::Link, Some(target)) => match self.links.get(&folder.join(&target)) {
                Some(link) => drop(self.links.insert(path.to_owned(), link.clone())),
                None => create(path, || fs::hard_link(folder.join(&target), path))?,
            },
            _ => {
                let open = || File::options().write(true).create_new(true).mode(0o600).open(path);
                let mut file = create(path, open)?;
                if self.copy(content, &mut file)? != header.size()? {
                    return Err(io::Error::other("the archive was cut short"));
                }
                file.set_permissions(Permissions::from_mode(header.mode()?))?;
                set_time(path, time)?;
            }
        }
        Ok(())
    }

    /// The buffer of `io::copy` would cost a system call for each 8 KiB.
    fn copy(&mut self, from: &mut dyn Read, to: &mut File) -> io::Result<u64> {
        let mut total = 0;
        while let count @ 1.. = from.read(&mut self.buffer)? {
            to.write_all(&self.buffer[..count])?;
            total += count as u64;
        }
        Ok(total)
    }

    fn finish(self) -> io::Result<()> {
        let mut made = HashSet::<&Path>::new();
        for (path, (target, time)) in &self.links {
            if path.ancestors().any(|above| made.contains(above)) {
                return Err(at(path)(io::Error::other("it is behind a link")));
            }
            let link = create(path, || symlink(target, path)).and_then(|()| set_time(path, *time));
            link.map_err(at(path))?;
            made.insert(path);
        }
        for (path, mode, time) in self.folders.iter().rev() {
            let mode = fs::set_permissions(path, Permissions::from_mode(*mode));
            mode.and_then(|()| set_time(path, *time)).map_err(at(path))?;
        }
        Ok(())
    }
}

/// Makes the folders above it, and removes a file that is in its way.
fn create<T>(path: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match make() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove_file(path)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            path.parent().map_or(Err(error), fs::create_dir_all)?;
        }
        result => return result,
    }
    make()
}

fn set_time(path: &Path, seconds: u64) -> io::Result<()> {
    let time = TimeVal::new(seconds.try_into().map_err(io::Error::other)?, 0);
    Ok(lutimes(path, &time, &time)?)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| match Failure::of(&error) {
        Failure::Other(why) => io::Error::other(format!("{}: {why}", path.display())),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tar::Builder;
    use tempfile::TempDir;
    use walkdir::WalkDir;

    use super::*;
    use crate::{Filter, Sources, archive, hostile};

    /// A sandbox whose commit has the file `out/tracked` and the link `out/link`.
    fn sandbox() -> (TempDir, Target) {
        let top = TempDir::new().unwrap();
        let out = top.path().join("w/out");
        fs::create_dir_all(&out).unwrap();
        fs::write(out.join("tracked"), "committed").unwrap();
        symlink("..", out.join("link")).unwrap();
        let sources = Sources::date(&top.path().join("w"), &Default::default(), 1).unwrap();
        let (roots, workspace_name) = (vec!["w/out".into()], "w".into());
        (top, Target::Cache(Filter { roots, workspace_name, host_path: None, sources }))
    }

    fn is_untouched(top: &Path) -> bool {
        let mut paths = WalkDir::new(top).min_depth(2).into_iter().flatten();
        paths.all(|entry| entry.path().starts_with(top.join("w/out")))
            && fs::read_to_string(top.join("w/out/tracked")).unwrap() == "committed"
            && fs::read_link(top.join("w/out/link")).unwrap() == Path::new("..")
    }

    #[test]
    fn nothing_is_written_through_a_link_of_the_archives_own() {
        for kind in [EntryType::Regular, EntryType::Symlink] {
            let (mut out, (top, target)) = (Builder::new(Vec::new()), sandbox());
            for (kind, path) in [(EntryType::Symlink, "w/out/a"), (kind, "w/out/a/tracked")] {
                let header = archive::header(kind, 0o644, 0, 1);
                archive::append_link(&mut out, header, path.as_ref(), ".".as_ref()).unwrap();
            }
            assert!(unpack(&out.into_inner().unwrap()[..], top.path(), &target).is_err());
            assert!(is_untouched(top.path()));
        }
    }

    proptest! {
        #![proptest_config(hostile::config())]

        #[test]
        fn whatever_a_cache_holds_only_cached_paths_beside_the_commits_change(sent in hostile::archive()) {
            let (top, target) = sandbox();
            let _ = unpack(&sent[..], top.path(), &target);
            prop_assert!(is_untouched(top.path()));
        }
    }
}
