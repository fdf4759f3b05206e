//! A checkout as entries of a tar stream.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tar::{Builder, EntryType};
use walkdir::WalkDir;

use super::shared::Checkout;
use crate::archive;

impl Checkout {
    /// `workspace` exists and may belong to root, so it gets no entry of its own. A path for which
    /// `time_of` gives nothing keeps its time.
    pub fn pack(
        &self,
        out: &mut Builder<impl Write>,
        workspace: &Path,
        time_of: impl Fn(&Path) -> Option<u64>,
    ) -> io::Result<()> {
        for entry in WalkDir::new(&self.folder).min_depth(1) {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.folder).map_err(io::Error::other)?;
            let (facts, name) = (entry.metadata()?, workspace.join(path));
            let time = time_of(path).unwrap_or(facts.mtime().unsigned_abs());
            let header = |kind, size| archive::header(kind, facts.mode() & 0o777, size, time);
            if facts.is_symlink() {
                let target = fs::read_link(entry.path())?;
                archive::append_link(out, header(EntryType::Symlink, 0), &name, &target)?;
            } else if facts.is_dir() {
                out.append_data(&mut header(EntryType::Directory, 0), name, io::empty())?;
            } else {
                let mut header = header(EntryType::Regular, facts.len());
                out.append_data(&mut header, name, File::open(entry.path())?)?;
            }
        }
        Ok(())
    }
}
