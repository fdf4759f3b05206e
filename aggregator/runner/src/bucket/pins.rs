//! Keeps a blob from being swept while it is written or read, also by another process.
//!
//! A pin is a locked file, so it ends with its process.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use nodewell_base::random_id;

#[derive(Clone, Debug)]
pub struct Pins(PathBuf);

pub struct Pin {
    path: PathBuf,
    _lock: File,
}

impl Pins {
    pub fn new(state_dir: &Path) -> Self {
        Self(state_dir.join("work/pins"))
    }

    pub fn pin(&self, id: &str) -> io::Result<Pin> {
        fs::create_dir_all(&self.0)?;
        // The file is renamed only after it is locked, so that it never looks like a stale pin.
        let draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.as_file().lock()?;
        let path = self.0.join(format!("{id}.{}", random_id(12)));
        Ok(Pin { _lock: draft.persist(&path)?, path })
    }

    /// The ids that are pinned. This also removes the pins of dead processes.
    pub fn held(&self) -> io::Result<HashSet<String>> {
        let mut ids = HashSet::new();
        fs::create_dir_all(&self.0)?;
        for entry in self.0.read_dir()? {
            let path = entry?.path();
            let Some(id) = path.extension().and(path.file_stem()) else { continue };
            match File::open(&path).map_err(TryLockError::Error).and_then(|it| it.try_lock()) {
                Ok(()) => drop(fs::remove_file(&path)),
                Err(_) => drop(ids.insert(id.to_string_lossy().into_owned())),
            }
        }
        Ok(ids)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blob_is_held_until_its_last_live_pin_goes() {
        let folder = tempfile::tempdir().unwrap();
        let pins = Pins::new(folder.path());
        let [first, second] = [(); 2].map(|()| pins.pin("a").unwrap());
        fs::write(pins.0.join("b.of-a-dead-process"), "").unwrap();
        drop(first);
        assert_eq!(pins.held().unwrap(), ["a".to_owned()].into());
        drop(second);
        assert!(pins.held().unwrap().is_empty() && pins.0.read_dir().unwrap().count() == 0);
    }
}
