//! Lists the open pulls, from the forge or from their refs.

use std::collections::BTreeMap;

use nodewell_git::{Mirror, Refs, Sha};

use crate::error::{Error, Result};
use crate::model::ids::PullId;
use crate::model::pull::OpenPull;
use crate::settings::{RefPattern, Repo};

pub async fn all_open(repo: &Repo, mirror: &Mirror, refs: &Refs) -> Result<Vec<OpenPull>> {
    if let Some(forge) = &repo.forge {
        // A pull with no head, as after its fork was deleted, must not hide the others.
        let pulls = forge.open_pulls().await?.into_iter();
        return Ok(pulls.filter_map(from_forge).collect());
    }
    let Some(base_ref) = refs.default_branch.as_deref() else { return Ok(Vec::new()) };
    let patterns: Vec<_> = repo.pulls.refs.iter().map(RefPattern::as_str).collect();
    let listed = mirror.list_remote(&patterns).await?;
    let mut pulls = BTreeMap::new();
    for pattern in &repo.pulls.refs {
        for (full_ref, head) in listed.iter().filter(|(full_ref, _)| *full_ref != base_ref) {
            let Some(id) = pattern.id_in(full_ref) else { continue };
            // Sort by length first, so that numeric ids come in numeric order.
            pulls.entry((id.len(), id)).or_insert_with(|| OpenPull {
                id: id.into(),
                full_ref: full_ref.into(),
                head: head.clone(),
                base_ref: base_ref.into(),
                on_forge: None,
            });
        }
    }
    Ok(pulls.into_values().collect())
}

/// Returns the pulls in the order of `ids`, or an error for the first that is not open.
pub async fn find_open(
    repo: &Repo,
    mirror: &Mirror,
    refs: &Refs,
    ids: &[&PullId],
) -> Result<Vec<OpenPull>> {
    let open = all_open(repo, mirror, refs).await?;
    let find = |id: &&PullId| {
        open.iter().find(|pull| pull.id == **id).cloned().ok_or_else(|| {
            let patterns: Vec<_> = repo.pulls.refs.iter().map(RefPattern::as_str).collect();
            Error::NotFound(match repo.forge {
                Some(_) => format!("{} has no open pull {id:?}", repo.name),
                None => format!("{} has no pull {id:?} in {}", repo.name, patterns.join(" or ")),
            })
        })
    };
    ids.iter().map(find).collect()
}

pub fn from_forge(pull: nodewell_forge::Pull) -> Option<OpenPull> {
    Some(OpenPull {
        id: (&pull.id).into(),
        full_ref: (&pull.head_ref).into(),
        head: Sha::try_from(pull.head.clone()).ok()?,
        base_ref: (&pull.base_ref).into(),
        on_forge: Some(pull),
    })
}
