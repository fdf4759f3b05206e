//! The messages about caches.

use std::io;

use jiff::Timestamp;
use nodewell_git::{Remote, Sha};
use nodewell_runner::cache::{Key, Listed, Store};
use serde::{Deserialize, Serialize};

use super::refs::full_names;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cache {
    pub repo: String,
    pub workflow: String,
    #[serde(rename = "ref")]
    pub full_ref: String,
    /// Null with the shell executor.
    pub image: Option<String>,
    pub with_secrets: bool,
    #[cfg_attr(test, schemars(with = "String"))]
    pub sha: Sha,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub saved_at: Timestamp,
    pub unpacked_bytes: u64,
    pub size_bytes: u64,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub used_at: Timestamp,
    pub in_use: bool,
}

impl From<Listed> for Cache {
    fn from(Listed { description, size_bytes, used_at, in_use }: Listed) -> Self {
        let key = description.key;
        Self {
            repo: key.repo,
            workflow: key.workflow,
            full_ref: key.full_ref,
            image: key.image,
            with_secrets: key.with_secrets,
            sha: description.sha,
            saved_at: description.saved_at,
            unpacked_bytes: description.unpacked_bytes,
            size_bytes,
            used_at,
            in_use,
        }
    }
}

/// Picks caches. An unknown key is refused, since a typo would otherwise clear them all.
#[derive(clap::Args, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CacheFilter {
    /// Only those of this repository, by its name or URL
    pub repo: Option<String>,
    /// Only those of this workflow
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Only those of this branch or tag
    #[arg(long = "ref", value_name = "REF")]
    #[serde(rename = "ref")]
    ref_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cleared {
    pub removed: usize,
    pub freed_bytes: u64,
}

impl CacheFilter {
    pub fn list(&self, store: &Store) -> io::Result<Vec<Cache>> {
        let chosen = store.list()?.into_iter().filter(|cache| self.takes(&cache.description.key));
        Ok(chosen.map(Cache::from).collect())
    }

    pub fn clear(&self, store: &Store) -> io::Result<Cleared> {
        let sizes = store.clear(|key| self.takes(key))?;
        Ok(Cleared { removed: sizes.len(), freed_bytes: sizes.iter().sum() })
    }

    fn takes(&self, key: &Key) -> bool {
        let is_repo = |given: &String| {
            let is_url = given.contains(':') || given.starts_with(['/', '.']);
            let is_its_url = |remote: Remote| is_url && remote.default_name() == key.repo;
            *given == key.repo || Remote::try_from(given.clone()).is_ok_and(is_its_url)
        };
        let is_ref = |given: &String| full_names(given).contains(&key.full_ref);
        self.repo.as_ref().is_none_or(is_repo)
            && self.workflow.as_ref().is_none_or(|given| {
                // A matrix has a cache for each cell, named `WORKFLOW/CELL`.
                *given == key.workflow
                    || key.workflow.split_once('/').is_some_and(|it| it.0 == given)
            })
            && self.ref_name.as_ref().is_none_or(is_ref)
    }
}
