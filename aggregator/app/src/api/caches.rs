//! The messages about caches.

use std::io;

use nodewell_git::Remote;
use nodewell_runner::cache::{Key, Listed, Store};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct CacheList {
    pub caches: Vec<Listed>,
    pub next_cursor: Option<String>,
}

/// Which caches. An unknown key is refused, since a typo would otherwise clear them all.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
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
pub struct Cleared {
    pub removed: usize,
    pub freed_bytes: u64,
}

impl Choice {
    pub fn list(&self, store: &Store) -> io::Result<Vec<Listed>> {
        let mut caches = store.list()?;
        caches.retain(|cache| self.takes(&cache.description.key));
        Ok(caches)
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
        let is_ref = |given: &String| {
            matches!(key.full_ref.strip_suffix(given), Some("" | "refs/heads/" | "refs/tags/"))
        };
        self.repo.as_ref().is_none_or(is_repo)
            && self.workflow.as_ref().is_none_or(|given| *given == key.workflow)
            && self.ref_name.as_ref().is_none_or(is_ref)
    }
}
