//! Runs our share of the batches that another aggregator's queue has pushed.

use std::collections::BTreeSet;

use nodewell_runner::spec::{Interrupt, Revision};
use nodewell_workflow::{Event, WorkflowFile};

use super::batch_ref::{self, PREFIX};
use crate::RequestError;
use crate::run::{Run, Status};
use crate::watch::Poll;

impl Poll<'_> {
    /// `followed` are the batches that need no second look.
    pub(crate) async fn follow_peers_batches(
        &self,
        followed: &mut BTreeSet<String>,
    ) -> Result<(), RequestError> {
        let Self { ci, repo, mirror, .. } = self;
        let listed = mirror.list_remote(&[&format!("{PREFIX}*")]).await?;
        followed.retain(|full_ref| listed.contains_key(full_ref));
        for (full_ref, sha) in &listed {
            if followed.contains(full_ref) {
                continue;
            }
            // Fetched after the listing, so that a batch's base is never newer than ours.
            let refs = mirror.update().await?;
            let (subject, gate) =
                match batch_ref::fetch(mirror, &refs, &repo.name, (full_ref, sha)).await {
                    Ok(batch) => batch,
                    Err(error) => {
                        // The queue deletes a batch that it needs no more, at any moment.
                        tracing::info!("{}: {error}", repo.name);
                        continue;
                    }
                };
            let is_current = subject.merge.as_ref().filter(|merge| {
                refs.commits.get(&merge.base_ref) == Some(&merge.base) && merge.base != *sha
            });
            if let Some(merge) = is_current {
                let changed = mirror.changed_paths(&merge.base, sha).await;
                let runs = self.plan_batch(&gate.files, &gate.required, &subject, changed);
                let state = ci.state();
                if state.store.runs_of(&subject)?.is_empty() {
                    state
                        .store
                        .atomically(|| runs.iter().try_for_each(|it| state.store.save(it)))?;
                }
            }
            followed.insert(full_ref.clone());
        }
        let state = ci.state();
        for status in [Status::Queued, Status::Running] {
            for run in state.store.with_status(status)? {
                if (&run.repo, run.event) == (&repo.name, Event::Batch)
                    && !listed.contains_key(&run.full_ref)
                {
                    state.cancel(run, Interrupt::Cancelled("its batch is gone".to_owned()))?;
                }
            }
        }
        ci.queue_changed.notify_one();
        Ok(())
    }

    /// A batch that changes nothing is a check of the base, which `paths` must not skip.
    pub(super) fn plan_batch(
        &self,
        files: &[WorkflowFile],
        required: &[String],
        subject: &Revision,
        changed: Option<Vec<String>>,
    ) -> Vec<Run> {
        let changed = changed.filter(|paths| !paths.is_empty());
        let runs =
            self.plan(batch_ref::with_prerequisites(files, required), subject, changed.as_deref());
        runs.iter().for_each(|run| self.ci.log_mistakes(run, files));
        runs
    }
}
