//! A small filesystem, mounted until it is dropped.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run;

pub struct SmallDisk(PathBuf);

impl SmallDisk {
    pub fn mount(path: &Path, mebibytes: u32) -> Self {
        fs::create_dir(path).unwrap();
        run(&format!("mount -t tmpfs -o size={mebibytes}m small {}", path.display()));
        Self(path.to_owned())
    }

    pub fn fill(&self) {
        let mut filler =
            File::options().create(true).append(true).open(self.0.join("filler")).unwrap();
        let error = io::copy(&mut io::repeat(1).take(64 << 20), &mut filler).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}
