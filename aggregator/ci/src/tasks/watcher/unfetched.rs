//! Retries the pulls whose heads cannot be fetched, with backoff, and names one in an alarm.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use nodewell_base::Backoff;
use nodewell_git::Sha;

use super::poll::Poll;
use crate::error::Error;
use crate::model::ids::PullId;
use crate::model::pull::OpenPull;

/// A forge lists a new head a moment before it serves it, so the first failures raise no alarm.
const FAILURES_TO_ALARM: u32 = 3;
const MAX_WAIT: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Unfetched(HashMap<PullId, Failure>);

struct Failure {
    head: Sha,
    error: nodewell_git::Error,
    count: u32,
    next_try: Instant,
}

impl Unfetched {
    /// Whether the mirror has the pull's head now.
    pub async fn fetch(&mut self, poll: &Poll<'_>, pull: &OpenPull) -> bool {
        let earlier = self.0.get(&pull.id).filter(|failure| failure.head == pull.head);
        if earlier.is_some_and(|failure| Instant::now() < failure.next_try) {
            return false;
        }
        let count = earlier.map_or(1, |failure| failure.count + 1);
        let Err(error) = poll.mirror.fetch_commit(&pull.full_ref, &pull.head).await else {
            self.0.remove(&pull.id);
            return true;
        };
        tracing::warn!("cannot fetch pull {}, and will retry: {error}", pull.id);
        let next_try = Instant::now()
            + Backoff::new(poll.settings.poll.min(MAX_WAIT) / 2, MAX_WAIT).after(count);
        self.0.insert(pull.id.clone(), Failure { head: pull.head.clone(), error, count, next_try });
        false
    }

    /// Forgets the pulls that are closed, and says what is wrong with the one that has failed
    /// longest.
    pub fn problem(&mut self, open: &[OpenPull]) -> Option<Error> {
        self.0.retain(|id, failure| {
            open.iter().any(|pull| pull.id == *id && pull.head == failure.head)
        });
        let (id, failure) = self.0.iter().max_by_key(|(id, failure)| (failure.count, *id))?;
        (failure.count >= FAILURES_TO_ALARM)
            .then(|| Error::NotFound(format!("pull {id} has no runs: {}", failure.error)))
    }
}
