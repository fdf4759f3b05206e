//! The attempts that this process has under way, and the slots that they hold.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use nodewell_runner::spec::{Interrupt, SandboxId};
use nodewell_workflow::Needs;
use tokio::sync::watch;

use crate::model::ids::{RepoName, RunId};
use crate::model::report::AttemptReport;
use crate::model::run::Run;

/// An attempt is registered before its sandbox exists, so the sweeper never takes the sandbox for
/// an orphan.
#[derive(Clone, Default)]
pub struct LiveAttempts(Arc<Mutex<HashMap<SandboxId, Entry>>>);

/// One attempt's own handle. Dropping it frees the slot.
pub struct LiveAttempt {
    pub sandbox: SandboxId,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
    slot: watch::Sender<Slot>,
    all: LiveAttempts,
}

struct Entry {
    run: RunId,
    repo: RepoName,
    needs: Needs,
    node: Option<String>,
    interrupts: watch::Sender<Option<Interrupt>>,
    slot: watch::Sender<Slot>,
    report: Option<Reporter>,
}

type Reporter = Arc<dyn Fn() -> AttemptReport + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Held,
    /// Its pod waits for hardware.
    Parked,
    /// Its pod has the hardware, and the attempt waits to get a slot back.
    Wanted,
    /// The attempt is a node's proof, which takes no slot.
    Unneeded,
}

impl LiveAttempts {
    pub fn add(&self, run: &Run) -> LiveAttempt {
        let (interrupts, receiver) = watch::channel(None);
        let (sandbox, slot) = (SandboxId::generate(), watch::Sender::new(Slot::Held));
        let entry = Entry {
            run: run.id.clone(),
            repo: run.revision.repo.clone(),
            needs: run.rules.needs.clone(),
            node: None,
            interrupts,
            slot: slot.clone(),
            report: None,
        };
        self.entries().insert(sandbox.clone(), entry);
        LiveAttempt { sandbox, interrupts: receiver, slot, all: self.clone() }
    }

    /// Gives free slots to the attempts that want theirs back, and counts the held ones by
    /// repository.
    pub fn share_slots(&self, slots: usize) -> HashMap<RepoName, usize> {
        let entries = self.entries();
        let with = |slot| entries.values().filter(move |entry| *entry.slot.borrow() == slot);
        let free = slots.saturating_sub(with(Slot::Held).count());
        for entry in with(Slot::Wanted).take(free) {
            entry.slot.send_replace(Slot::Held);
        }
        let mut held = HashMap::new();
        with(Slot::Held).for_each(|entry| *held.entry(entry.repo.clone()).or_default() += 1);
        held
    }

    pub fn parked_for(&self, needs: &Needs) -> usize {
        let is_it = |entry: &&Entry| entry.needs == *needs && *entry.slot.borrow() == Slot::Parked;
        self.entries().values().filter(is_it).count()
    }

    /// The runs with an attempt on the node. `is_host` includes attempts that have no node yet.
    pub fn on(&self, node: &str, is_host: bool) -> Vec<RunId> {
        let is_there = |entry: &&Entry| entry.node.as_deref().map_or(is_host, |it| it == node);
        self.entries().values().filter(is_there).map(|entry| entry.run.clone()).collect()
    }

    pub fn nodes(&self) -> HashSet<String> {
        self.entries().values().filter_map(|entry| entry.node.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.entries().len()
    }

    pub fn owns(&self, sandbox: &SandboxId) -> bool {
        self.entries().contains_key(sandbox)
    }

    /// Interrupts one run, or all. A weaker interrupt never replaces a stronger one.
    pub fn interrupt(&self, run: Option<&RunId>, interrupt: &Interrupt) {
        for entry in self.entries().values().filter(|it| run.is_none_or(|run| it.run == *run)) {
            entry.interrupts.send_modify(|current| {
                if current.as_ref().is_none_or(|current| current < interrupt) {
                    *current = Some(interrupt.clone());
                }
            });
        }
    }

    pub fn report(&self, run: &RunId) -> Option<AttemptReport> {
        let reporter = self.entries().values().find(|it| it.run == *run)?.report.clone()?;
        Some(reporter())
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<SandboxId, Entry>> {
        self.0.lock().unwrap()
    }
}

impl LiveAttempt {
    pub fn report_with(&self, report: impl Fn() -> AttemptReport + Send + Sync + 'static) {
        if let Some(entry) = self.all.entries().get_mut(&self.sandbox) {
            entry.report = Some(Arc::new(report));
        }
    }

    pub fn set_node(&self, node: &str) {
        if let Some(entry) = self.all.entries().get_mut(&self.sandbox) {
            entry.node = Some(node.to_owned());
        }
    }

    pub fn need_no_slot(&self) {
        self.slot.send_replace(Slot::Unneeded);
    }

    pub fn park(&self) {
        self.slot.send_replace(Slot::Parked);
    }

    pub fn is_parked(&self) -> bool {
        *self.slot.borrow() != Slot::Held
    }

    /// Waits for a slot, ahead of the runs that have not started. `ask` wakes the dispatcher.
    pub async fn take_slot_back(&self, ask: impl FnOnce()) {
        if self.is_parked() {
            self.slot.send_replace(Slot::Wanted);
            ask();
            let _ = self.slot.subscribe().wait_for(|slot| *slot == Slot::Held).await;
        }
    }
}

impl Drop for LiveAttempt {
    fn drop(&mut self) {
        self.all.entries().remove(&self.sandbox);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::model::run::tests::queued;

    #[test]
    fn a_parked_attempt_frees_its_slot_and_waits_to_get_one_back() {
        let (all, run) = (LiveAttempts::default(), queued("a", "ci"));
        let parked = all.add(&run);
        parked.park();
        assert!(all.share_slots(1).is_empty());
        let other = all.add(&run);
        let mut waiting = Box::pin(parked.take_slot_back(|| ()));
        assert_eq!((&mut waiting).now_or_never(), None);
        assert_eq!(all.share_slots(1)["a"], 1);
        assert_eq!((&mut waiting).now_or_never(), None);
        drop(other);
        assert_eq!(all.share_slots(1)["a"], 1);
        assert_eq!(waiting.now_or_never(), Some(()));
    }
}
