//! Builds a host out of plain files, for the agent to read as its root.

mod devices;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// Paths are written without their first slash, as in `sys/block`.
pub struct Tree(TempDir);

impl Tree {
    pub fn empty() -> Self {
        Self::in_folder(tempfile::tempdir().unwrap())
    }

    pub fn in_folder(folder: TempDir) -> Self {
        Self(folder)
    }

    /// 64 GiB of memory, up for 100 days, and no devices.
    pub fn bare() -> Self {
        let host = Self::empty();
        host.write("proc/sys/kernel/hostname", "rack3-07\n");
        host.write("proc/sys/kernel/random/boot_id", "first-boot\n");
        host.write("proc/uptime", "8640000.00 1.00\n");
        host.write("proc/vmstat", "pswpin 0\noom_kill 0\n");
        host.write("proc/cpuinfo", "processor\t: 0\nmodel name\t: Fast CPU\n\nprocessor\t: 1\n");
        host.set_memory(32, 0, 0);
        fs::create_dir(host.path("dev")).unwrap();
        host
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    /// All at once, as the kernel changes a value.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.made_room_for(path);
        let draft = path.with_file_name(".draft");
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn fill(&self, directory: &str, files: &[(&str, &str)]) {
        for (name, value) in files {
            self.write(format!("{directory}/{name}"), format!("{value}\n"));
        }
    }

    /// An absolute target is in the tree. The link is relative, as the kernel's are.
    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let (path, target) = (self.made_room_for(path), target.as_ref());
        let folder = path.parent().unwrap().canonicalize().unwrap();
        let depth = folder.strip_prefix(self.path("")).unwrap().components().count();
        let from_here = |inside| Path::new(&"../".repeat(depth)).join(inside);
        symlink(target.strip_prefix("/").map_or(target.to_owned(), from_here), path).unwrap();
    }

    /// Opening this file never returns.
    pub fn hang(&self, path: &str) {
        nix::unistd::mkfifo(&self.made_room_for(path), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }

    /// Reading this file ends in an error, for root too.
    pub fn break_reads(&self, path: &str) {
        fs::create_dir(self.made_room_for(path)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    fn made_room_for(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = fs::remove_file(&path);
        path
    }
}
