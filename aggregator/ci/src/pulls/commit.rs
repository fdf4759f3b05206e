//! The commit that a pull is tested at, and the workflows of any tested commit.

use nodewell_git::{self as git, MergeResult, Mirror, Sha};
use nodewell_runner::Fault;
use nodewell_runner::spec::{Merge, Revision};
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};

use super::OpenPull;
use super::gate::Gate;

pub struct Merged {
    /// With a conflict there is no commit to test, and the pull's head stands for it.
    pub subject: Revision,
    pub conflict: Option<String>,
    pub gate: Gate,
}

impl Merged {
    /// The mirror has both commits.
    pub async fn new(
        mirror: &Mirror,
        repo: &str,
        pull: &OpenPull,
        base: &Sha,
    ) -> Result<Self, git::Error> {
        let OpenPull { id, full_ref, head, base_ref, .. } = pull.clone();
        let (sha, conflict) = match mirror.merge(base, &head).await? {
            MergeResult::Clean(sha) => (sha, None),
            MergeResult::Conflict(conflict) => (head.clone(), Some(conflict.as_reason(&base_ref))),
        };
        let tree = if conflict.is_some() { base } else { &sha };
        let gate = Gate::read(mirror, (&base_ref, base), tree).await?;
        let merge = Merge { pull: Some(id), head, base_ref, base: base.clone() };
        let subject = Revision {
            repo: repo.to_owned(),
            event: Event::Pull,
            full_ref,
            sha,
            merge: Some(merge),
        };
        Ok(Self { subject, conflict, gate })
    }
}

impl Gate {
    pub async fn read(
        mirror: &Mirror,
        (base_ref, base): (&str, &Sha),
        sha: &Sha,
    ) -> Result<Self, git::Error> {
        let on_base = workflows::read_commit(mirror, base).await?;
        Ok(Self::new(base_ref, on_base, workflows::read_commit(mirror, sha).await?))
    }
}

/// Makes the commit again if the mirror lacks it: mirrors are in no backup, and may be deleted.
pub async fn workflow_files(
    mirror: &Mirror,
    subject: &Revision,
) -> Result<Vec<WorkflowFile>, Fault> {
    let Revision { full_ref, sha, merge, .. } = subject;
    let unreadable = |error| Fault::infrastructure(format!("cannot read {sha}: {error}"));
    let is_here = mirror.has(sha).await;
    if !is_here {
        mirror.update().await.map_err(Fault::infrastructure)?;
    }
    let Some(merge) = merge else {
        return workflows::read_commit(mirror, sha).await.map_err(unreadable);
    };
    let had_conflict = merge.pull.is_some() && *sha == merge.head;
    if !is_here {
        mirror.fetch_commit(full_ref, &merge.head).await.map_err(Fault::infrastructure)?;
    }
    if had_conflict || (!is_here && merge.pull.is_some()) {
        match mirror.merge(&merge.base, &merge.head).await.map_err(Fault::infrastructure)? {
            MergeResult::Clean(again) if again == *sha => {}
            MergeResult::Clean(_) => {
                return Err(Fault::infrastructure("git now merges it otherwise; push again"));
            }
            MergeResult::Conflict(conflict) => {
                return Err(Fault::step_failed(conflict.as_reason(&merge.base_ref)));
            }
        }
    }
    Ok(Gate::read(mirror, (&merge.base_ref, &merge.base), sha).await.map_err(unreadable)?.files)
}
