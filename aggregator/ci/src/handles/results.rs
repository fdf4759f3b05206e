//! A run's log and artifacts, for people.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::files::Files;
use crate::model::run::Run;
use crate::store::Database;

#[derive(Clone)]
pub struct Results {
    pub(crate) db: Database,
    pub(crate) files: Files,
}

pub enum Stored {
    /// A log's file may not exist yet.
    At(PathBuf),
    /// The run made none.
    None,
    /// Clean-up has removed it, or it was not in the backup that was restored.
    Gone,
}

impl Results {
    pub fn log(&self, run: &Run) -> Stored {
        let path = self.files.log(&run.id);
        let has_written = run.attempts > 0 && !run.is_pending();
        if has_written && !path.exists() { Stored::Gone } else { Stored::At(path) }
    }

    /// Those of one attempt, or of the last.
    pub fn artifacts(&self, run: &Run, attempt: Option<u32>) -> Result<Stored> {
        if let Some(number) = attempt.filter(|number| !(1..=run.attempts).contains(number)) {
            return Err(Error::NotFound(format!("run {} has no attempt {number}", run.id)));
        }
        let attempts = self.db.read(|store| store.attempts(&run.id))?;
        let wanted = attempts.into_iter().find(|it| it.number == attempt.unwrap_or(run.attempts));
        Ok(match wanted.and_then(|attempt| attempt.archive).map(|it| self.files.archive(&it)) {
            Some(path) if path.exists() => Stored::At(path),
            Some(_) => Stored::Gone,
            None => Stored::None,
        })
    }
}
