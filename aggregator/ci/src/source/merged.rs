//! The commit that a pull is tested at, and what any tested commit must pass.

use nodewell_git::{MergeResult, Mirror, Sha};
use nodewell_runner::workflows;
use nodewell_workflow::Event;

use crate::decide::gate::Gate;
use crate::error::Result;
use crate::model::ids::RepoName;
use crate::model::pull::OpenPull;
use crate::model::revision::{Merge, Revision};

pub struct Merged {
    /// With a conflict there is no commit to test, and the pull's head stands for it.
    pub revision: Revision,
    pub conflict: Option<String>,
    pub gate: Gate,
}

impl Merged {
    /// The mirror must have both commits.
    pub async fn new(
        mirror: &Mirror,
        repo: &RepoName,
        pull: &OpenPull,
        base: &Sha,
    ) -> Result<Self> {
        let OpenPull { id, full_ref, head, base_ref, .. } = pull.clone();
        let (sha, conflict) = match mirror.merge(base, &head).await? {
            MergeResult::Clean(sha) => (sha, None),
            MergeResult::Conflict(conflict) => (head.clone(), Some(conflict.as_reason(&base_ref))),
        };
        let tree = if conflict.is_some() { base } else { &sha };
        let gate = read_gate(mirror, (&base_ref, base), tree).await?;
        let merge = Some(Merge { pull: Some(id), head, base_ref, base: base.clone() });
        let revision = Revision { repo: repo.clone(), event: Event::Pull, full_ref, sha, merge };
        Ok(Self { revision, conflict, gate })
    }
}

pub async fn read_gate(mirror: &Mirror, (base_ref, base): (&str, &Sha), sha: &Sha) -> Result<Gate> {
    let on_base = workflows::read_commit(mirror, base).await?;
    Ok(Gate::new(base_ref, on_base, workflows::read_commit(mirror, sha).await?))
}
