//! Makes a batch's commits, pushes them, and plans their runs.

use jiff::Timestamp;
use nodewell_git::{self as git, NewCommit, Sha};

use super::lane::{Batch, Candidate, Member};
use super::machine::{Built, Ejection, Order};
use super::{batch_ref, words};
use crate::RequestError;
use crate::pulls::gate::Gate;
use crate::pulls::{MergeStyle, OpenPull};
use crate::run::Run;
use crate::watch::Poll;

impl Poll<'_> {
    /// Nothing of it counts until the caller has saved it.
    pub(super) async fn build(
        &self,
        order: &Order,
        onto @ (base_ref, base): (&str, &Sha),
        open: &[OpenPull],
    ) -> Result<(Built, Vec<Run>), RequestError> {
        let Self { ci, repo, mirror, .. } = self;
        let (mut built, mut members) = (Built::default(), Vec::new());
        let mut sha = base.clone();
        if let Order::Pulls(candidates) = order {
            for candidate in candidates {
                let Some(pull) = open.iter().find(|pull| pull.id == candidate.pull) else {
                    continue;
                };
                mirror.fetch_commit(&pull.full_ref, &candidate.head).await?;
                if let Ok(member) = self.add(candidate, pull, &sha).await? {
                    sha = member.commit.clone();
                    members.push(member);
                } else if let Err(ejection) = self.add(candidate, pull, base).await? {
                    // One that clashes only with the others waits: they may never land.
                    built.ejections.push((candidate.entry.clone(), ejection));
                }
            }
            if members.is_empty() {
                return Ok((built, Vec::new()));
            }
        }

        let Gate { files, required } = Gate::read(mirror, onto, &sha).await?;
        let (names, changed) = match order {
            Order::Pulls(_) => (required, mirror.changed_paths(base, &sha).await),
            Order::BaseCheck(workflow) => (vec![workflow.clone()], None),
        };
        let gates = files.iter().filter(|file| names.contains(&file.workflow.job.name));
        let required: Vec<_> = gates.map(|file| self.required(&file.workflow)).collect();
        if required.is_empty() {
            return Err(RequestError::Refused("no workflow would test the batch".to_owned()));
        }
        if members.is_empty() && required.iter().any(|it| it.other_taker.is_some()) {
            // The base's own commit may have a status already, from when it was a batch.
            let tree = mirror.tree_of(base).await?;
            sha = mirror.commit(new_commit(&tree, &[base], "Check the base")).await?;
        }

        let full_ref = batch_ref::generate(base_ref);
        ci.state().store.keep_batch_ref(&repo.name, &full_ref, Timestamp::UNIX_EPOCH)?;
        mirror.compare_and_swap(&full_ref, None, &sha).await?;
        let subject = batch_ref::subject(&repo.name, &full_ref, &sha, onto);
        let runs = self.plan_batch(&files, &names, &subject, changed);
        built.batch =
            Some(Batch { full_ref, base: base.clone(), sha, members, required, is_landing: false });
        Ok((built, runs))
    }

    /// Makes the commit that puts the pull on `tip`.
    async fn add(
        &self,
        Candidate { entry, head, title, .. }: &Candidate,
        pull: &OpenPull,
        tip: &Sha,
    ) -> Result<Result<Member, Ejection>, git::Error> {
        let mirror = &self.mirror;
        let tree = match mirror.merged_tree(tip, head).await? {
            git::MergeResult::Clean(tree) => tree,
            git::MergeResult::Conflict(conflict) => {
                return Ok(Err(Ejection::Conflict(conflict.as_reason(&pull.base_ref))));
            }
        };
        let is_squashed = self.repo.pulls.merge == MergeStyle::Squash;
        let adds_nothing = match is_squashed {
            true => tree == mirror.tree_of(tip).await?,
            false => mirror.is_reachable(head, tip).await?,
        };
        if adds_nothing {
            return Ok(Err(Ejection::NothingToLand));
        }
        let commits = mirror.commits_between(tip, head).await?;
        let label = words::label(&pull.full_ref, &pull.id);
        let commit = if is_squashed {
            let message = words::squash_message(&label, title.as_deref(), &commits);
            let author = commits.first().map(|commit| &commit.author);
            mirror.commit(NewCommit { author, ..new_commit(&tree, &[tip], &message) }).await?
        } else {
            let message = words::merge_message(&label, title.as_deref(), &commits);
            mirror.commit(new_commit(&tree, &[tip, head], &message)).await?
        };
        Ok(Ok(Member { entry: entry.clone(), commit, is_squashed }))
    }
}

fn new_commit<'a>(tree: &'a Sha, parents: &'a [&'a Sha], message: &'a str) -> NewCommit<'a> {
    NewCommit { tree, parents, message, author: None, unix_seconds: Timestamp::now().as_second() }
}
