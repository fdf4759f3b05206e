//! The ref of a batch, `refs/nodewell/batches/ID/BRANCH`, from which anyone can run it.

use nodewell_git::{Mirror, Refs, Sha};
use nodewell_workflow::Event;

use super::merged::read_gate;
use crate::decide::gate::Gate;
use crate::error::{Error, Result};
use crate::model::ids::{RefName, RepoName};
use crate::model::revision::{Merge, Revision};

pub const PREFIX: &str = "refs/nodewell/batches/";

pub fn generate(base_ref: &RefName) -> RefName {
    format!("{PREFIX}{}/{}", nodewell_base::random_id(10), base_ref.branch()).into()
}

pub fn revision(
    repo: &RepoName,
    (full_ref, sha): (&RefName, &Sha),
    (base_ref, base): (&RefName, &Sha),
) -> Revision {
    let merge =
        Merge { pull: None, head: sha.clone(), base_ref: base_ref.clone(), base: base.clone() };
    Revision {
        repo: repo.clone(),
        event: Event::Batch,
        full_ref: full_ref.clone(),
        sha: sha.clone(),
        merge: Some(merge),
    }
}

/// Fetches a batch that was built elsewhere. `refs` must have been read after it was pushed.
pub async fn fetch(
    mirror: &Mirror,
    refs: &Refs,
    repo: &RepoName,
    batch @ (full_ref, sha): (&RefName, &Sha),
) -> Result<(Revision, Gate)> {
    let no_base = || Error::NotFound(format!("{full_ref} is not built on a branch"));
    let name = full_ref.strip_prefix(PREFIX).and_then(|rest| rest.split_once('/'));
    let base_ref = RefName::from(format!("refs/heads/{}", name.ok_or_else(no_base)?.1));
    let tip = refs.commits.get(&*base_ref).ok_or_else(no_base)?;
    mirror.fetch_commit(full_ref, sha).await?;
    let base = mirror.merge_base(tip, sha).await?.ok_or_else(no_base)?;
    let gate = read_gate(mirror, (&base_ref, &base), sha).await?;
    Ok((revision(repo, batch, (&base_ref, &base)), gate))
}
