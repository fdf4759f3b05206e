//! Runs our share of the batches that another aggregator's queue has pushed.

use std::collections::BTreeSet;

use nodewell_git::Sha;
use nodewell_workflow::Event;

use crate::decide::pipelines::Input;
use crate::error::Result;
use crate::model::ids::RefName;
use crate::model::pull::OpenPull;
use crate::model::state::Cancellation;
use crate::model::summary::Summary;
use crate::source::batch_ref::{self, PREFIX};
use crate::tasks::watcher::poll::Poll;

/// `followed` are the batches that need no second look.
pub async fn follow_batches(
    poll: &Poll<'_>,
    open: &[OpenPull],
    followed: &mut BTreeSet<RefName>,
) -> Result<()> {
    let listed = poll.mirror.list_remote(&[&format!("{PREFIX}*")]).await?;
    followed.retain(|full_ref| listed.contains_key(&**full_ref));
    for (full_ref, sha) in &listed {
        let full_ref = RefName::from(full_ref);
        if !followed.contains(&full_ref) && follow(poll, open, (&full_ref, sha)).await? {
            followed.insert(full_ref);
        }
    }
    let mut orphans = poll.db.read(|store| store.pending_merge_runs(&poll.repo.name, None))?;
    orphans.retain(|run| {
        run.revision.event == Event::Batch && !listed.contains_key(&*run.revision.full_ref)
    });
    if orphans.is_empty() {
        return Ok(());
    }
    poll.db
        .write(|write| {
            orphans.into_iter().try_for_each(|run| write.cancel(vec![run], Cancellation::BatchGone))
        })
        .await
}

/// Returns whether the batch could be read.
async fn follow(
    poll: &Poll<'_>,
    open: &[OpenPull],
    batch @ (_, sha): (&RefName, &Sha),
) -> Result<bool> {
    let Poll { db, repo, mirror, .. } = *poll;
    // Fetch after the listing, so that a batch's base is never newer than our copy.
    let refs = mirror.update().await?;
    let fetched = batch_ref::fetch(mirror, &refs, &repo.name, batch).await;
    // The other aggregator may delete a batch at any moment.
    let Ok((revision, gate)) = fetched.inspect_err(|error| tracing::info!("{error}")) else {
        return Ok(false);
    };
    let is_current = revision.merge.as_ref().filter(|merge| {
        refs.commits.get(&*merge.base_ref) == Some(&merge.base) && merge.base != *sha
    });
    if let Some(merge) = is_current {
        let changed = mirror.changed_paths(&merge.base, sha).await;
        let mut plan =
            poll.planner().plan_batch(&gate.files, &gate.required, revision.clone(), changed);
        plan.summary = Summary::of_commit(&mirror.author_and_message(sha).await?);
        // The ref does not say which pulls are in the batch, so assume any stranger's pull that is
        // not waiting for approval.
        let mut has_stranger = false;
        for pull in open.iter().filter(|pull| pull.is_from_stranger()) {
            has_stranger |= !db.read(|store| store.lacks_approval(repo, pull))?;
        }
        plan.mark_strangers(has_stranger);
        db.write(move |write| write.apply(&revision.repo, &revision.key(), Input::Planned(plan)))
            .await?;
    }
    Ok(true)
}
