//! Steps each branch's queue: it observes, decides and saves, and only then acts on the remote.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::{ErrorKind, Sha};

use super::build;
use super::observe;
use super::reviews::ReviewCache;
use crate::decide::merge_queue::branch_state::{Batch, BranchState, Candidate};
use crate::decide::merge_queue::machine::{
    Action, BatchRequest, Ejection, Eligibility, Outcome, Rules, World,
};
use crate::decide::merge_queue::messages::Evidence;
use crate::decide::pipelines::Input;
use crate::decide::plan;
use crate::error::{Error, Result};
use crate::model::ids::{RefName, RunId};
use crate::model::pull::OpenPull;
use crate::store::{BranchQueue, Effect};
use crate::tasks::watcher::poll::Poll;
use crate::tasks::watcher::pulls::{self, Recorded};

/// The queue's delays are multiples of the poll interval, so that one setting scales them all.
const POLLS_IN_FIRST_PAUSE: u32 = 4;
const POLLS_OF_GATHERING: u32 = 2;
const DELETION_BACKOFF: Duration = Duration::from_hours(1);
const LOG_TAIL_BYTES: u64 = 4 << 10;

struct Driver<'a> {
    poll: &'a Poll<'a>,
    base_ref: &'a RefName,
    open: &'a [OpenPull],
}

/// `queues` must have been read before this poll's fetch.
pub async fn drive(
    poll: &Poll<'_>,
    queues: &[(RefName, BranchState)],
    open: &[OpenPull],
    reviews: &mut ReviewCache,
) -> Result<()> {
    let mut first_error = None;
    for (base_ref, queue) in queues {
        let driven = Driver { poll, base_ref, open }.step(queue, reviews).await;
        first_error = first_error.or(driven.err());
    }
    if reviews.is_behind {
        poll.again();
    }
    delete_batch_refs(poll).await?;
    first_error.map_or(Ok(()), Err)
}

impl Driver<'_> {
    async fn step(&self, seen: &BranchState, reviews: &mut ReviewCache) -> Result<()> {
        let Self { poll, base_ref, open } = *self;
        let Some(base) = poll.refs.commits.get(&**base_ref) else {
            let entries: Vec<_> = seen.candidates.iter().map(|it| it.entry.clone()).collect();
            let eject = move |queue: &mut BranchState| {
                entries.iter().flat_map(|it| queue.eject(it, Ejection::BaseGone)).collect()
            };
            return self.change(HashMap::new(), eject).await.map(drop);
        };
        let world = observe::world(poll, seen, (base_ref, base), open, reviews).await?;
        let rules = Rules {
            batch_max: poll.repo.pulls.batch_max,
            first_pause: poll.settings.poll * POLLS_IN_FIRST_PAUSE,
            gathering: poll.settings.poll * POLLS_OF_GATHERING,
        };
        let evidence = evidence(poll, &world);
        let mut first_error = None;
        for action in
            self.change(evidence, move |queue| queue.step(&world, &rules, Timestamp::now())).await?
        {
            let entries = action.entries();
            let pushed = match action {
                Action::TestPull(candidate) => {
                    first_error = first_error.or(self.test_pull(&candidate, base).await.err());
                    continue;
                }
                Action::Build(request) => self.build(&request, base).await,
                Action::Land(batch) => self.land(batch).await,
                Action::Discard(_) | Action::Eject(..) | Action::Landed(..) => continue,
            };
            if let Err(error) = pushed {
                tracing::warn!("{error}");
                let is_refusal =
                    matches!(&error, Error::Git(it) if it.kind() == ErrorKind::Refused);
                let (why, now) = (error.to_string(), Timestamp::now());
                let back_off = move |queue: &mut BranchState| {
                    if is_refusal {
                        return queue.refused(&entries, why, &rules, now);
                    }
                    queue.back_off(why, &rules, now);
                    Vec::new()
                };
                self.change(HashMap::new(), back_off).await?;
                if is_refusal {
                    poll.again();
                }
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    async fn change(
        &self,
        evidence: HashMap<RunId, Evidence>,
        change: impl FnOnce(&mut BranchState) -> Vec<Action> + Send + 'static,
    ) -> Result<Vec<Action>> {
        let (repo, base_ref) = (self.poll.repo.name.clone(), self.base_ref.clone());
        self.poll
            .db
            .write(move |write| {
                BranchQueue { write, repo: &repo, base_ref: &base_ref, evidence }.change(change)
            })
            .await
    }

    async fn build(&self, request: &BatchRequest, base: &Sha) -> Result<()> {
        let (built, plan) =
            build::batch(self.poll, request, (self.base_ref, base), self.open).await?;
        let (repo, base_ref) = (self.poll.repo.name.clone(), self.base_ref.clone());
        let saving = self.poll.db.write(move |write| {
            if let Some(plan) = plan {
                write.apply(&repo, &plan.revision.key(), Input::Planned(plan))?;
            }
            BranchQueue::new(write, &repo, &base_ref).change(|queue| queue.built(built))?;
            write.afterwards(Effect::Poll(repo));
            Ok(())
        });
        saving.await
    }

    async fn land(&self, Batch { full_ref, base, sha, .. }: Batch) -> Result<()> {
        self.poll.mirror.fetch_commit(&full_ref, &sha).await?;
        self.poll.mirror.compare_and_swap(self.base_ref, Some(&base), &sha).await?;
        self.poll.again();
        Ok(())
    }

    async fn test_pull(&self, candidate: &Candidate, base: &Sha) -> Result<()> {
        let Some(pull) = self.open.iter().find(|pull| pull.id == candidate.pull) else {
            return Ok(());
        };
        self.poll.mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
        let Recorded { merged, is_new } = pulls::record(self.poll, pull, base).await?;
        if !is_new && merged.conflict.is_none() {
            let (gate, revision) = (merged.gate, merged.revision);
            let preflights = gate.files.iter().filter(|file| file.workflow.is_preflight);
            let preflights: Vec<_> = preflights
                .map(|file| file.name())
                .filter(|name| gate.required.iter().any(|it| it == name))
                .collect();
            let wanted: Vec<_> = plan::with_prerequisites(&gate.files, &preflights)
                .iter()
                .map(|file| file.name().to_owned())
                .collect();
            let retrying = self.poll.db.write(move |write| {
                for run in write.newest_runs(&revision.repo, &revision.key())? {
                    if wanted.contains(&run.workflow) && run.may_be_repeated() {
                        write.offer(Input::Retry { run: run.id, force: false })?;
                    }
                }
                Ok(())
            });
            retrying.await?;
        }
        self.poll.again();
        Ok(())
    }
}

/// The link and the log's tail of each failed run that may eject a pull in this step.
fn evidence(poll: &Poll<'_>, world: &World) -> HashMap<RunId, Evidence> {
    let preflights = world.eligibility.values().filter_map(|it| match it {
        Eligibility::Preflights(outcome) => Some(outcome),
        _ => None,
    });
    let of_failure = |outcome: &Outcome| {
        let Outcome::Failed(failure) = outcome else { return None };
        let (run, _) = failure.attempt.clone()?;
        Some((
            run.clone(),
            Evidence { link: poll.settings.link(&run), log_tail: log_tail(poll, &run) },
        ))
    };
    preflights.chain(&world.outcome).filter_map(of_failure).collect()
}

/// The log was masked as it was written.
fn log_tail(poll: &Poll<'_>, run: &RunId) -> Option<String> {
    let (mut file, mut bytes) = (File::open(poll.files.log(run)).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(LOG_TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(LOG_TAIL_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Deletes the refs of the batches that nobody needs.
async fn delete_batch_refs(poll: &Poll<'_>) -> Result<()> {
    let (db, repo) = (poll.db, &poll.repo.name);
    let (queues, mut expired) = db.read(|store| {
        Ok((store.branch_states(repo)?, store.expired_batch_refs(repo, Timestamp::now())?))
    })?;
    expired.retain(|full_ref| {
        queues
            .iter()
            .filter_map(|(_, queue)| queue.batch.as_ref())
            .all(|batch| batch.full_ref != *full_ref)
    });
    for full_ref in expired {
        let (deleted, repo) = (poll.mirror.delete_remote(&full_ref).await, repo.clone());
        let is_deleted = deleted.inspect_err(|error| tracing::warn!("{error}")).is_ok();
        let saving = db.write(move |write| match is_deleted {
            true => write.forget_batch_ref(&repo, &full_ref),
            false => write.keep_batch_ref(&repo, &full_ref, write.now + DELETION_BACKOFF),
        });
        saving.await?;
    }
    Ok(())
}
