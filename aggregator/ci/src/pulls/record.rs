//! Records the runs of pulls that are new or have moved, and ends those that nobody needs.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_runner::spec::Interrupt;

use super::{Merged, OpenPull, approval, list};
use crate::RequestError;
use crate::run::{Cause, Hold, Status};
use crate::service::State;
use crate::store::{self, KnownPull, Tested};
use crate::watch::Poll;

const SUPERSEDED: &str = "superseded by a newer commit";
const CLOSED: &str = "the pull was closed";
/// For so long after its last push, a pull with a conflict is merged again when its base moves.
const CONFLICT_WATCH: Duration = Duration::from_secs(14 * 86_400);

impl Poll<'_> {
    /// Gives the open pulls, and the first error of a single one, which holds up no other.
    pub(crate) async fn record_pulls(
        &self,
    ) -> Result<(Vec<OpenPull>, Option<RequestError>), RequestError> {
        let Self { ci, repo, mirror, refs, .. } = self;
        let open = list::all_open(repo, mirror, refs).await?;
        let mut known = self.known_pulls(&open)?;
        let mut first_error = None;
        for pull in &open {
            let known = known.remove(&pull.id);
            if let Some(base) = refs.commits.get(&pull.base_ref)
                && needs_runs(pull, known.as_ref(), base, Timestamp::now())
            {
                // A forge names a new head a moment before it serves it.
                if let Err(error) = mirror.fetch_commit(&pull.full_ref, &pull.head).await {
                    tracing::warn!("{}: pull {} waits: {error}", repo.name, pull.id);
                } else if let Err(error) = self.record_pull(pull, base).await {
                    first_error.get_or_insert(error);
                }
            }
        }
        let state = ci.state();
        state.store.atomically(|| {
            known.values().try_for_each(|closed| self.close(&state, closed))?;
            approval::release_approved(&state.store, repo, &open)
        })?;
        ci.queue_changed.notify_one();
        Ok((open, first_error))
    }

    /// Refs outlive their pulls, so those that are there at first sight are taken as old.
    fn known_pulls(&self, open: &[OpenPull]) -> store::Result<HashMap<String, KnownPull>> {
        let (state, repo) = (self.ci.state(), &self.repo.name);
        let store = &state.store;
        store.atomically(|| {
            if self.repo.forge.is_none() && store.see_pull_refs(repo)? {
                let count = open.len();
                tracing::info!("{repo}: {count} refs of pulls are there already; each runs once it moves or is queued");
                for pull in open {
                    store.save_pull(repo, &known_pull(pull, None))?;
                }
            }
            Ok(store.pulls(repo)?.into_iter().map(|pull| (pull.id.clone(), pull)).collect())
        })
    }

    /// The mirror has the pull's head. Gives the ids of the runs that were not on record yet.
    pub(crate) async fn record_pull(
        &self,
        pull: &OpenPull,
        base: &Sha,
    ) -> Result<(Tested, Vec<String>), RequestError> {
        let Self { ci, repo, mirror, .. } = self;
        let Merged { subject, conflict, gate } =
            Merged::new(mirror, &repo.name, pull, base).await?;
        let changed = mirror.changed_paths(base, &subject.sha).await;
        let mut runs = self.plan(&gate.files, &subject, changed.as_deref());
        let state = ci.state();
        let store = &state.store;
        let lacks_approval = pull.lacks_approval(store, repo)?;
        for run in &mut runs {
            run.schedule.lacks_approval = lacks_approval;
            if conflict.is_some() {
                run.end(Status::Failure, conflict.clone(), Timestamp::now());
                run.cause = Some(Cause::Code);
            }
        }
        let tested = Tested { base: base.clone(), sha: subject.sha.clone(), conflict };
        let mut known = known_pull(pull, Some(tested.clone()));
        let before = store.pull(&repo.name, &pull.id)?.filter(|old| old.head == pull.head);
        known.seen_at = before.as_ref().map_or(known.seen_at, |old| old.seen_at);
        let is_retargeted = before.is_some_and(|old| has_another_base(pull, &old));
        let recorded = store.runs_of(&subject)?;
        let mut older = store.pending_runs_of_pull(&repo.name, &pull.id)?;
        older.retain(|run| {
            run.sha != subject.sha
                && (!run.schedule.outlives_newer_push || run.schedule.lacks_approval)
        });
        let mut new_runs = Vec::new();
        store.atomically(|| {
            for old in older {
                state.cancel(old, Interrupt::Superseded(SUPERSEDED.to_owned()))?;
            }
            for run in runs {
                match recorded.iter().find(|old| old.workflow == run.workflow).cloned() {
                    None => {
                        store.save(&run)?;
                        ci.log_mistakes(&run, &gate.files);
                        new_runs.push(run.id);
                    }
                    Some(mut old) if old.schedule.hold == Some(Hold::After) => {
                        old.start_over();
                        store.save(&old)?;
                    }
                    Some(mut old) => {
                        if old.take_back(&[SUPERSEDED, CLOSED]) {
                            store.save(&old)?;
                        } else if is_retargeted {
                            // The head's status is still that of the other base.
                            store.tell_again(&old)?;
                        }
                    }
                }
            }
            store.save_pull(&repo.name, &known)
        })?;
        ci.queue_changed.notify_one();
        Ok((tested, new_runs))
    }

    fn close(&self, state: &State, pull: &KnownPull) -> store::Result<()> {
        let (store, repo) = (&state.store, &self.repo.name);
        // Those of a pull that has landed finish, so that it is not left with a red status.
        if !store.has_landed(repo, &pull.id, &pull.head)? {
            for run in store.pending_runs_of_pull(repo, &pull.id)? {
                state.cancel(run, Interrupt::Cancelled(CLOSED.to_owned()))?;
            }
        }
        store.forget_pull(repo, &pull.id)
    }
}

fn known_pull(pull: &OpenPull, tested: Option<Tested>) -> KnownPull {
    let OpenPull { id, head, base_ref, .. } = pull.clone();
    KnownPull { id, head, base_ref, seen_at: Timestamp::now(), tested }
}

/// A base that moves starts no runs, since every landing would then run every open pull.
fn needs_runs(pull: &OpenPull, known: Option<&KnownPull>, base: &Sha, now: Timestamp) -> bool {
    let Some(known) = known.filter(|known| known.head == pull.head) else { return true };
    let Some(tested) = &known.tested else { return pull.on_forge.is_some() };
    let may_merge_now = tested.conflict.is_some() && tested.base != *base;
    has_another_base(pull, known) || (may_merge_now && now < known.seen_at + CONFLICT_WATCH)
}

fn has_another_base(pull: &OpenPull, known: &KnownPull) -> bool {
    pull.on_forge.is_some() && known.base_ref != pull.base_ref
}
