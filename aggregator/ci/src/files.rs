//! The paths of mirrors, logs and artifacts.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nodewell_git::Mirror;

use crate::model::ids::RunId;
use crate::model::state::Archive;
use crate::settings::Repo;

#[derive(Clone)]
pub struct Files {
    mirrors: PathBuf,
    results: PathBuf,
}

impl Files {
    /// Mirrors are shared through the state directory. All else goes under `results`.
    pub fn new(state_dir: &Path, results: &Path) -> Self {
        Self { mirrors: state_dir.join("mirrors"), results: results.to_owned() }
    }

    pub fn mirror(&self, repo: &Repo) -> Mirror {
        Mirror::new(&self.mirrors, repo.remote.clone()).with_submodules(&repo.submodules)
    }

    pub fn mirrors(&self) -> &Path {
        &self.mirrors
    }

    pub fn reserve(&self) -> PathBuf {
        self.results.join("reserve")
    }

    pub fn logs(&self) -> PathBuf {
        self.results.join("logs")
    }

    /// The log of all the run's attempts, one after the other.
    pub fn log(&self, run: &RunId) -> PathBuf {
        self.logs().join(format!("{run}.log"))
    }

    /// When each part of the log was written.
    pub fn log_times(&self, run: &RunId) -> PathBuf {
        self.logs().join(format!("{run}.times"))
    }

    /// Every test of one attempt.
    pub fn test_list(&self, run: &RunId, attempt: u32) -> PathBuf {
        self.logs().join(format!("{run}.{attempt}.tests"))
    }

    /// The folder with the log of each node's last proof.
    pub fn proofs(&self) -> PathBuf {
        self.results.join("proofs")
    }

    pub fn proof_log(&self, node: &str) -> PathBuf {
        self.proofs().join(format!("{node}.log"))
    }

    pub fn archives(&self) -> PathBuf {
        self.results.join("artifacts")
    }

    pub fn archive(&self, archive: &Archive) -> PathBuf {
        self.archives().join(&archive.0)
    }

    /// The archive of an attempt that has just ended, if it left one.
    pub fn archive_of(&self, run: &RunId, attempt: u32) -> Option<Archive> {
        Some(Archive::of(run, attempt)).filter(|archive| self.archive(archive).exists())
    }

    pub fn checkouts(&self) -> PathBuf {
        self.results.join("work/checkouts")
    }

    pub fn append_to_log(&self, run: &RunId) -> io::Result<File> {
        std::fs::create_dir_all(self.logs())?;
        File::options().create(true).append(true).open(self.log(run))
    }

    /// Appends a line to the log of a run that has no attempt under way. A write error is ignored,
    /// since the run's reason says the same.
    pub fn note(&self, run: &RunId, text: impl std::fmt::Display) {
        let _ = self.append_to_log(run).and_then(|mut log| writeln!(log, "==> {text}"));
    }
}
