//! Wake-ups cut a task's wait short. They carry no data: the task reads the current state.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::Notify;

use crate::model::ids::RepoName;

#[derive(Clone, Default)]
pub struct Wakeups {
    pub dispatcher: Arc<Notify>,
    pub sweeper: Arc<Notify>,
    pub notifier: Arc<Notify>,
    repos: Arc<Mutex<HashMap<RepoName, Arc<RepoWakeups>>>>,
}

#[derive(Default)]
pub struct RepoWakeups {
    pub watcher: Notify,
    pub outbox: Notify,
    /// A webhook has told of a pull since the last poll.
    pub may_have_new_reviews: AtomicBool,
    /// When the last signed webhook arrived, if one has since the aggregator started.
    pub last_webhook: Mutex<Option<Timestamp>>,
    /// This lock is held from a fetch until its result is recorded, so that pipelines are numbered
    /// in the order in which their commits were seen.
    pub fetching: tokio::sync::Mutex<()>,
}

impl Wakeups {
    pub fn of(&self, repo: &RepoName) -> Arc<RepoWakeups> {
        self.repos.lock().unwrap().entry(repo.clone()).or_default().clone()
    }

    /// Has the repository polled within a second.
    pub fn poll(&self, repo: &RepoName) {
        self.of(repo).watcher.notify_one();
    }
}
