//! The open pulls, by the forge's word or by their refs.

use std::collections::BTreeMap;

use nodewell_git::{Mirror, Refs, Sha};

use super::RefPattern;
use crate::RequestError;
use crate::settings::Repo;

#[derive(Clone, Debug)]
pub struct OpenPull {
    pub id: String,
    pub full_ref: String,
    pub head: Sha,
    pub base_ref: String,
    pub on_forge: Option<nodewell_forge::Pull>,
}

impl OpenPull {
    fn from_forge(pull: nodewell_forge::Pull) -> Result<Self, RequestError> {
        Ok(Self {
            id: pull.id.clone(),
            full_ref: pull.head_ref.clone(),
            head: Sha::try_from(pull.head.clone())?,
            base_ref: pull.base_ref.clone(),
            on_forge: Some(pull),
        })
    }
}

pub async fn all_open(
    repo: &Repo,
    mirror: &Mirror,
    refs: &Refs,
) -> Result<Vec<OpenPull>, RequestError> {
    if let Some(forge) = &repo.forge {
        // One with no head, as after its fork was deleted, must not hide the others.
        let pulls = forge.open_pulls().await?.into_iter();
        return Ok(pulls.filter_map(|pull| OpenPull::from_forge(pull).ok()).collect());
    }
    let Some(base_ref) = &refs.default_branch else { return Ok(Vec::new()) };
    let patterns: Vec<_> = repo.pulls.refs.iter().map(RefPattern::as_str).collect();
    let listed = mirror.list_remote(&patterns).await?;
    let mut pulls = BTreeMap::new();
    for pattern in &repo.pulls.refs {
        for (full_ref, head) in listed.iter().filter(|(full_ref, _)| *full_ref != base_ref) {
            let Some(id) = pattern.id_in(full_ref) else { continue };
            // By length first, so that numbers come in their order.
            pulls.entry((id.len(), id)).or_insert_with(|| OpenPull {
                id: id.to_owned(),
                full_ref: full_ref.clone(),
                head: head.clone(),
                base_ref: base_ref.clone(),
                on_forge: None,
            });
        }
    }
    Ok(pulls.into_values().collect())
}

/// In the order of `ids`, or an error for the first that is not open.
pub async fn find_open(
    repo: &Repo,
    mirror: &Mirror,
    refs: &Refs,
    ids: &[&str],
) -> Result<Vec<OpenPull>, RequestError> {
    let open = all_open(repo, mirror, refs).await?;
    let find = |id: &&str| {
        open.iter().find(|pull| pull.id == *id).cloned().ok_or_else(|| {
            let patterns: Vec<_> = repo.pulls.refs.iter().map(RefPattern::as_str).collect();
            RequestError::NotFound(match repo.forge {
                Some(_) => format!("{} has no open pull {id:?}", repo.name),
                None => format!("{} has no pull {id:?} in {}", repo.name, patterns.join(" or ")),
            })
        })
    };
    ids.iter().map(find).collect()
}
