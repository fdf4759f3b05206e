//! Tells git's index that the files of a fresh copy are unchanged.
//!
//! The index knows each file by its inode and times, so `git diff-index` sees a copied file as
//! changed. `git update-index --refresh` would mend that with a process for each attempt, which
//! reads every file. The format is version 2 of gitformat-index(5).

use std::ffi::{CStr, OsStr};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use ring::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

const HEADER_BYTES: usize = 12;
/// Ten numbers, of which the seventh is the mode.
const STAT_BYTES: usize = 40;
const FLAG_BYTES: usize = 2;

pub fn refresh_index(repository: &Path, is_sha1: bool) -> io::Result<()> {
    let file = repository.join(".git/index");
    let mut index = fs::read(&file)?;
    let algorithm = if is_sha1 { &SHA1_FOR_LEGACY_USE_ONLY } else { &SHA256 };
    index.truncate(index.len().saturating_sub(algorithm.output_len()));
    restat(&mut index, algorithm.output_len(), repository)
        .ok_or_else(|| io::Error::other("git's index has an unknown format"))?;
    index.extend(digest::digest(algorithm, &index).as_ref());
    fs::write(file, index)
}

fn restat(index: &mut [u8], id_bytes: usize, repository: &Path) -> Option<()> {
    let count = u32::from_be_bytes(*index.strip_prefix(b"DIRC\0\0\0\x02")?.first_chunk()?);
    let (mut at, before_name) = (HEADER_BYTES, STAT_BYTES + id_bytes + FLAG_BYTES);
    for _ in 0..count {
        let name = CStr::from_bytes_until_nul(index.get(at + before_name..)?).ok()?.to_bytes();
        let length = (before_name + name.len() + 1).next_multiple_of(8);
        let facts = repository.join(OsStr::from_bytes(name)).symlink_metadata().ok()?;
        let times = [facts.ctime(), facts.ctime_nsec(), facts.mtime(), facts.mtime_nsec()];
        let before_mode =
            times.map(i64::cast_unsigned).into_iter().chain([facts.dev(), facts.ino()]);
        let after_mode = [facts.uid().into(), facts.gid().into(), facts.len()];
        for (field, value) in (0..).zip(before_mode).chain((7..).zip(after_mode)) {
            // Git keeps the low 32 bits.
            index[at + 4 * field..][..4].copy_from_slice(&value.to_be_bytes()[4..]);
        }
        at += length;
    }
    Some(())
}
