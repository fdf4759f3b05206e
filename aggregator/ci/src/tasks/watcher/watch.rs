//! When a repository is polled, and in which order a poll does its work.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_git::{Mirror, Refs};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::poll::Poll;
use super::queue::{self, ReviewCache};
use super::schedules::Schedules;
use super::unfetched::Unfetched;
use super::{comments, pulls};
use crate::decide::merge_queue::branch_state::BranchState;
use crate::decide::merge_queue::messages;
use crate::error::Result;
use crate::handles::{Pushes, Queue, Runs};
use crate::model::ids::RefName;
use crate::settings::{Repo, Settings};
use crate::source::planner::Planner;
use crate::store::{Database, Store};
use crate::tasks::supervisor::{self, Task};

/// The shortest pause between polls, however many webhooks arrive.
const MIN_REST: Duration = Duration::from_secs(1);
const MAX_POLLS_AT_ONCE: usize = 16;

pub struct Watcher {
    db: Database,
    runs: Runs,
    queue: Queue,
    alarms: Alarms,
    fetches: Semaphore,
    /// Pulls have a separate limit, so that a slow forge holds up no repository's pushes.
    pull_polls: Semaphore,
}

/// State that is kept between polls. Losing it costs only requests.
#[derive(Default)]
struct Cache {
    reviews: ReviewCache,
    unfetched: Unfetched,
    followed_batches: BTreeSet<RefName>,
}

impl Task for Watcher {
    async fn run(&self, settings: &Arc<Settings>) {
        let watch = |repo| {
            self.watch(settings, repo).instrument(tracing::info_span!("watcher", repo = %repo.name))
        };
        futures_util::future::join_all(settings.repos.iter().map(watch)).await;
        std::future::pending().await
    }

    fn forget(&self, settings: Option<&Settings>) {
        let kinds = [AlarmKind::Repo, AlarmKind::Queue, AlarmKind::DefaultBranch];
        supervisor::clear_unwatched(&self.alarms, &kinds, settings);
    }
}

impl Watcher {
    pub fn new(db: Database, runs: Runs, queue: Queue, alarms: Alarms) -> Self {
        let [fetches, pull_polls] = [MAX_POLLS_AT_ONCE; 2].map(Semaphore::new);
        Self { db, runs, queue, alarms, fetches, pull_polls }
    }

    async fn watch(&self, settings: &Settings, repo: &Repo) {
        let name = &repo.name;
        tracing::info!("watching {name} at {}", repo.remote);
        let (wakeups, mut cache) = (self.runs.repos.wakeups.of(name), Cache::default());
        let mut schedules = Schedules::default();
        loop {
            let problem = self.poll(settings, repo, &mut cache, &mut schedules).await.err();
            self.alarms
                .set(AlarmKind::Repo.of(name), problem.map(|error| format!("{name}: {error}")));
            rest(settings, &wakeups.watcher, &schedules).await;
        }
    }

    async fn poll(
        &self,
        settings: &Settings,
        repo: &Repo,
        cache: &mut Cache,
        schedules: &mut Schedules,
    ) -> Result<()> {
        let (db, repos) = (&self.db, &self.runs.repos);
        // Read the queues before the fetch, so that no entry is judged by refs older than itself.
        let queues = db.read(|store| store.branch_states(&repo.name))?;
        let (files, mirror, wakeups) =
            (&repos.files, &repos.files.mirror(repo), repos.wakeups.of(&repo.name));
        let refs = &self.record_pushes(settings, repo, mirror, schedules).await?;
        cache
            .reviews
            .begin_poll(&queues, wakeups.may_have_new_reviews.swap(false, Ordering::SeqCst));
        let poll = Poll { db, files, settings, repo, mirror, refs, wakeups: &repos.wakeups };

        // However long the forge or a pull's fetch takes, pushes are still recorded.
        let done = CancellationToken::new();
        let pushes_meanwhile = async {
            let mut was_woken = false;
            while done
                .run_until_cancelled(rest(settings, &wakeups.watcher, schedules))
                .await
                .is_some()
            {
                // The next whole poll meets the same error, and raises the alarm.
                let _ = self.record_pushes(settings, repo, mirror, schedules).await;
                was_woken = true;
            }
            if was_woken {
                poll.again();
            }
        };
        let pulls = async {
            let _done = done.drop_guard_ref();
            let _permit = self.pull_polls.acquire().await;
            self.poll_pulls(&poll, &queues, cache).await
        };
        tokio::join!(pulls, pushes_meanwhile).0
    }

    async fn record_pushes(
        &self,
        settings: &Settings,
        repo: &Repo,
        mirror: &Mirror,
        schedules: &mut Schedules,
    ) -> Result<Refs> {
        let (name, repos) = (&repo.name, &self.runs.repos);
        let wakeups = repos.wakeups.of(name);
        let _permit = self.fetches.acquire().await;
        let _fetching = wakeups.fetching.lock().await;
        let planner = Planner { repo, runner: &settings.runs.name, files: &repos.files };
        let refs = Pushes { db: &self.db, planner, mirror }.fetch_and_record().await?;
        let no_default = refs.unknown_default_branch().map(|why| format!("{name}: {why}"));
        self.alarms.set(AlarmKind::DefaultBranch.of(name), no_default);
        schedules.tick(&self.db, planner, (mirror, &refs)).await?;
        Ok(refs)
    }

    async fn poll_pulls(
        &self,
        poll: &Poll<'_>,
        queues: &[(RefName, BranchState)],
        cache: &mut Cache,
    ) -> Result<()> {
        let (Poll { db, settings, repo, .. }, name) = (*poll, &poll.repo.name);
        let (mut open, mut first_error) = (Vec::new(), None);
        if settings.pulls {
            (open, first_error) = pulls::record_all(poll, &mut cache.unfetched).await?;
            if !repo.pulls.has_queue && !repo.pulls.peers.is_empty() {
                queue::follow_batches(poll, &open, &mut cache.followed_batches).await?;
            }
        }
        // After a restore, a command may have been handled and a batch landed already.
        if db.read(Store::hold)?.is_none() {
            if settings.pulls {
                first_error = comments::handle_new(poll, (&self.runs, &self.queue), &open)
                    .await
                    .err()
                    .or(first_error);
            }
            let driven = queue::drive(poll, queues, &open, &mut cache.reviews).await;
            let queues = db.read(|store| store.branch_states(name))?;
            self.alarms.set(AlarmKind::Queue.of(name), messages::alarm(name, &queues));
            driven?;
        }
        first_error.map_or(Ok(()), Err)
    }
}

async fn rest(settings: &Settings, wakeup: &Notify, schedules: &Schedules) {
    let most = schedules.time_to_next().map_or(settings.poll, |time| time.min(settings.poll));
    let least = MIN_REST.min(settings.poll);
    sleep(least).await;
    let _ = timeout(most.saturating_sub(least), wakeup.notified()).await;
}
