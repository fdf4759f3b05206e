//! Deletes what is past its retention, by a clock that ignores a leap of the system's time.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::results;
use crate::error::Result;
use crate::files::Files;
use crate::model::ids::PipelineId;
use crate::settings::Settings;
use crate::store::{Database, ENTRIES_KEPT, Store};
use crate::tasks::supervisor::Task;

const INTERVAL: Duration = Duration::from_secs(30);
const MAX_PIPELINES_IN_A_PASS: usize = 200;
const MESSAGES_KEPT: Duration = Duration::from_hours(30 * 24);

#[derive(Clone)]
pub struct Retention {
    pub db: Database,
    pub files: Files,
}

impl Task for Retention {
    async fn run(&self, settings: &Arc<Settings>) {
        let mut clock = self.db.read(Store::retention_clock).unwrap_or_default();
        loop {
            let (now, stored) = (clock.now(), clock.clone());
            let before = now.checked_sub(settings.keep).unwrap_or(Timestamp::MIN);
            // Delete the files first, so that a crash leaves no orphaned file.
            let this = self.clone();
            let expired = tokio::task::spawn_blocking(move || this.remove_files(before)).await;
            let expired = expired.ok().and_then(Result::ok).unwrap_or_default();
            let deleting = self.db.write(move |write| {
                expired
                    .iter()
                    .try_for_each(|pipeline| write.delete_if_expired(pipeline, before))?;
                write.forget_entries(now - ENTRIES_KEPT)?;
                if let count @ 1.. = write.drop_outgoing_before(now - MESSAGES_KEPT)? {
                    tracing::warn!(
                        "gave up on {count} statuses and comments that had waited for 30 days"
                    );
                }
                write.save_retention_clock(&stored)
            });
            // The writer raises the alarm, and the next pass tries again.
            let _ = deleting.await;
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

impl Retention {
    /// Removes the files of the pipelines that it returns, and the old ones of runs that are not
    /// known.
    fn remove_files(&self, before: Timestamp) -> Result<Vec<PipelineId>> {
        let found = results::by_run(&self.files);
        self.db.read(|store| {
            let expired = store.expired_pipelines(before, MAX_PIPELINES_IN_A_PASS)?;
            let (mut runs, in_use) = (HashSet::new(), store.runs_in_use()?);
            for id in &expired {
                runs.extend(
                    store.pipeline(id)?.into_iter().flat_map(|it| it.runs).map(|run| run.id),
                );
            }
            for files in found.iter().filter(|files| !in_use.contains(&files.run)) {
                let is_old =
                    Timestamp::try_from(files.written).is_ok_and(|written| written < before);
                if runs.contains(&files.run) || (is_old && store.run(&files.run)?.is_none()) {
                    files.remove();
                }
            }
            Ok(expired)
        })
    }
}
