//! The rules, as assertions about what was really run and deployed. Each message starts with its
//! rule.

use std::collections::{BTreeMap, HashMap, HashSet};

use nodewell_workflow::{Env, Event};

use super::git::Git;
use super::order::Order;
use super::workflow::Condition;
use crate::decide::pipelines::Supplies;
use crate::model::ids::{RefName, RunId};
use crate::model::state::Pass;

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
    /// The events and workflows of which a run has ever ended red.
    reds: HashSet<(usize, usize)>,
    deployed: BTreeMap<Place, Deployment>,
    /// The event of the newest deploy, by ref and workflow.
    newest_deploy: BTreeMap<(RefName, usize), usize>,
    /// The runs that have begun their irreversible step since a person last asked for them.
    spent: HashSet<RunId>,
    /// The runs that a person retried, and whether that was with `--force`.
    requests: HashMap<RunId, bool>,
    /// By ref that is deleted: the events whose runs a person has asked for since.
    pub deleted: BTreeMap<RefName, HashSet<usize>>,
    pub is_restored: bool,
}

/// A ref, a workflow and a cell.
type Place = (RefName, usize, usize);

impl Order {
    fn place(&self) -> Place {
        (self.full_ref.clone(), self.workflow, self.cell)
    }

    /// Pipelines go in their order, and the runs of one in that of the files and the matrix.
    fn rank(&self) -> (usize, usize, usize) {
        (self.event, self.workflow, self.cell)
    }

    /// Each cell has a name of its own, and the value is all that the run depends on.
    pub fn exports(&self, git: &Git) -> Env {
        let name = format!("W{}_{}", self.workflow, self.cell);
        [(name, format!("{:?}", git.view(self.workflow, self.commit)))].into()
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

    /// `sandboxes` come with whether an attempt still listens to each.
    pub fn starts(
        &mut self,
        git: &Git,
        (order, number): (&Order, u32),
        supplies: &Supplies,
        (sandboxes, pending): (&[(&Order, bool)], &[&Order]),
    ) {
        self.may_run(git, order, pending);
        self.gets(git, order, supplies);
        let workflow = &git.workflows[order.workflow];
        if workflow.may_deploy(order) {
            assert!(!self.is_restored, "Restore: {order:?} starts before a resume");
            let other = sandboxes.iter().find(|(it, _)| {
                (&it.full_ref, it.workflow) == (&order.full_ref, order.workflow)
                    && (it.event != order.event || it.cell == order.cell)
                    && workflow.may_deploy(it)
            });
            assert!(other.is_none(), "Order: {order:?} starts beside {other:?}");
        }
        if workflow.concurrency.is_some() {
            let is_rival =
                |it: &Order| git.workflows[it.workflow].concurrency == workflow.concurrency;
            // A restored database cannot know of the sandboxes that were made since its backup.
            let other = sandboxes
                .iter()
                .find(|(it, is_live)| is_rival(it) && (*is_live || !self.is_restored));
            assert!(other.is_none(), "Concurrency: {order:?} starts beside {other:?}");
            let first = pending.iter().find(|it| is_rival(it) && it.rank() < order.rank());
            assert!(first.is_none(), "Concurrency: {order:?} overtakes {first:?}");
        }
        let is_wanted =
            self.deleted.get(&order.full_ref).is_none_or(|it| it.contains(&order.event));
        assert!(is_wanted, "Refs: {order:?} starts on a deleted ref");
        self.attempts.push(Attempt { order: order.clone(), number, has_passed: false });
    }

    fn may_run(&self, git: &Git, order: &Order, pending: &[&Order]) {
        let (workflow, firsts) = (&git.workflows[order.workflow], git.prerequisites(order));
        let open = pending.iter().find(|it| firsts.iter().any(|first| first.rank() == it.rank()));
        assert!(open.is_none(), "After: {order:?} does not wait for {open:?}");
        match workflow.condition {
            Some(Condition::Always) => {}
            Some(Condition::Failure) => {
                let has_cause =
                    firsts.iter().any(|it| self.reds.contains(&(it.event, it.workflow)));
                assert!(has_cause, "If: {order:?} runs though nothing failed");
            }
            _ => {
                assert!(!workflow.leaves_out(order), "If: {order:?} runs though its `if` is false");
                self.follows_green(git, order);
            }
        }
    }

    fn follows_green(&self, git: &Git, order: &Order) {
        for first in git.prerequisites(order) {
            if !git.workflows[first.workflow].leaves_out(&first) {
                assert!(git.passes(&first), "After: {first:?} is red for {order:?}");
                let own = self.attempts.iter().rfind(|it| it.order.rank() == first.rank());
                assert!(
                    own.is_none_or(|it| it.has_passed),
                    "After: {own:?} has not passed for {order:?}"
                );
            }
        }
    }

    fn gets(&self, git: &Git, order: &Order, Supplies { inputs, after }: &Supplies) {
        let workflow = &git.workflows[order.workflow];
        for first in workflow.after.iter().flat_map(|&first| git.cells(first, order)) {
            let (supplier, exports) = (&git.workflows[first.workflow], first.exports(git));
            let Some(input) = inputs.iter().find(|it| it.pass.exports == exports) else {
                let is_excused = workflow.may_run_after_red() || supplier.leaves_out(&first);
                assert!(is_excused, "Inputs: {order:?} gets nothing of {first:?}");
                continue;
            };
            self.passed_on_the_same(git, "Inputs", &input.pass, &first);
            let given = &after[&supplier.name].exports;
            let has_all = exports.iter().all(|(name, value)| given.get(name) == Some(value));
            assert!(has_all, "Inputs: {order:?} gets the exports {given:?}");
        }
    }

    /// A run that is left out counts as passed, so it must hide nothing red.
    pub fn is_left_out(&self, git: &Git, order: &Order) {
        assert!(git.workflows[order.workflow].leaves_out(order), "If: {order:?} is left out");
        self.follows_green(git, order);
    }

    /// The forge is told that the workflow is green. These are its cells that were not skipped.
    pub fn is_shown_green<'a>(&self, cells: impl Iterator<Item = &'a Order>) {
        for order in cells {
            let last = self.attempts.iter().rfind(|it| it.order.run == order.run);
            assert!(last.is_some_and(|it| it.has_passed), "Status: {order:?} is green by {last:?}");
        }
    }

    pub fn ends_red(&mut self, order: &Order) {
        self.reds.insert((order.event, order.workflow));
    }

    pub fn begins_to_deploy(&mut self, git: &Git, order: &Order) {
        if git.workflows[order.workflow].has_finish(order) {
            assert!(self.spent.insert(order.run.clone()), "At most once: {order:?} deploys again");
        }
        let newest =
            self.newest_deploy.entry((order.full_ref.clone(), order.workflow)).or_default();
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
        let newest_of = |cell: &Order| {
            let is_before =
                |it: &&Attempt| it.order.place() == cell.place() && it.order.event < cell.event;
            self.attempts.iter().filter(is_before).max_by_key(|it| (it.order.event, it.number))
        };
        for newest in git.cells(order.workflow, order).iter().map(newest_of) {
            assert!(newest.is_some_and(|it| it.has_passed), "Skip: {order:?} follows {newest:?}");
        }
        let newest = newest_of(order);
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
        let (run, kind, full_ref) = ("".into(), Event::Push, full_ref.clone());
        let push = Order { run, event: 0, kind, full_ref, workflow: 0, cell: 0, commit };
        let is_run = |it: &Order| !git.workflows[it.workflow].leaves_out(it);
        let all = (0..git.workflows.len()).flat_map(|workflow| git.cells(workflow, &push));
        for order in all.filter(|it| is_run(it) && git.workflows[it.workflow].may_deploy(it)) {
            let needed = [git.prerequisites(&order), git.cells(order.workflow, &order)].concat();
            let is_green = needed.iter().all(|it| !is_run(it) || git.passes(it));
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
