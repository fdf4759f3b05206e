//! The settings that are in force, and the repositories in them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use nodewell_forge::webhook::Delivery;
use nodewell_git::Remote;
use nodewell_runner::bucket::Bucket;
use tokio::sync::watch;

use super::wakeups::Wakeups;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::model::ids::RepoName;
use crate::settings::{Repo, Settings};

#[derive(Clone)]
pub struct Repos {
    /// `None` while there is no repository, and so no executor.
    pub(crate) changes: watch::Receiver<Option<Arc<Settings>>>,
    pub(crate) wakeups: Wakeups,
    pub(crate) files: Files,
}

impl Repos {
    pub(crate) fn settings(&self) -> Option<Arc<Settings>> {
        self.changes.borrow().clone()
    }

    pub fn bucket(&self) -> Option<Bucket> {
        self.settings()?.runs.bucket.clone()
    }

    pub fn names(&self) -> Vec<RepoName> {
        self.settings().iter().flat_map(|it| &it.repos).map(|repo| repo.name.clone()).collect()
    }

    /// Applies `describe` to each watched repository.
    pub fn map<T>(&self, describe: impl FnMut(&Repo) -> T) -> Vec<T> {
        self.settings().iter().flat_map(|it| &it.repos).map(describe).collect()
    }

    /// When a signed webhook last came for it, if one has since the start.
    pub fn last_webhook(&self, repo: &RepoName) -> Option<Timestamp> {
        *self.wakeups.of(repo).last_webhook.lock().unwrap()
    }

    /// The name of the watched repository of that name or URL, else what was given.
    pub fn name_of(&self, given: &str) -> RepoName {
        self.find(given).map_or_else(|_| given.into(), |(_, repo)| repo.name)
    }

    /// Finds a watched repository by its name or its URL.
    pub(crate) fn find(&self, given: &str) -> Result<(Arc<Settings>, Repo)> {
        let unknown = || Error::NotFound("no such repository is watched".to_owned());
        let settings = self.settings().ok_or_else(unknown)?;
        let by_url = || {
            let remote = Remote::try_from(given.to_owned()).ok()?;
            settings.repos.iter().find(|repo| repo.remote.is_same_repository(&remote))
        };
        let repo = settings.repo(&given.into()).or_else(by_url).ok_or_else(unknown)?.clone();
        Ok((settings, repo))
    }

    /// Returns whether the delivery is signed for any watched repository. A webhook only triggers a
    /// fetch: a forge's signature has no timestamp, so it can be replayed.
    pub fn take_webhook(&self, delivery: &Delivery<'_>) -> bool {
        let Some(settings) = self.settings() else { return false };
        let mut is_signed = false;
        for repo in &settings.repos {
            if repo.reporting.webhook.as_ref().is_some_and(|verifier| verifier.accepts(delivery)) {
                let wakeups = self.wakeups.of(&repo.name);
                wakeups.may_have_new_reviews.fetch_or(delivery.is_about_a_pull(), Ordering::SeqCst);
                *wakeups.last_webhook.lock().unwrap() = Some(Timestamp::now());
                wakeups.watcher.notify_one();
                is_signed = true;
            }
        }
        is_signed
    }
}
