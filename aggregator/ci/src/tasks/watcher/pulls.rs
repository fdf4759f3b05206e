//! Records the pipelines of pulls that are new or have moved, and ends the runs that nobody needs.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::Sha;

use super::poll::Poll;
use super::unfetched::Unfetched;
use crate::decide::pipelines::Input;
use crate::decide::plan::Diff;
use crate::error::{Error, Result};
use crate::model::ids::{PullId, RepoName};
use crate::model::pull::{KnownPull, OpenPull, Tested};
use crate::model::revision::RefKey;
use crate::model::state::Cancellation;
use crate::model::summary::Summary;
use crate::source::merged::Merged;
use crate::source::pulls;
use crate::store::{Store, Transaction};

/// For this long after its last push, a conflicting pull is merged again when its base moves.
const CONFLICT_WATCH: Duration = Duration::from_hours(14 * 24);

pub struct Recorded {
    pub merged: Merged,
    /// False if the pull's newest pipeline already tests this merge.
    pub is_new: bool,
}

/// Returns the open pulls, and the first error that one of them had. Such an error stops no other
/// pull.
pub async fn record_all(
    poll: &Poll<'_>,
    unfetched: &mut Unfetched,
) -> Result<(Vec<OpenPull>, Option<Error>)> {
    let Poll { db, repo, mirror, refs, .. } = *poll;
    let open = pulls::all_open(repo, mirror, refs).await?;
    let mut known = known_pulls(poll, &open).await?;
    let mut first_error = None;
    for pull in &open {
        let known = known.remove(&pull.id);
        if let Some(base) = refs.commits.get(&*pull.base_ref)
            && needs_runs(pull, known.as_ref(), base, Timestamp::now())
            && unfetched.fetch(poll, pull).await
            && let Err(error) = record(poll, pull, base).await
        {
            first_error.get_or_insert(error);
        }
    }
    let first_error = unfetched.problem(&open).or(first_error);
    let approved = db.read(|store| newly_approved(store, poll, &open))?;
    if !known.is_empty() || !approved.is_empty() {
        let repo = repo.name.clone();
        let saving = db.write(move |write| {
            known.values().try_for_each(|closed| close(write, &repo, closed))?;
            approved
                .into_iter()
                .try_for_each(|(key, head)| write.apply(&repo, &key, Input::Approved(head)))
        });
        saving.await?;
    }
    Ok((open, first_error))
}

/// The mirror must have the pull's head.
pub async fn record(poll: &Poll<'_>, pull: &OpenPull, base: &Sha) -> Result<Recorded> {
    let Poll { db, repo, mirror, .. } = *poll;
    let merged = Merged::new(mirror, &repo.name, pull, base).await?;
    let Merged { revision, conflict, gate } = &merged;
    let changed = mirror.changed_paths(base, &revision.sha).await;
    let diff = changed.as_deref().map_or(Diff::Unknown, Diff::FromBase);
    let mut plan = poll.planner().plan(&gate.files, revision.clone(), diff);
    conflict.iter().for_each(|conflict| plan.fail_all(conflict));
    plan.summary = Summary::of_commit(&mirror.author_and_message(&pull.head).await?);
    plan.summary.branch = pull.branch(poll.refs);
    plan.mark_strangers(pull.is_from_stranger());
    plan.mark_as_teams(pull.is_from_team());
    plan.lacks_approval = db.read(|store| store.lacks_approval(repo, pull))?;

    let tested =
        Tested { base: base.clone(), sha: revision.sha.clone(), conflict: conflict.clone() };
    let (repo, key, mut known) =
        (repo.name.clone(), revision.key(), known_pull(pull, Some(tested)));
    let saving = db.write(move |write| {
        let before = write.pull(&repo, &known.id)?.filter(|old| old.head == known.head);
        known.seen_at = before.map_or(known.seen_at, |old| old.seen_at);
        write.save_pull(&repo, &known)?;
        let id = plan.id.clone();
        write.apply(&repo, &key, Input::Planned(plan))?;
        Ok(write.pipeline(&id)?.is_some())
    });
    Ok(Recorded { is_new: saving.await?, merged })
}

/// Refs outlive their pulls, so those that are there at first sight are taken as old.
async fn known_pulls(poll: &Poll<'_>, open: &[OpenPull]) -> Result<HashMap<PullId, KnownPull>> {
    let (db, repo) = (poll.db, &poll.repo.name);
    if poll.repo.forge.is_none() && !db.read(|store| store.has_seen_pull_refs(repo))? {
        let (repo, old): (_, Vec<_>) =
            (repo.clone(), open.iter().map(|it| known_pull(it, None)).collect());
        let saving = db.write(move |write| {
            write.see_pull_refs(&repo)?;
            old.iter().try_for_each(|pull| write.save_pull(&repo, pull))
        });
        saving.await?;
        tracing::info!(
            "{} refs of pulls are there already; each runs once it moves or is queued",
            open.len()
        );
    }
    Ok(db
        .read(|store| store.pulls(repo))?
        .into_iter()
        .map(|pull| (pull.id.clone(), pull))
        .collect())
}

/// The pulls whose runs wait for an approval that has been given, or is needed no more.
fn newly_approved(store: &Store, poll: &Poll<'_>, open: &[OpenPull]) -> Result<Vec<(RefKey, Sha)>> {
    let (mut waiting, mut approved) =
        (store.pending_merge_runs(&poll.repo.name, None)?, Vec::new());
    waiting.retain(|run| run.marks.lacks_approval);
    for pull in open {
        let key = RefKey::of_merges(pull.full_ref.clone());
        if waiting.iter().any(|run| run.revision.key() == key && *run.revision.head() == pull.head)
            && !store.lacks_approval(poll.repo, pull)?
        {
            approved.push((key, pull.head.clone()));
        }
    }
    Ok(approved)
}

fn close(write: &Transaction<'_>, repo: &RepoName, pull: &KnownPull) -> Result<()> {
    // A landed pull's runs are left to finish, so that it does not end with a red status.
    if !write.has_landed(repo, &pull.id, &pull.head)? {
        write.cancel(write.pending_merge_runs(repo, Some(&pull.id))?, Cancellation::PullClosed)?;
    }
    write.forget_pull(repo, &pull.id)
}

fn known_pull(pull: &OpenPull, tested: Option<Tested>) -> KnownPull {
    let OpenPull { id, head, base_ref, .. } = pull.clone();
    KnownPull { id, head, base_ref, seen_at: Timestamp::now(), tested }
}

/// A base that moves starts no runs, since every landing would then run every open pull.
fn needs_runs(pull: &OpenPull, known: Option<&KnownPull>, base: &Sha, now: Timestamp) -> bool {
    let Some(known) = known.filter(|known| known.head == pull.head) else { return true };
    let Some(tested) = &known.tested else { return pull.on_forge.is_some() };
    let has_another_base = pull.on_forge.is_some() && known.base_ref != pull.base_ref;
    let may_merge_now = tested.conflict.is_some() && tested.base != *base;
    has_another_base || (may_merge_now && now < known.seen_at + CONFLICT_WATCH)
}
