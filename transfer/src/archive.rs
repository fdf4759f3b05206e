//! Reading a sandbox's tar stream in bounded memory, and writing plain entries.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tar::{Builder, EntryType, Header};

pub const MAX_PATH_BYTES: usize = 4096;
/// The limit for all headers of one entry.
const MAX_HEADER_BYTES: u64 = 256 << 10;

/// How much more may be read. The tar reader holds a long name in memory, however long.
pub struct ReadLimit(Cell<u64>);

pub struct LimitedReader<'a, R> {
    from: R,
    left: &'a Cell<u64>,
}

impl ReadLimit {
    pub fn for_headers() -> Self {
        Self(Cell::new(MAX_HEADER_BYTES))
    }

    pub fn limit<R>(&self, from: R) -> LimitedReader<'_, R> {
        LimitedReader { from, left: &self.0 }
    }

    /// Removes the limit, for an entry's content.
    pub fn lift(&self) {
        self.0.set(u64::MAX);
    }

    /// Resets the limit, for the next entry's headers.
    pub fn renew(&self) {
        self.0.set(MAX_HEADER_BYTES);
    }
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.from.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("a file's name is too long"))?);
        Ok(count)
    }
}

impl<R: Seek> Seek for LimitedReader<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.from.seek(to)
    }
}

/// A header that is owned by root, whoever owned the file in the sandbox.
pub fn header(entry_type: EntryType, mode: u32, size: u64, mtime: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(mtime);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// A folder that any user may write to.
pub fn append_folder(out: &mut Builder<impl Write>, path: &Path) -> io::Result<()> {
    out.append_data(&mut header(EntryType::Directory, 0o777, 0, 1), path, io::empty())
}

/// Keeps the link's target byte for byte. Tar's own `append_link` drops a `./` or a second `/`.
pub fn append_link(
    out: &mut Builder<impl Write>,
    mut link: Header,
    path: &Path,
    target: &Path,
) -> io::Result<()> {
    let target = target.as_os_str().as_bytes();
    let fits = target.len().min(link.as_old().linkname.len() - 1);
    if fits < target.len() {
        let mut long = header(EntryType::GNULongLink, 0o644, target.len() as u64 + 1, 0);
        long.as_old_mut().name[..13].copy_from_slice(b"././@LongLink");
        long.set_cksum();
        out.append(&long, &[target, b"\0"].concat()[..])?;
    }
    link.as_old_mut().linkname.fill(0);
    link.set_link_name_literal(&target[..fits])?;
    out.append_data(&mut link, path, io::empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_links_target_stays_as_it_is_however_long() {
        for target in ["./a//b/".to_owned(), "./a//b/".repeat(30)] {
            let mut out = Builder::new(Vec::new());
            let link = header(EntryType::Symlink, 0o777, 0, 0);
            append_link(&mut out, link, "link".as_ref(), target.as_ref()).unwrap();
            let written = out.into_inner().unwrap();
            let mut archive = tar::Archive::new(&written[..]);
            let entry = archive.entries().unwrap().next().unwrap().unwrap();
            assert_eq!(entry.link_name_bytes().unwrap(), target.as_bytes());
        }
    }
}
