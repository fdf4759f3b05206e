//! Cache keys, and which caches a run may read and replace.

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_workflow::Event;
use serde::{Deserialize, Serialize};

use crate::spec::Revision;

/// The field names belong to the stored format and the HTTP API.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub repo: String,
    pub workflow: String,
    #[serde(rename = "ref")]
    pub full_ref: String,
    /// `None` on the shell executor.
    pub image: Option<String>,
    /// Whether the run was given a secret. No run reads a cache of the other kind.
    pub with_secrets: bool,
}

/// What is known of a cache without unpacking it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    #[serde(flatten)]
    pub key: Key,
    pub sha: Sha,
    pub saved_at: Timestamp,
    pub unpacked_bytes: u64,
}

/// What one run may do with caches.
#[derive(Debug, PartialEq)]
pub struct Rights {
    /// The refs whose cache it may start from, the best first.
    pub reads: Vec<String>,
    /// Whether its copy may become the cache of its own ref.
    pub promotes: bool,
}

impl Rights {
    pub fn of(revision: &Revision, default_branch: Option<String>, are_pulls_cold: bool) -> Self {
        let reads = match &revision.merge {
            Some(_) if are_pulls_cold => Vec::new(),
            Some(merge) => vec![merge.base_ref.clone()],
            None => {
                let fallback = default_branch.filter(|branch| *branch != revision.full_ref);
                [revision.full_ref.clone()].into_iter().chain(fallback).collect()
            }
        };
        Self { reads, promotes: revision.event == Event::Push && revision.merge.is_none() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Merge;

    fn rights(event: Event, full_ref: &str, are_pulls_cold: bool) -> (String, bool) {
        let sha = Sha::try_from("a".repeat(40)).unwrap();
        let merge = matches!(event, Event::Pull | Event::Batch).then(|| Merge {
            pull: None,
            head: sha.clone(),
            base_ref: "release".into(),
            base: sha.clone(),
            is_from_team: false,
        });
        let revision =
            Revision { repo: "a/b".into(), event, full_ref: full_ref.into(), sha, merge };
        let Rights { reads, promotes } = Rights::of(&revision, Some("main".into()), are_pulls_cold);
        (reads.join(" "), promotes)
    }

    #[test]
    fn only_a_push_promotes_and_each_event_reads_its_own_line() {
        assert_eq!(rights(Event::Push, "main", true), ("main".into(), true));
        assert_eq!(rights(Event::Push, "topic", false), ("topic main".into(), true));
        assert_eq!(rights(Event::Asked, "topic", false), ("topic main".into(), false));
        assert_eq!(rights(Event::Pull, "pull", false), ("release".into(), false));
        assert_eq!(rights(Event::Batch, "batch", true), (String::new(), false));
    }
}
