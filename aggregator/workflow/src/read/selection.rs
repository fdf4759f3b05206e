//! Which files are read at all, decided from a listing before any is.

use super::dialect::workflow_name;

const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_TOTAL_BYTES: u64 = 4 << 20;

pub struct Source {
    /// From the top of the repository.
    pub path: String,
    pub content: Result<Vec<u8>, Refusal>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a repository may have {MAX_FILES} workflows; this and later ones are not read")]
    TooMany,
    #[error("a workflow must be a plain file, not a link or a folder")]
    NotAFile,
    #[error("a workflow file may be at most {} KiB", MAX_FILE_BYTES >> 10)]
    TooLarge,
    #[error("a repository's workflow files may be at most {} MiB in all", MAX_TOTAL_BYTES >> 20)]
    TooLargeInAll,
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
}

#[derive(Default)]
pub struct Selection {
    files: usize,
    bytes: u64,
}

impl Selection {
    /// Whether to read an entry of one of the [folders](super::FOLDERS). `None` to pass over it.
    pub fn admit(&mut self, path: &str, is_file: bool, size: u64) -> Option<Result<(), Refusal>> {
        workflow_name(path).filter(|_| self.files <= MAX_FILES)?;
        self.files += 1;
        Some(if self.files > MAX_FILES {
            Err(Refusal::TooMany)
        } else if !is_file {
            Err(Refusal::NotAFile)
        } else if size > MAX_FILE_BYTES {
            Err(Refusal::TooLarge)
        } else if self.bytes + size > MAX_TOTAL_BYTES {
            Err(Refusal::TooLargeInAll)
        } else {
            self.bytes += size;
            Ok(())
        })
    }
}
