//! Makes a batch's commits, pushes them, and plans their runs.

use jiff::Timestamp;
use nodewell_git::{MergeResult, NewCommit, Sha};

use super::observe;
use crate::decide::gate::Gate;
use crate::decide::merge_queue::branch_state::{Batch, Candidate, Member};
use crate::decide::merge_queue::commit_message;
use crate::decide::merge_queue::machine::{BatchRequest, Built, Ejection};
use crate::decide::pipelines::Plan;
use crate::error::{Error, Result};
use crate::model::ids::RefName;
use crate::model::pull::OpenPull;
use crate::model::summary::Summary;
use crate::settings::MergeStyle;
use crate::source::batch_ref;
use crate::source::merged::read_gate;
use crate::tasks::watcher::poll::Poll;

/// What becomes of a pull that is put on a commit.
enum Addition {
    Added(Member),
    Refused(Ejection),
}

/// The batch has no effect on the queue until the caller has saved it.
pub async fn batch(
    poll: &Poll<'_>,
    request: &BatchRequest,
    onto @ (base_ref, base): (&RefName, &Sha),
    open: &[OpenPull],
) -> Result<(Built, Option<Plan>)> {
    let Poll { db, repo, mirror, .. } = *poll;
    let (mut built, mut members, mut pulls) = (Built::default(), Vec::new(), Vec::new());
    let (mut sha, mut has_stranger, mut is_from_team) = (base.clone(), false, true);
    if let BatchRequest::Pulls(candidates) = request {
        for candidate in candidates {
            let Some(pull) = open.iter().find(|pull| pull.id == candidate.pull) else {
                continue;
            };
            mirror.fetch_commit(&pull.full_ref, &candidate.head).await?;
            if let Addition::Added(member) = add(poll, candidate, pull, &sha).await? {
                sha = member.commit.clone();
                members.push(member);
                pulls.push(pull.id.clone());
                has_stranger |= pull.is_from_stranger();
                is_from_team &= pull.is_from_team();
            } else if let Addition::Refused(ejection) = add(poll, candidate, pull, base).await? {
                // A pull that conflicts only with other members is not ejected, since they may
                // never land.
                built.ejections.push((candidate.entry.clone(), ejection));
            }
        }
        if members.is_empty() {
            return Ok((built, None));
        }
    }

    let Gate { files, required } = read_gate(mirror, (base_ref, base), &sha).await?;
    let (names, changed) = match request {
        BatchRequest::Pulls(_) => (required, mirror.changed_paths(base, &sha).await),
        BatchRequest::BaseCheck(workflow) => (vec![workflow.clone()], None),
    };
    let gates = files.iter().filter(|file| names.iter().any(|name| name == file.name()));
    let required: Vec<_> = gates.map(|file| observe::required(poll, file)).collect();
    if required.is_empty() {
        return Err(Error::Refused("no workflow would test the batch".to_owned()));
    }
    if members.is_empty() && required.iter().any(|it| it.other_runner.is_some()) {
        // The base's own commit may have a status already, from when it was a batch.
        let tree = mirror.tree_of(base).await?;
        sha = mirror
            .commit_as(&repo.pulls.committer, new_commit(&tree, &[base], "Check the base"))
            .await?;
    }

    let full_ref = batch_ref::generate(base_ref);
    let (name, kept) = (repo.name.clone(), full_ref.clone());
    db.write(move |write| write.keep_batch_ref(&name, &kept, Timestamp::UNIX_EPOCH)).await?;
    let revision = batch_ref::revision(&repo.name, (&full_ref, &sha), onto);
    mirror.compare_and_swap(&full_ref, None, &sha).await?;
    let mut plan = poll.planner().plan_batch(&files, &names, revision, changed);
    plan.summary = Summary { pulls, ..Summary::of_commit(&mirror.author_and_message(&sha).await?) };
    plan.mark_strangers(has_stranger);
    plan.mark_as_teams(is_from_team);
    built.batch =
        Some(Batch { full_ref, base: base.clone(), sha, members, required, is_landing: false });
    Ok((built, Some(plan)))
}

/// Makes the commit that puts the pull on `tip`.
async fn add(
    poll: &Poll<'_>,
    candidate @ Candidate { entry, head, .. }: &Candidate,
    pull: &OpenPull,
    tip: &Sha,
) -> Result<Addition> {
    let (mirror, committer) = (poll.mirror, &poll.repo.pulls.committer);
    let tree = match mirror.merged_tree(tip, head).await? {
        MergeResult::Clean(tree) => tree,
        MergeResult::Conflict(conflict) => {
            return Ok(Addition::Refused(Ejection::Conflict(conflict.as_reason(&pull.base_ref))));
        }
    };
    let is_squashed = poll.repo.pulls.merge == MergeStyle::Squash;
    let adds_nothing = match is_squashed {
        true => tree == mirror.tree_of(tip).await?,
        false => mirror.is_reachable(head, tip).await?,
    };
    if adds_nothing {
        return Ok(Addition::Refused(Ejection::NothingToLand));
    }
    let commits = mirror.commits_between(tip, head).await?;
    let commit = if is_squashed {
        let message = commit_message::squash(candidate, tip, &commits);
        let author = commits.first().map(|commit| &commit.author);
        mirror
            .commit_as(committer, NewCommit { author, ..new_commit(&tree, &[tip], &message) })
            .await?
    } else {
        let message = commit_message::merge(candidate, &commits);
        mirror.commit_as(committer, new_commit(&tree, &[tip, head], &message)).await?
    };
    Ok(Addition::Added(Member { entry: entry.clone(), commit, is_squashed }))
}

fn new_commit<'a>(tree: &'a Sha, parents: &'a [&'a Sha], message: &'a str) -> NewCommit<'a> {
    NewCommit { tree, parents, message, author: None, unix_seconds: Timestamp::now().as_second() }
}
