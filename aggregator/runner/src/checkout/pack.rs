//! A checkout as entries of a tar stream, and as a blob.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use tar::{Builder, EntryType};
use walkdir::WalkDir;

use super::shared::Checkout;
use crate::archive;
use crate::blocking::blocking;
use crate::bucket::{Bucket, Kind, Pinned};

impl Checkout {
    /// The first attempt that asks uploads the checkout for all of them. The blob is pinned for as
    /// long as the checkout exists.
    pub async fn in_store(&self, bucket: &Bucket) -> io::Result<Arc<Pinned>> {
        let mut stored = self.stored.lock().await;
        if let Some(stored) = stored.as_ref().filter(|it| bucket.holds(&it.blob)) {
            return Ok(stored.clone());
        }
        let (checkout, bucket) = (self.clone(), bucket.clone());
        let pack = move |to: &mut dyn Write| {
            let mut out = Builder::new(to);
            checkout.pack(&mut out, Path::new(""), |_| None).and_then(|()| out.finish())
        };
        let (pinned, ()) = blocking(move || bucket.write(Kind::Checkout, |_| Ok(()), pack)).await?;
        Ok(stored.insert(Arc::new(pinned)).clone())
    }

    /// Forgets the uploaded copy, so that the next attempt uploads it again.
    pub async fn drop_from_store(&self) {
        *self.stored.lock().await = None;
    }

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
