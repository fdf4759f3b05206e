//! Keeps open the files of /proc that every sample reads, since opening one costs more than
//! reading it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use nix::fcntl::OFlag;

use super::Root;

/// The kernel writes each of these afresh, and whole, for one read at its start.
const PATHS: [&str; 6] = [
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/pressure/cpu",
    "/proc/pressure/io",
    "/proc/pressure/memory",
    "/proc/uptime",
];

pub(super) type OpenFiles = [OnceLock<File>; PATHS.len()];

impl Root {
    /// None if the file must be read in the usual way, which then also reports any error.
    pub(super) fn reread(&self, path: &str) -> Option<Vec<u8>> {
        // An ordinary file can be replaced, and a snapshot must record what is read.
        if !self.has_kernel_proc || self.recorder.is_some() {
            return None;
        }
        let slot = &self.open_files[PATHS.iter().position(|it| *it == path)?];
        if slot.get().is_none() {
            let _ = slot.set(self.open_file(path, OFlag::O_RDONLY).ok()?);
        }
        let mut buffer = [0; 4096];
        let length = slot.get()?.read_at(&mut buffer, 0).ok()?;
        (length < buffer.len()).then(|| buffer[..length].to_vec())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;

    #[test]
    fn a_file_that_is_kept_open_is_whole_and_fresh() {
        let root = Root::open(None).unwrap();
        let lines = |bytes: Vec<u8>| bytes.iter().filter(|byte| **byte == b'\n').count();
        let whole = lines(std::fs::read("/proc/meminfo").unwrap());
        assert_eq!([(); 2].map(|()| lines(root.reread("/proc/meminfo").unwrap())), [whole; 2]);

        let (first, started) = (root.reread("/proc/uptime").unwrap(), Instant::now());
        while root.reread("/proc/uptime").unwrap() == first {
            assert!(started.elapsed() < Duration::from_secs(60), "the uptime stands still");
        }
    }
}
