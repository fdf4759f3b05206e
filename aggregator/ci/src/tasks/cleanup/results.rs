//! The logs and artifacts that are kept, by run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use nodewell_runner::artifacts;

use crate::files::Files;
use crate::model::ids::RunId;

/// An archive that is being stored has a temporary name, and a killed aggregator leaves it.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

pub struct RunFiles {
    pub run: RunId,
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
    pub written: SystemTime,
}

/// Lists the oldest run first, and removes abandoned temporary files. This call blocks.
pub fn by_run(files: &Files) -> Vec<RunFiles> {
    let mut by_run: HashMap<RunId, RunFiles> = HashMap::new();
    let folders = [files.logs(), files.archives()].map(std::fs::read_dir);
    for entry in folders.into_iter().flatten().flatten().flatten() {
        let Ok(facts) = entry.metadata() else { continue };
        let (name, written) =
            (entry.file_name(), facts.modified().unwrap_or(SystemTime::UNIX_EPOCH));
        let run = RunId::from(name.to_string_lossy().split('.').next().unwrap_or_default());
        if run.is_empty() {
            if written.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                let _ = std::fs::remove_file(entry.path());
            }
            continue;
        }
        let empty = RunFiles { run: run.clone(), paths: Vec::new(), bytes: 0, written };
        let found = by_run.entry(run).or_insert(empty);
        found.paths.push(entry.path());
        let is_archive = entry.path().extension().is_some_and(|it| it == "tar");
        let in_store = if is_archive { artifacts::size_in_store(&entry.path()) } else { 0 };
        (found.bytes, found.written) =
            (found.bytes + facts.len() + in_store, found.written.max(written));
    }
    let mut all: Vec<_> = by_run.into_values().collect();
    all.sort_by_key(|found| found.written);
    all
}

impl RunFiles {
    pub fn remove(&self) {
        self.paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}
