//! Which files are read at all, decided from a listing before any file is opened.

use std::collections::BTreeMap;

use super::dialect::workflow_name;

const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_TOTAL_BYTES: u64 = 4 << 20;

pub struct Source {
    /// Relative to the top of the repository.
    pub path: String,
    pub content: Result<Vec<u8>, Refusal>,
}

/// The files that `uses` names, by their paths from the top of the repository.
pub type SharedSources = BTreeMap<String, Result<Vec<u8>, Refusal>>;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a repository may have {MAX_FILES} workflows; this and later ones are not read")]
    TooMany,
    #[error("a repository may have {MAX_FILES} files of shared steps")]
    TooManyShared,
    #[error("there is no such file")]
    Missing,
    /// The error from fetching the submodule that holds the file.
    #[error("{0}")]
    Submodule(String),
    #[error("it must be a plain file, not a link or a folder")]
    NotAFile,
    #[error("a workflow file may be at most {} KiB", MAX_FILE_BYTES >> 10)]
    TooLarge,
    #[error("a repository's workflow files may be at most {} MiB in all", MAX_TOTAL_BYTES >> 20)]
    TooLargeInAll,
    #[error("the file cannot be read: {0}")]
    Unreadable(std::io::Error),
}

#[derive(Default)]
pub struct Selection {
    files: usize,
    shared_files: usize,
    bytes: u64,
}

impl Selection {
    /// Whether to read an entry of one of the [folders](super::FOLDERS). `None` means that it is
    /// ignored.
    pub fn admit(&mut self, path: &str, is_file: bool, size: u64) -> Option<Result<(), Refusal>> {
        workflow_name(path).filter(|_| self.files <= MAX_FILES)?;
        self.files += 1;
        Some(if self.files > MAX_FILES {
            Err(Refusal::TooMany)
        } else {
            self.admit_size(is_file, size)
        })
    }

    /// Whether to look for one more file of shared steps.
    pub fn admit_shared(&mut self) -> Result<(), Refusal> {
        self.shared_files += 1;
        if self.shared_files > MAX_FILES { Err(Refusal::TooManyShared) } else { Ok(()) }
    }

    /// Whether to read a file that was admitted.
    pub fn admit_size(&mut self, is_file: bool, size: u64) -> Result<(), Refusal> {
        if !is_file {
            Err(Refusal::NotAFile)
        } else if size > MAX_FILE_BYTES {
            Err(Refusal::TooLarge)
        } else if self.bytes + size > MAX_TOTAL_BYTES {
            Err(Refusal::TooLargeInAll)
        } else {
            self.bytes += size;
            Ok(())
        }
    }
}
