//! A ResourceQuota that is full, and the order in which attempts wait for it.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::sync::watch;

use super::quantity;
use crate::spec::SandboxId;

/// The API server's refusal, such as
/// `exceeded quota: ci, requested: pods=1, used: pods=1, limited: pods=1`.
#[derive(Debug)]
pub struct FullQuota(pub String);

impl FullQuota {
    /// Leaves out the pod's name, which is new at each try.
    pub fn in_refusal(words: &str) -> Option<Self> {
        Some(Self(words[words.find("exceeded quota:")?..].to_owned()))
    }

    /// Whether the request is more than all of the quota. A quota of 0 is taken for a pause.
    pub fn can_never_fit(&self) -> bool {
        let limited = self.amounts("limited: ");
        let is_over =
            |(name, asked)| limited.get(name).is_some_and(|&all| all > 0.0 && asked > all);
        self.amounts("requested: ").into_iter().any(is_over)
    }

    /// The quota's name and what was asked of it.
    fn request(&self) -> &str {
        self.0.split(", used: ").next().unwrap_or_default()
    }

    fn amounts(&self, label: &str) -> HashMap<&str, f64> {
        let list = self.0.split(", ").find_map(|part| part.strip_prefix(label)).unwrap_or_default();
        let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
        pairs.filter_map(|(name, amount)| Some((name, quantity::parse(amount)?))).collect()
    }
}

/// The attempts that have a pod, and those that a quota has refused. When a pod goes, the one that
/// has waited longest tries first. The others follow, since they may ask for less.
#[derive(Default)]
pub struct QuotaQueue(watch::Sender<State>);

/// An attempt gets its number from the cluster's first answer.
#[derive(Default)]
struct State {
    last_number: u64,
    holders: HashMap<SandboxId, u64>,
    waiting: BTreeMap<u64, Waiter>,
}

struct Waiter {
    request: String,
    /// A pod has ended since this attempt last tried.
    is_due: bool,
}

pub struct Ticket<'a> {
    queue: &'a watch::Sender<State>,
    number: Option<u64>,
}

impl QuotaQueue {
    pub fn ticket(&self) -> Ticket<'_> {
        Ticket { queue: &self.0, number: None }
    }

    pub fn release(&self, id: &SandboxId) {
        self.0.send_if_modified(|state| {
            let had_pod = state.holders.remove(id).is_some();
            state.waiting.values_mut().for_each(|waiter| waiter.is_due |= had_pod);
            had_pod
        });
    }
}

impl Ticket<'_> {
    /// Waits while the longest waiter is due to try, unless that is this attempt.
    pub async fn turn(&self) {
        let is_free = |state: &State| {
            let first = state.waiting.first_key_value();
            first.is_none_or(|(number, waiter)| !waiter.is_due || Some(*number) == self.number)
        };
        let _ = self.queue.subscribe().wait_for(is_free).await;
    }

    pub fn admitted(&mut self, id: &SandboxId) {
        self.update(|state, number| {
            state.waiting.remove(&number);
            state.holders.insert(id.clone(), number);
        });
    }

    pub fn refused(&mut self, full: &FullQuota) {
        let waiter = Waiter { request: full.request().to_owned(), is_due: false };
        self.update(|state, number| {
            state.waiting.insert(number, waiter);
        });
    }

    /// Whether an earlier attempt has a pod. That run will end, so the wait is bounded.
    pub fn is_behind_a_run(&self) -> bool {
        self.queue.borrow().holders.values().any(|&number| Some(number) < self.number)
    }

    /// Waits for one of our pods to end, or for `limit`, since nothing announces the end of other
    /// pods. It then waits for any earlier attempt with the same request, to keep them in order.
    pub async fn until_a_pod_goes(&self, limit: Duration) {
        let Some(number) = self.number else { return };
        let is_due = |state: &State| state.waiting.get(&number).is_none_or(|it| it.is_due);
        let _ = tokio::time::timeout(limit, self.queue.subscribe().wait_for(is_due)).await;
        let is_first_of_its_kind = |state: &State| {
            let own = state.waiting.get(&number).map(|it| &it.request);
            state.waiting.range(..number).all(|(_, earlier)| Some(&earlier.request) != own)
        };
        let _ = self.queue.subscribe().wait_for(is_first_of_its_kind).await;
    }

    fn update(&mut self, change: impl FnOnce(&mut State, u64)) {
        self.queue.send_modify(|state| {
            state.last_number += 1;
            let number = *self.number.get_or_insert(state.last_number);
            change(state, number);
        });
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if let Some(number) = self.number {
            self.queue.send_if_modified(|state| state.waiting.remove(&number).is_some());
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_request_above_the_whole_quota_is_told_from_one_that_must_wait() {
        let never_fits = |requested, limited| {
            let words = format!(
                "pods \"a\" is forbidden: exceeded quota: q, requested: limits.memory={requested},\
                 pods=1, used: limits.memory=0,pods=1, limited: limits.memory={limited},pods=1"
            );
            FullQuota::in_refusal(&words).unwrap().can_never_fit()
        };
        assert!(never_fits("8Gi", "8G"));
        assert!(!never_fits("8Gi", "8Gi") && !never_fits("8Gi", "0"));
        assert!(FullQuota::in_refusal("failed quota: q: must specify limits.cpu").is_none());
    }

    fn full(requested: &str) -> FullQuota {
        FullQuota(format!("exceeded quota: q, requested: {requested}, used: pods=1"))
    }

    #[tokio::test]
    async fn only_a_waiter_that_asks_for_something_else_tries_before_an_earlier_one_is_served() {
        let queue = QuotaQueue::default();
        let [mut first, mut same, mut other] = [(); 3].map(|()| queue.ticket());
        first.refused(&full("cpu=2"));
        same.refused(&full("cpu=2"));
        other.refused(&full("cpu=1"));
        queue.0.send_modify(|state| state.waiting.values_mut().for_each(|it| it.is_due = true));
        let wakes = |it: &Ticket<'_>| it.until_a_pod_goes(Duration::MAX).now_or_never().is_some();
        assert_eq!([&first, &same, &other].map(wakes), [true, false, true]);
        first.admitted(&SandboxId::generate());
        assert!(wakes(&same));
    }

    #[test]
    fn the_longest_waiter_tries_first_and_only_earlier_runs_excuse_a_wait() {
        let (queue, ids) = (QuotaQueue::default(), [SandboxId::generate(), SandboxId::generate()]);
        let [mut running, mut first, mut second, mut small] = [(); 4].map(|()| queue.ticket());
        let may_try = |ticket: &Ticket<'_>| ticket.turn().now_or_never().is_some();
        running.admitted(&ids[0]);
        first.refused(&full("pods=1"));
        second.refused(&full("pods=1"));
        assert!(first.is_behind_a_run() && may_try(&small));

        queue.release(&ids[0]);
        assert_eq!([&first, &second, &small].map(may_try), [true, false, false]);
        first.refused(&full("pods=1"));
        assert_eq!([&second, &small].map(may_try), [true, true]);
        small.admitted(&ids[1]);
        assert!(!first.is_behind_a_run());

        queue.release(&ids[1]);
        drop(first);
        assert_eq!([&second, &queue.ticket()].map(may_try), [true, false]);
    }
}
