//! The ref of a batch, `refs/nodewell/batches/ID/BRANCH`, from which anyone can run it.

use nodewell_git::{Mirror, Refs, Sha};
use nodewell_runner::spec::{Merge, Revision};
use nodewell_workflow::{Event, WorkflowFile};

use crate::pulls::gate::Gate;
use crate::{RequestError, plan};

pub const PREFIX: &str = "refs/nodewell/batches/";

pub fn generate(base_ref: &str) -> String {
    format!("{PREFIX}{}/{}", nodewell_base::random_id(10), branch(base_ref))
}

pub fn branch(base_ref: &str) -> &str {
    base_ref.strip_prefix("refs/heads/").unwrap_or(base_ref)
}

pub fn subject(repo: &str, full_ref: &str, sha: &Sha, (base_ref, base): (&str, &Sha)) -> Revision {
    let merge =
        Merge { pull: None, head: sha.clone(), base_ref: base_ref.to_owned(), base: base.clone() };
    Revision {
        repo: repo.to_owned(),
        event: Event::Batch,
        full_ref: full_ref.to_owned(),
        sha: sha.clone(),
        merge: Some(merge),
    }
}

/// Fetches a batch that was built elsewhere. `refs` are no older than it.
pub async fn fetch(
    mirror: &Mirror,
    refs: &Refs,
    repo: &str,
    (full_ref, sha): (&str, &Sha),
) -> Result<(Revision, Gate), RequestError> {
    let no_base = || RequestError::NotFound(format!("{full_ref} is not built on a branch"));
    let name = full_ref.strip_prefix(PREFIX).and_then(|rest| rest.split_once('/'));
    let base_ref = format!("refs/heads/{}", name.ok_or_else(no_base)?.1);
    let tip = refs.commits.get(&base_ref).ok_or_else(no_base)?;
    mirror.fetch_commit(full_ref, sha).await?;
    let base = mirror.merge_base(tip, sha).await?.ok_or_else(no_base)?;
    let gate = Gate::read(mirror, (&base_ref, &base), sha).await?;
    Ok((subject(repo, full_ref, sha, (&base_ref, &base)), gate))
}

/// The named workflows and all that they wait for, each once and in order.
pub fn with_prerequisites<'a>(
    files: &'a [WorkflowFile],
    names: &[String],
) -> Vec<&'a WorkflowFile> {
    let wanted: Vec<_> = names.iter().flat_map(|it| plan::with_prerequisites(files, it)).collect();
    files.iter().filter(|file| wanted.iter().any(|it| it.path == file.path)).collect()
}
