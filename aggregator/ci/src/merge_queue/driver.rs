//! Moves each lane of a repository one step: observe, decide, save, and only then act outside.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::Sha;

use super::lane::{Candidate, Lane};
use super::ledger::Ledger;
use super::machine::{Action, Ejection, Rules};
use super::observe::ReviewCache;
use super::{batch_ref, words};
use crate::RequestError;
use crate::pulls::OpenPull;
use crate::pulls::gate::Gate;
use crate::store;
use crate::watch::Poll;

/// Times are counted in polls, so that one setting says how lively the queue is.
const POLLS_IN_FIRST_PAUSE: u32 = 4;
const POLLS_OF_GATHERING: u32 = 2;
const DELETION_BACKOFF: Duration = Duration::from_secs(3600);

impl Poll<'_> {
    /// `lanes` were read before this poll's fetch.
    pub(crate) async fn drive_queue(
        &self,
        lanes: &[(String, Lane)],
        open: &[OpenPull],
        reviews: &mut ReviewCache,
    ) -> Result<(), RequestError> {
        let mut first_error = None;
        for (base_ref, lane) in lanes {
            let driven = self.drive_lane(base_ref, lane, open, reviews).await;
            first_error = first_error.or(driven.err());
        }
        let lanes = self.ci.state().store.lanes(&self.repo.name)?;
        let alarm = words::alarm(&self.repo.name, &lanes);
        self.ci.set_problem(&format!("runs.queue:{}", self.repo.name), alarm);
        self.tidy(&lanes).await?;
        first_error.map_or(Ok(()), Err)
    }

    async fn drive_lane(
        &self,
        base_ref: &str,
        seen: &Lane,
        open: &[OpenPull],
        reviews: &mut ReviewCache,
    ) -> Result<(), RequestError> {
        let Some(base) = self.refs.commits.get(base_ref) else {
            self.change(base_ref, |lane, _| {
                let eject = |it: &Candidate| lane.eject(&it.entry, Ejection::BaseGone);
                Ok(seen.candidates.iter().flat_map(eject).collect())
            })?;
            return Ok(());
        };
        let onto = (base_ref, base);
        let world = self.observe(seen, onto, open, reviews).await?;
        let rules = &Rules {
            batch_max: self.repo.pulls.batch_max,
            first_pause: self.settings.poll * POLLS_IN_FIRST_PAUSE,
            gathering: self.settings.poll * POLLS_OF_GATHERING,
        };
        let actions =
            self.change(base_ref, |lane, _| Ok(lane.step(&world, rules, Timestamp::now())))?;
        let mut first_error = None;
        for action in actions {
            let pushed = match action {
                Action::TestPull(candidate) => {
                    let tested = self.test_pull(&candidate, onto, open).await;
                    first_error = first_error.or(tested.err());
                    continue;
                }
                Action::Build(order) => match self.build(&order, onto, open).await {
                    Ok((built, runs)) => {
                        self.change(base_ref, |lane, store| {
                            runs.iter().try_for_each(|run| store.save(run))?;
                            Ok(lane.built(built))
                        })?;
                        Ok(())
                    }
                    Err(error) => Err(error.to_string()),
                },
                Action::Land(batch) => {
                    let landing = async {
                        self.mirror.fetch_commit(&batch.full_ref, &batch.sha).await?;
                        self.mirror.compare_and_swap(base_ref, Some(&batch.base), &batch.sha).await
                    };
                    landing.await.map_err(|error| error.to_string())
                }
                Action::Discard(_) | Action::Eject(..) | Action::Landed(..) => continue,
            };
            if let Err(why) = pushed {
                tracing::warn!("{}: {why}", self.repo.name);
                self.change(base_ref, |lane, _| {
                    lane.set_back(why, rules, Timestamp::now());
                    Ok(Vec::new())
                })?;
            } else {
                self.ci.fetch_now(&self.repo.name);
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    fn change(
        &self,
        base_ref: &str,
        change: impl FnOnce(&mut Lane, &store::Store) -> store::Result<Vec<Action>>,
    ) -> store::Result<Vec<Action>> {
        let state = self.ci.state();
        let ledger = Ledger { ci: self.ci, state: &state, repo: &self.repo.name, base_ref };
        state.store.atomically(|| ledger.change(|lane| change(lane, &state.store)))
    }

    async fn test_pull(
        &self,
        candidate: &Candidate,
        onto @ (_, base): (&str, &Sha),
        open: &[OpenPull],
    ) -> Result<(), RequestError> {
        let Some(pull) = open.iter().find(|pull| pull.id == candidate.pull) else { return Ok(()) };
        self.mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
        let (tested, new_runs) = self.record_pull(pull, base).await?;
        if tested.conflict.is_some() {
            return Ok(());
        }
        let Gate { files, mut required } = Gate::read(&self.mirror, onto, &tested.sha).await?;
        required.retain(|name| {
            files.iter().any(|file| file.workflow.job.name == *name && file.workflow.is_preflight)
        });
        let preflights = batch_ref::with_prerequisites(&files, &required);
        let state = self.ci.state();
        state.store.atomically(|| {
            for mut run in state.store.runs_of_pull(&self.repo.name, &pull.id, &tested.sha)? {
                if !(run.is_pending() || run.has_passed() || new_runs.contains(&run.id))
                    && preflights.iter().any(|file| file.workflow.job.name == run.workflow)
                {
                    run.start_over();
                    state.store.save(&run)?;
                }
            }
            Ok(())
        })?;
        self.ci.queue_changed.notify_one();
        self.ci.fetch_now(&self.repo.name);
        Ok(())
    }

    /// Forgets old entries, and deletes the refs of the batches that nobody needs.
    async fn tidy(&self, lanes: &[(String, Lane)]) -> store::Result<()> {
        let (repo, now) = (&self.repo.name, Timestamp::now());
        self.ci.state().store.forget_entries(repo, now - Ledger::KEPT)?;
        let expired = self.ci.state().store.expired_batch_refs(repo, now)?;
        let batches = lanes.iter().filter_map(|(_, lane)| lane.batch.as_ref());
        let in_use: Vec<_> = batches.map(|batch| &batch.full_ref).collect();
        for full_ref in expired.iter().filter(|full_ref| !in_use.contains(full_ref)) {
            match self.mirror.delete_remote(full_ref).await {
                Ok(()) => self.ci.state().store.forget_batch_ref(repo, full_ref)?,
                Err(error) => {
                    tracing::warn!("{repo}: {error}");
                    self.ci.state().store.keep_batch_ref(repo, full_ref, now + DELETION_BACKOFF)?;
                }
            }
        }
        Ok(())
    }
}
