//! The rules, as assertions about what was really run and deployed. Each message starts with its rule.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::git::Git;
use crate::model::ids::{RefName, RunId};
use crate::model::state::Pass;

/// What the world asked for when it planned a run.
#[derive(Clone, Debug)]
pub struct Order {
    pub run: RunId,
    /// The world's own count of the events that it has planned.
    pub event: usize,
    pub full_ref: RefName,
    pub workflow: usize,
    pub commit: usize,
}

#[derive(Debug)]
struct Attempt {
    order: Order,
    number: u32,
    has_passed: bool,
}

#[derive(Debug)]
struct Deployment {
    event: usize,
    commit: usize,
    is_whole: bool,
}

#[derive(Default)]
pub struct Rules {
    attempts: Vec<Attempt>,
    /// By ref and workflow.
    deployed: BTreeMap<(RefName, usize), Deployment>,
    newest_deploy: BTreeMap<(RefName, usize), usize>,
    /// The runs that have begun their irreversible step since a person last asked for them.
    spent: HashSet<RunId>,
    /// Whether it was with `--force`.
    requests: HashMap<RunId, bool>,
    /// By ref that is deleted: the events whose runs a person has asked for since.
    pub deleted: BTreeMap<RefName, HashSet<usize>>,
    pub is_restored: bool,
}

impl Order {
    fn place(&self) -> (RefName, usize) {
        (self.full_ref.clone(), self.workflow)
    }
}

impl Rules {
    pub fn requested(&mut self, order: &Order, force: bool) {
        self.spent.remove(&order.run);
        self.requests.insert(order.run.clone(), force);
        self.deleted.get_mut(&order.full_ref).map(|events| events.insert(order.event));
    }

    /// The person has seen what is held, and answers for what the restore has lost.
    pub fn resumed(&mut self) {
        self.is_restored = false;
        self.spent.clear();
        self.newest_deploy.clear();
    }

    /// Attempts' numbers start again from the backup's, so the lost ones are told apart by this.
    pub fn restored(&mut self, kept: usize, requests: &Self) {
        self.is_restored = true;
        self.attempts.truncate(kept);
        self.deleted.clone_from(&requests.deleted);
        self.requests.clone_from(&requests.requests);
    }

    /// What people have asked for up to a backup, and how many attempts there were.
    pub fn at_backup(&self) -> (usize, Self) {
        let (deleted, requests) = (self.deleted.clone(), self.requests.clone());
        (self.attempts.len(), Self { deleted, requests, ..Self::default() })
    }

    pub fn starts<'a>(
        &mut self,
        git: &Git,
        (order, number): (&Order, u32),
        inputs: &[(String, Pass)],
        mut sandboxes: impl Iterator<Item = &'a Order>,
    ) {
        let workflow = &git.workflows[order.workflow];
        for first in git.prerequisites(order.workflow) {
            assert!(git.passes(first, order.commit), "After: w{first} is red for {order:?}");
            let own = self
                .attempts
                .iter()
                .rfind(|it| (it.order.event, it.order.workflow) == (order.event, first));
            assert!(
                own.is_none_or(|it| it.has_passed),
                "After: {own:?} has not passed for {order:?}"
            );
        }
        for &first in &workflow.after {
            let input = inputs.iter().find(|(name, _)| git.index_of(name) == first);
            let (_, pass) =
                input.unwrap_or_else(|| panic!("Inputs: {order:?} gets nothing of w{first}"));
            self.passed_on_the_same(
                git,
                "Inputs",
                pass,
                &Order { workflow: first, ..order.clone() },
            );
        }
        if workflow.may_deploy() {
            assert!(!self.is_restored, "Restore: {order:?} starts before a resume");
            let other = sandboxes.find(|other| other.place() == order.place());
            assert!(other.is_none(), "Order: {order:?} starts beside {other:?}");
        }
        let is_wanted =
            self.deleted.get(&order.full_ref).is_none_or(|it| it.contains(&order.event));
        assert!(is_wanted, "Refs: {order:?} starts on a deleted ref");
        self.attempts.push(Attempt { order: order.clone(), number, has_passed: false });
    }

    pub fn begins_to_deploy(&mut self, git: &Git, order: &Order) {
        if git.workflows[order.workflow].has_finish {
            assert!(self.spent.insert(order.run.clone()), "At most once: {order:?} deploys again");
        }
        let newest = self.newest_deploy.entry(order.place()).or_default();
        let is_forced = self.requests.get(&order.run) == Some(&true);
        assert!(order.event >= *newest || is_forced, "Order: {order:?} follows event {newest}");
        *newest = order.event.max(*newest);
        self.deploys(order, false);
    }

    pub fn deploys(&mut self, order: &Order, is_whole: bool) {
        let Order { event, commit, .. } = *order;
        self.deployed.insert(order.place(), Deployment { event, commit, is_whole });
    }

    pub fn passes(&mut self, order: &Order) {
        self.attempts.iter_mut().rfind(|it| it.order.run == order.run).unwrap().has_passed = true;
    }

    pub fn skips(&self, git: &Git, order: &Order, by: Option<&Pass>) {
        if let Some(live) = self.deployed.get(&order.place()).filter(|it| it.event < order.event) {
            assert!(self.is_live(git, order), "Skip: {order:?} leaves {live:?}");
        }
        let before = self
            .attempts
            .iter()
            .filter(|it| it.order.place() == order.place() && it.order.event < order.event);
        let newest = before.max_by_key(|it| (it.order.event, it.number));
        assert!(newest.is_some_and(|it| it.has_passed), "Skip: {order:?} follows {newest:?}");
        if let Some(by) = by {
            self.passed_on_the_same(git, "Skip", by, order);
            assert_eq!(
                Some(&by.run),
                newest.map(|it| &it.order.run),
                "Skip: {order:?} names another run"
            );
        }
    }

    /// Nothing has gone wrong since the ref moved to this commit, and nothing is under way.
    pub fn converged(&self, git: &Git, full_ref: &RefName, commit: usize) {
        for workflow in (0..git.workflows.len()).filter(|&it| git.workflows[it].may_deploy()) {
            let order =
                Order { run: "".into(), event: 0, full_ref: full_ref.clone(), workflow, commit };
            let is_green = git
                .prerequisites(workflow)
                .into_iter()
                .chain([workflow])
                .all(|it| git.passes(it, commit));
            let live = self.deployed.get(&order.place());
            assert!(
                !is_green || self.is_live(git, &order),
                "Convergence: {order:?} is green, and {live:?} is live"
            );
        }
    }

    fn is_live(&self, git: &Git, order: &Order) -> bool {
        let view = |commit| git.view(order.workflow, commit);
        self.deployed
            .get(&order.place())
            .is_some_and(|it| it.is_whole && view(it.commit) == view(order.commit))
    }

    fn passed_on_the_same(&self, git: &Git, rule: &str, pass: &Pass, order: &Order) {
        let attempt =
            self.attempts.iter().rfind(|it| it.order.run == pass.run && it.number == pass.attempt);
        let view = |commit| git.view(order.workflow, commit);
        let is_sound = attempt.is_some_and(|it| {
            it.has_passed
                && it.order.place() == order.place()
                && view(it.order.commit) == view(order.commit)
        });
        assert!(is_sound, "{rule}: {order:?} rests on {attempt:?}");
    }
}
