//! A run's log and artifacts, for people.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::files::Files;
use crate::log_times::LogTimes;
use crate::model::ids::RunId;
use crate::model::run::Run;
use crate::model::test_results::{Test, TestSummary};
use crate::store::Database;
use crate::test_list;

#[derive(Clone)]
pub struct Results {
    pub(crate) db: Database,
    pub(crate) files: Files,
}

pub enum Stored {
    /// A log's file may not exist yet.
    At(PathBuf),
    /// The run made no artifacts.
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

    pub fn log_times(&self, run: &RunId) -> LogTimes {
        LogTimes::read(&self.files.log_times(run))
    }

    /// `None` unless the attempt has ended with a report.
    pub fn test_summary(&self, run: &RunId, attempt: u32) -> Result<Option<TestSummary>> {
        self.db.read(|store| store.test_summary(run, attempt))
    }

    /// `None` if clean-up has removed the list. This call blocks.
    pub fn tests(&self, run: &RunId, attempt: u32) -> Option<Vec<Test>> {
        test_list::read(&self.files.test_list(run, attempt)).ok()
    }

    /// The artifacts of the given attempt, or of the last one.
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
