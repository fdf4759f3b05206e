//! The queue of one branch, as it is stored. It is kept as JSON, so its names are a stored format.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::Backoff;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use crate::model::ids::{EntryId, PullId, RefName, RunId};

/// The number of immediate retries before the backoff begins.
const RETRIES: u32 = 2;
/// This many pulls refused in a row raise the alarm, even if others are untried.
const REFUSED_TO_PAUSE: usize = 3;
/// The longest pause is this multiple of the first.
const MAX_PAUSE_FACTOR: u32 = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BranchState {
    /// The entries, in the order in which they were queued.
    pub candidates: Vec<Candidate>,
    pub batch: Option<Batch>,
    /// The entries that are being bisected.
    pub suspects: Vec<EntryId>,
    /// The labels of the pulls in the batch whose failure began the bisection.
    #[serde(rename = "company")]
    pub batch_mates: Vec<String>,
    #[serde(rename = "trial")]
    pub confirmation: Option<Confirmation>,
    pub red: Option<RedBase>,
    #[serde(rename = "setback")]
    pub backoff: RetryBackoff,
    /// Why no batch can be tested, whatever is in it.
    pub barred: Option<String>,
    /// The next batch waits until this time for pre-flights that are under way.
    pub gathers_until: Option<Timestamp>,
}

/// An entry that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub entry: EntryId,
    pub pull: PullId,
    /// How its forge refers to it, such as `#7`.
    pub label: String,
    pub head: Sha,
    /// The title and the description are those at the time of queueing.
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Why it cannot enter a batch.
    pub held: Option<String>,
    /// The first failure of each pre-flight, which is yet to be confirmed.
    #[serde(rename = "preflight_failure", deserialize_with = "any_number")]
    pub preflight_failures: Vec<Failure>,
    #[serde(rename = "setback")]
    pub backoff: RetryBackoff,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
}

/// The remote has refused a push of this entry alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub why: String,
    pub count: u32,
    pub next_try: Timestamp,
    /// Another entry has landed since, so the remote does not refuse everything.
    pub is_overtaken: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub full_ref: RefName,
    pub base: Sha,
    pub sha: Sha,
    /// A batch with no members is a check of the base.
    pub members: Vec<Member>,
    pub required: Vec<Required>,
    /// The batch may have been pushed to its base. Only a fetch can tell.
    pub is_landing: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub entry: EntryId,
    pub commit: Sha,
    pub is_squashed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Required {
    pub workflow: String,
    /// The aggregator that runs the workflow, unless this one does.
    #[serde(rename = "other_taker")]
    pub other_runner: Option<String>,
}

/// A result that the code is to blame for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub workflow: String,
    pub reason: String,
    /// The run's id and attempt, unless it is another aggregator's or can never start.
    pub attempt: Option<(RunId, u32)>,
}

/// One entry has failed alone. It is ejected if the base passes that workflow, and the entry then
/// fails it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confirmation {
    pub entry: EntryId,
    pub base: Sha,
    pub to_check: Option<String>,
    pub green_on_base: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RedBase {
    pub base: Sha,
    pub failure: Failure,
    /// The entries that have turned out not to be the fix.
    pub tried: Vec<EntryId>,
    pub checks: u32,
    pub next_check: Timestamp,
}

/// Errors in a row that no pull is to blame for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RetryBackoff {
    pub count: u32,
    pub last: String,
    pub until: Option<Timestamp>,
}

impl Candidate {
    pub fn new(
        entry: EntryId,
        pull: PullId,
        label: String,
        head: Sha,
        title: Option<String>,
    ) -> Self {
        let (description, held, preflight_failures, backoff, refusal) = Default::default();
        Self {
            entry,
            pull,
            label,
            head,
            title,
            description,
            held,
            preflight_failures,
            backoff,
            refusal,
        }
    }
}

impl Batch {
    pub fn has(&self, entry: &EntryId) -> bool {
        self.members.iter().any(|member| member.entry == *entry)
    }
}

impl RetryBackoff {
    pub fn add(&mut self, why: String, first_pause: Duration, now: Timestamp) {
        self.until = self.count.checked_sub(RETRIES).map(|nth| now + doubled(first_pause, nth));
        (self.count, self.last) = (self.count + 1, why);
    }

    pub fn is_waiting(&self, first_pause: Duration, now: Timestamp) -> bool {
        self.until.is_some_and(|until| is_ahead(until, first_pause, now))
    }

    /// The reason for the pause. It persists through the retries, so that one outage is one alert.
    pub fn pause(&self) -> Option<String> {
        let last = &self.last;
        self.until
            .map(|_| format!("errors that no pull caused keep occurring; the last was: {last}"))
    }
}

/// Whether `time` is still to come. A time beyond the longest pause means that the clock was set
/// back, and counts as past.
pub fn is_ahead(time: Timestamp, first_pause: Duration, now: Timestamp) -> bool {
    now < time && time <= now + first_pause * MAX_PAUSE_FACTOR
}

pub fn doubled(first_pause: Duration, times: u32) -> Duration {
    Backoff::new(first_pause, first_pause * MAX_PAUSE_FACTOR).after(times + 1)
}

impl BranchState {
    pub fn candidate(&self, entry: &EntryId) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.entry == *entry)
    }

    /// Whether the entry may be on its base already, and so must not be ejected.
    pub fn is_landing(&self, entry: &EntryId) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.is_landing && batch.has(entry))
    }

    /// Why the queue is paused, if it is.
    pub fn pause(&self) -> Option<String> {
        let red = self.red.as_ref().map(|RedBase { base, failure, .. }| {
            let (base, Failure { workflow, reason, .. }) = (base.short(), failure);
            format!("the base is red at {base}, so only a fix can land: {workflow}: {reason}")
        });
        self.barred.clone().or_else(|| self.backoff.pause()).or_else(|| self.refusing_all()).or(red)
    }

    /// One refusal raises no alarm, since the next pull may land at once.
    fn refusing_all(&self) -> Option<String> {
        let ready = || self.candidates.iter().filter(|candidate| candidate.held.is_none());
        let refusals: Vec<_> =
            ready().filter_map(|it| it.refusal.as_ref()).filter(|it| !it.is_overtaken).collect();
        let is_lasting =
            refusals.len() == ready().count() && refusals.iter().any(|it| it.count > 1);
        let last = refusals.last().filter(|_| is_lasting || refusals.len() >= REFUSED_TO_PAUSE)?;
        Some(format!("every push is refused: {}", last.why))
    }
}

/// Format 1 stored one failure or none.
fn any_number<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Failure>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        List(Vec<Failure>),
        Single(Option<Failure>),
    }
    Ok(match Stored::deserialize(from)? {
        Stored::List(all) => all,
        Stored::Single(only) => Vec::from_iter(only),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_of_format_1_opens_whole() {
        let (sha, time) = ("a".repeat(40), "2026-01-01T00:00:00Z");
        let failure = serde_json::json!({"workflow": "ci", "reason": "why", "attempt": ["r1", 2]});
        let backoff = serde_json::json!({"count": 3, "last": "why", "until": time});
        let mut stored = serde_json::json!({
            "candidates": [{
                "entry": "e1", "pull": "7", "label": "#7", "head": sha, "title": "Add it",
                "held": "why", "preflight_failure": failure, "setback": backoff,
            }],
            "batch": {
                "full_ref": "refs/nodewell/batches/x/main", "base": sha, "sha": sha,
                "members": [{"entry": "e1", "commit": sha, "is_squashed": true}],
                "required": [{"workflow": "ci", "other_taker": "west"}], "is_landing": true,
            },
            "suspects": ["e1"], "company": ["#7"], "setback": backoff,
            "trial": {"entry": "e1", "base": sha, "to_check": "ci", "green_on_base": ["lint"]},
            "red": {"base": sha, "failure": failure, "tried": ["e1"], "checks": 1,
                "next_check": time},
            "barred": "why", "gathers_until": time,
        });
        let queue: BranchState = serde_json::from_value(stored.clone()).unwrap();
        stored["candidates"][0]["preflight_failure"] = serde_json::json!([failure]);
        assert_eq!(serde_json::json!(queue), stored);
    }
}
