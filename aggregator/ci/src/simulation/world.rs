//! The people, the remote and the sandboxes, and the tasks that stand between them and the machine.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use nodewell_git::Refs;
use nodewell_workflow::{Env, Event};

use super::disk::Disk;
use super::git::{self, Git};
use super::order::Order;
use super::rules::Rules;
use super::workflow::Condition;
use crate::decide::pipelines::{Action, Ending, InitialState, Input, Plan, Refusal, Supplies};
use crate::decide::plan::{self, Diff, Move};
use crate::decide::{schedule, status};
use crate::model::attempt::{Retry, Verdict};
use crate::model::ids::{RefName, RunId};
use crate::model::revision::{RefKey, Revision};
use crate::model::run::Run;
use crate::model::state::{Archive, Cancellation, Cause, End, State, Status, Wait};
use crate::store::{Hold, HoldCause, Transaction};

const REPO: &str = "acme/app";
const REFS: [&str; 2] = ["refs/heads/main", "refs/heads/topic"];
const MOVES: usize = 150;
const SLOTS: usize = 3;

/// Each of these events must occur, or the simulation would prove little.
pub const EVENTS: &[&str] = &[
    "a skip",
    "a skip that waited",
    "a deploy",
    "a deploy that waited for another",
    "a replaced deploy",
    "a forced retry",
    "a refused retry",
    "a rollback",
    "a revival",
    "a rebuild",
    "an error for lost inputs",
    "a crash during a deploy",
    "a restore",
    "a held deploy",
    "a start",
    "a [skip ci]",
    "a converged ref",
    "a green matrix",
    "a skipped matrix",
    "cells that deploy together",
    "a fail_fast",
    "a run that its `if` left out",
    "a run after a red one",
    "a wait for a turn",
    "a turn that another ref passed on",
    "a tick",
    "a tick that was left out",
];

/// A wrong rule, put between the world and the machine. The first release had the first five.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WrongRule {
    SkipByTheLastPush,
    SkipsHideTheirAfter,
    DeploysAreNotOrdered,
    OneRunForACommit,
    RestoresGoOn,
    EachRefHasItsOwnNames,
    ConditionsAreIgnored,
    TicksJustifyAnySkip,
}

struct Sandbox {
    id: String,
    order: Order,
    attempt: u32,
    is_deploying: bool,
    interrupt: Option<Cancellation>,
    /// No attempt listens to it any more.
    is_orphan: bool,
}

pub struct World<'a> {
    dice: Rng,
    wrong_rule: Option<WrongRule>,
    /// The real store, which gets each input too.
    store: Option<&'a Transaction<'a>>,
    now: Timestamp,
    /// The clock of schedules. It is separate, since the real store's `now` is fixed.
    wall_clock: Timestamp,
    git: Git,
    remote: BTreeMap<&'static str, usize>,
    last_tips: BTreeMap<&'static str, usize>,
    disk: Disk,
    backup: Option<(Disk, (usize, Rules))>,
    orders: HashMap<RunId, Order>,
    planned: Vec<(RefName, usize)>,
    sandboxes: Vec<Sandbox>,
    archives: HashSet<Archive>,
    rules: Rules,
    /// The refs with no fault and no person's doing since their last pipeline.
    undisturbed: BTreeMap<RefName, usize>,
    events: Vec<&'static str>,
    is_traced: bool,
}

impl<'a> World<'a> {
    pub fn new(
        seed: u64,
        wrong_rule: Option<WrongRule>,
        store: Option<&'a Transaction<'a>>,
    ) -> Self {
        fastrand::seed(seed);
        let mut dice = Rng::with_seed(seed);
        Self {
            git: Git::random(&mut dice),
            dice,
            wrong_rule,
            store,
            now: store.map_or(Timestamp::UNIX_EPOCH, |store| store.now),
            wall_clock: Timestamp::UNIX_EPOCH,
            remote: [(REFS[0], 0)].into(),
            last_tips: BTreeMap::new(),
            disk: Disk::default(),
            backup: None,
            orders: HashMap::new(),
            planned: Vec::new(),
            sandboxes: Vec::new(),
            archives: HashSet::new(),
            rules: Rules::default(),
            undisturbed: BTreeMap::new(),
            events: Vec::new(),
            is_traced: false,
        }
    }

    pub fn traced(self, is_traced: bool) -> Self {
        Self { is_traced, ..self }
    }

    /// Returns what occurred.
    pub fn play(mut self) -> Vec<&'static str> {
        for _ in 0..MOVES {
            match self.dice.u8(..104) {
                0..14 => self.push(),
                14..28 => self.poll(),
                28..50 => drop(self.dispatch()),
                50..78 => drop(self.advance(true)),
                78..82 => self.sweep(),
                82..87 => self.retry(),
                87..89 => self.cancel(),
                89..91 => self.start_by_hand(),
                91..93 => self.clean_up(),
                93 | 94 => self.crash(),
                95 => self.backup = Some((self.disk.clone(), self.rules.at_backup())),
                96 => self.restore(),
                97 => self.resume(),
                98..102 => self.tick(),
                _ => self.let_faults_stop(),
            }
        }
        for tip in self.remote.values_mut() {
            *tip = self.git.commit_docs_on(*tip);
        }
        self.let_faults_stop();
        self.events
    }

    fn apply(&mut self, full_ref: &RefName, input: Input) -> Result<Vec<Action>, Refusal> {
        let key = RefKey::of_pushes(full_ref.clone());
        if let Some(store) = self.store {
            let loaded = store.repository(&REPO.into(), &key, &input).unwrap();
            assert_eq!(loaded, self.disk.load(&key, &input));
            let _ = store.apply(&REPO.into(), &key, input.clone());
        }
        if self.is_traced {
            println!("{full_ref}: {:.110}", format!("{input:?}"));
        }
        let actions = self.disk.apply(&key, input, self.now)?;
        for action in &actions {
            match action {
                Action::AddPipeline(pipeline, _) => {
                    pipeline.runs.iter().for_each(|run| self.see(run, "a skip"))
                }
                Action::SaveRun(run) if run.revision.key() != key && run.obstacle().is_some() => {
                    self.events.push("a turn that another ref passed on")
                }
                Action::SaveRun(run) => self.see(run, "a skip that waited"),
                Action::Interrupt(run, why) => {
                    let own = self.sandboxes.iter_mut().filter(|it| it.order.run == *run);
                    own.for_each(|it| it.interrupt = Some(why.clone()));
                }
                _ => {}
            }
        }
        self.tell_forge(&actions);
        Ok(actions)
    }

    /// Each workflow that has changed must be reported, unless the forge shows the same already.
    fn tell_forge(&mut self, actions: &[Action]) {
        let changed = actions.iter().flat_map(|action| match action {
            Action::AddPipeline(pipeline, _) => &pipeline.runs[..],
            Action::SaveRun(run) => std::slice::from_ref(run),
            _ => &[],
        });
        for run in changed {
            let all = self.disk.pipeline_of(run).runs.iter();
            let cells = &Vec::from_iter(all.filter(|it| it.is_sibling_of(run)).cloned());
            let state = status::of(&status::deciding_run(cells).unwrap(), None).state;
            if state == nodewell_forge::State::Success {
                let ran =
                    cells.iter().filter(|it| it.status() != Status::Skipped || it.is_blocked());
                self.rules.is_shown_green(ran.map(|it| &self.orders[&it.id]));
                let kind = if run.is_skip() { "a skipped matrix" } else { "a green matrix" };
                self.events.extend((cells.len() > 1).then_some(kind));
            }
            let is_of_it = |it: &Action| match it {
                Action::Report(id) => cells.iter().any(|it| it.id == *id),
                _ => false,
            };
            let (is_reported, key) =
                (actions.iter().any(is_of_it), (run.number, run.workflow.clone()));
            let told = self.disk.told.insert(key, state);
            assert!(is_reported || told == Some(state), "Status: {told:?} stays for {run:?}");
        }
    }

    fn see(&mut self, run: &Run, skip: &'static str) {
        if self.is_traced {
            println!("    {:?} {:?} {:?}", self.orders[&run.id], run.state, run.rules.after);
        }
        self.events.push(match &run.state {
            State::Ended(End::Skipped { by }) => {
                self.rules.skips(&self.git, &self.orders[&run.id], by.as_ref());
                skip
            }
            State::Ended(End::LeftOut { .. }) => {
                self.rules.is_left_out(&self.git, &self.orders[&run.id]);
                "a run that its `if` left out"
            }
            State::Ended(End::Blocked(_)) => {
                let condition = self.git.workflows[self.orders[&run.id].workflow].condition;
                assert!(condition != Some(Condition::Always), "If: {run:?} is blocked");
                return;
            }
            State::Ended(End::Error { .. } | End::Failed { .. }) => {
                return self.rules.ends_red(&self.orders[&run.id]);
            }
            State::Ended(End::Cancelled(Cancellation::FailFast { .. })) => "a fail_fast",
            State::Waiting(Wait::Turn { .. }) => "a wait for a turn",
            State::Waiting(Wait::Order { .. }) => "a deploy that waited for another",
            State::Waiting(Wait::Resume) => "a held deploy",
            State::Ended(End::Cancelled(Cancellation::Replaced { by })) => {
                // A start or a tick has overtaken a run that was queued again, and so blocks those
                // after it.
                if self.disk.runs().any(|it| it.id == *by && it.revision.event != Event::Push) {
                    self.undisturbed.remove(&run.revision.full_ref);
                }
                "a replaced deploy"
            }
            _ => return,
        });
    }

    fn push(&mut self) {
        let name = REFS[usize::from(self.dice.u8(..3) == 0)];
        let new = match (self.remote.get(name).copied(), self.dice.u8(..10)) {
            (Some(tip), 0 | 1) if name != REFS[0] => {
                self.last_tips.insert(name, tip);
                self.remote.remove(name);
                return;
            }
            (Some(tip), 2) => self.git.parent(tip).unwrap_or(tip),
            (Some(tip), 3) => {
                self.git.commit_on(self.git.parent(tip).unwrap_or(tip), &mut self.dice)
            }
            (Some(tip), _) => self.git.commit_on(tip, &mut self.dice),
            (None, 0..7) if self.last_tips.contains_key(name) => self.last_tips[name],
            (None, _) => self.git.any_commit(&mut self.dice),
        };
        self.remote.insert(name, new);
    }

    fn poll(&mut self) {
        let commits =
            self.remote.iter().map(|(name, tip)| ((*name).to_owned(), git::sha(*tip))).collect();
        let refs = Refs { commits, ..Refs::default() };
        for push in plan::moves(&self.disk.known_refs, &refs) {
            self.undisturbed.remove(&push.full_ref);
            match (&push.old, &push.new) {
                (_, Some(new)) => self.record_push(&push, git::commit(new)),
                (old, None) => {
                    self.rules.deleted.insert(push.full_ref.clone(), HashSet::new());
                    self.apply(&push.full_ref, Input::Deleted(old.clone().unwrap())).unwrap();
                }
            }
        }
        self.disk.known_refs = refs.commits;
    }

    fn record_push(&mut self, push: &Move, tip: usize) {
        let (full_ref, old) = (&push.full_ref, push.old.as_ref().map(git::commit));
        let revision =
            Revision::of_commit(REPO.into(), Event::Push, full_ref.clone(), git::sha(tip));
        let history = self.disk.history(&revision.key());
        let changes: Vec<_> = (self.git.files.iter())
            .filter_map(|file| {
                let sha = &history.newest.get(file.name())?.sha;
                Some((file.name(), sha, self.git.changed_paths(git::commit(sha), tip)?))
            })
            .collect();
        let diffs = changes.iter().map(|(name, sha, paths)| (*name, (*sha, &paths[..]))).collect();
        let last_push = old.and_then(|old| self.git.changed_paths(old, tip));
        let diff = match self.wrong_rule {
            Some(WrongRule::SkipByTheLastPush) => {
                last_push.as_deref().map_or(Diff::Unknown, Diff::FromBase)
            }
            _ => Diff::FromNewest(&diffs),
        };
        let mut plan = plan::for_event(&self.git.files, revision, diff);
        let is_rollback = old.is_some_and(|old| self.git.descends(old, tip));
        if self.git.skips_ci(tip) && !is_rollback {
            self.events.push("a [skip ci]");
            plan.runs.clear();
        }
        let is_return = history.deleted_at == Some(git::sha(tip));
        let wants_pipeline = !plan.runs.is_empty() && !is_return;
        if self.wrong_rule == Some(WrongRule::OneRunForACommit)
            && self.planned.contains(&(full_ref.clone(), tip))
        {
            plan.runs.clear();
        }
        self.rules.deleted.remove(full_ref);
        let actions = self.record(plan);
        let has_pipeline = actions.iter().any(|it| matches!(it, Action::AddPipeline(..)));
        assert!(wants_pipeline || !has_pipeline, "Refs: {full_ref} runs again at {tip}");
        if is_return
            && actions.iter().any(|it| matches!(it, Action::SaveRun(run) if run.is_pending()))
        {
            self.events.push("a revival");
        }
        if wants_pipeline {
            self.events.extend(is_rollback.then_some("a rollback"));
            self.undisturbed.insert(full_ref.clone(), tip);
        }
    }

    fn record(&mut self, mut plan: Plan) -> Vec<Action> {
        let (full_ref, commit) = (plan.revision.full_ref.clone(), git::commit(&plan.revision.sha));
        self.planned.push((full_ref.clone(), commit));
        for run in &mut plan.runs {
            let (event, workflow) = (self.planned.len(), self.git.index_of(&run.workflow));
            let cell = run.rules.matrix.first().map_or(0, |(_, value)| value.parse().unwrap());
            let (kind, full_ref) = (plan.revision.event, full_ref.clone());
            let order =
                Order { run: run.id.clone(), event, kind, full_ref, workflow, cell, commit };
            self.orders.insert(run.id.clone(), order);
            match (self.wrong_rule, &run.initial_state) {
                (Some(WrongRule::DeploysAreNotOrdered), _) => {
                    run.rules.has_irreversible_step = false
                }
                (Some(WrongRule::SkipsHideTheirAfter), InitialState::UnchangedSince(_)) => {
                    run.rules.after.clear()
                }
                (Some(WrongRule::EachRefHasItsOwnNames), _) => {
                    run.rules.concurrency.iter_mut().for_each(|it| *it += &plan.revision.full_ref)
                }
                (Some(WrongRule::ConditionsAreIgnored), _) => run.rules.condition = None,
                (Some(WrongRule::TicksJustifyAnySkip), _) => run.rules.is_unlike_a_push = false,
                _ => {}
            }
        }
        self.apply(&full_ref, Input::Planned(plan)).unwrap()
    }

    fn start_by_hand(&mut self) {
        self.poll();
        let (name, tip) = self.dice.choice(self.remote.clone()).unwrap();
        let workflow = &self.git.workflows[self.dice.usize(..self.git.workflows.len())].name;
        let revision = Revision::of_commit(REPO.into(), Event::Asked, name.into(), git::sha(tip));
        self.record(
            plan::for_start(&self.git.files, revision, (workflow, &Env::new()), "").unwrap(),
        );
        self.events.push("a start");
    }

    fn tick(&mut self) {
        self.poll();
        self.wall_clock += Duration::from_mins(self.dice.u64(..150));
        let (clocks, mut due) =
            schedule::advance(&self.git.files, &self.disk.clocks, self.wall_clock);
        self.disk.clocks = clocks;
        let overlapped = due.extract_if(.., |it| schedule::is_overlapped(it, self.disk.runs()));
        self.events.extend(overlapped.map(|_| "a tick that was left out"));
        if !due.is_empty() {
            let tip = git::sha(self.remote[REFS[0]]);
            let revision = Revision::of_commit(REPO.into(), Event::Schedule, REFS[0].into(), tip);
            self.record(plan::for_tick(&self.git.files, revision, &due));
            self.events.push("a tick");
        }
    }

    /// Picks a random run, usually a recent one.
    fn any_run(&mut self, is_fit: impl Fn(&Run) -> bool) -> Option<Run> {
        let is_kept = |run: &&Run| self.store.is_none_or(|it| it.run(&run.id).unwrap().is_some());
        let mut runs: Vec<_> = self.disk.runs().filter(|run| is_fit(run)).filter(is_kept).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.number));
        runs.truncate(self.dice.usize(1..15));
        self.dice.choice(runs).cloned()
    }

    fn retry(&mut self) {
        let Some(run) = self.any_run(|run| !run.is_pending()) else { return };
        let (full_ref, force) = (&run.revision.full_ref, self.dice.u8(..3) == 0);
        match self.apply(full_ref, Input::Retry { run: run.id.clone(), force }) {
            Ok(_) => self.rules.requested(&self.orders[&run.id], force),
            Err(_) => return self.events.push("a refused retry"),
        }
        if force {
            self.events.push("a forced retry");
            self.undisturbed.remove(full_ref);
        }
    }

    fn cancel(&mut self) {
        let Some(run) = self.any_run(Run::is_pending) else { return };
        self.undisturbed.remove(&run.revision.full_ref);
        let input = Input::Cancel { runs: vec![run.id], why: Cancellation::ByOperator };
        self.apply(&run.revision.full_ref, input).unwrap();
    }

    /// Returns whether a run was ready.
    fn dispatch(&mut self) -> bool {
        let has_slot = self.sandboxes.iter().filter(|it| !it.is_orphan).count() < SLOTS;
        let Some(run) = self.any_run(|run| has_slot && run.obstacle().is_some()) else {
            return false;
        };
        let (full_ref, id) = (&run.revision.full_ref, run.id.clone());
        let supplies = Supplies::of(self.disk.pipeline_of(&run), &run);
        let gone = (supplies.inputs.iter())
            .filter(|it| !self.archives.contains(it.pass.archive.as_ref().unwrap()));
        let workflows: Vec<_> = gone.map(|it| it.workflow.clone()).collect();
        if !workflows.is_empty() {
            let actions =
                self.apply(full_ref, Input::InputsGone { run: id.clone(), workflows }).unwrap();
            let has_ended = actions
                .iter()
                .any(|it| matches!(it, Action::SaveRun(run) if run.id == id && !run.is_pending()));
            self.events.push(if has_ended { "an error for lost inputs" } else { "a rebuild" });
            self.undisturbed.retain(|name, _| !has_ended || name != full_ref);
            return true;
        }
        let (order, attempt, sandbox) =
            (self.orders[&id].clone(), run.attempts + 1, nodewell_base::random_id(8));
        let sandboxes: Vec<_> =
            self.sandboxes.iter().map(|it| (&it.order, !it.is_orphan)).collect();
        let pending = self.disk.runs().filter(|it| it.is_pending()).map(|it| &self.orders[&it.id]);
        self.rules.starts(
            &self.git,
            (&order, attempt),
            &supplies,
            (&sandboxes, &Vec::from_iter(pending)),
        );
        let workflow = &self.git.workflows[order.workflow];
        let has_sibling = sandboxes
            .iter()
            .any(|(it, _)| (it.event, it.workflow) == (order.event, order.workflow));
        self.events.extend(
            (has_sibling && workflow.may_deploy(&order)).then_some("cells that deploy together"),
        );
        self.events.extend(
            (workflow.condition == Some(Condition::Failure)).then_some("a run after a red one"),
        );
        self.apply(full_ref, Input::Start { run: id, sandbox: sandbox.clone() }).unwrap();
        self.sandboxes.push(Sandbox {
            id: sandbox,
            order,
            attempt,
            is_deploying: false,
            interrupt: None,
            is_orphan: false,
        });
        true
    }

    /// Moves one attempt a step on. Returns whether there was one.
    fn advance(&mut self, may_fail: bool) -> bool {
        let owned: Vec<_> =
            (0..self.sandboxes.len()).filter(|&it| !self.sandboxes[it].is_orphan).collect();
        let Some(index) = self.dice.choice(owned) else { return false };
        let Sandbox { order, is_deploying, interrupt, .. } = &self.sandboxes[index];
        let (order, is_deploying, interrupt) = (order.clone(), *is_deploying, interrupt.clone());
        let workflow = &self.git.workflows[order.workflow];
        let (may_deploy, has_finish, reason) =
            (workflow.may_deploy(&order), workflow.has_finish(&order), String::new());
        // An interrupt may be on its way for a while, and a newer push lets a deploy end.
        let interrupt =
            interrupt.filter(|why| self.dice.bool() && !(is_deploying && why.lets_deploy_end()));
        let end = if let Some(why) = interrupt {
            End::Cancelled(why)
        } else if may_fail && self.dice.u8(..12) == 0 {
            self.undisturbed.remove(&order.full_ref);
            if self.dice.bool() {
                End::Failed { cause: Cause::Code, reason }
            } else {
                End::Error { cause: Cause::Node, reason }
            }
        } else if !self.git.passes(&order) {
            End::Failed { cause: Cause::Code, reason }
        } else if may_deploy && !is_deploying {
            let step = Input::Irreversible { run: order.run.clone(), step: "deploy".into() };
            if let Some(Err(Refusal::Cancelled(why))) =
                has_finish.then(|| self.apply(&order.full_ref, step))
            {
                End::Cancelled(why)
            } else {
                self.rules.begins_to_deploy(&self.git, &order);
                self.sandboxes[index].is_deploying = true;
                return true;
            }
        } else {
            let archive = Archive::of(&order.run, self.sandboxes[index].attempt);
            self.archives.insert(archive.clone());
            self.rules.passes(&order);
            if may_deploy {
                self.rules.deploys(&order, true);
                self.events.push("a deploy");
            }
            End::Passed { archive: Some(archive), exports: order.exports(&self.git) }
        };
        // A lost node keeps its sandbox.
        let is_sandbox_gone = !matches!(end, End::Error { .. }) || self.dice.bool();
        self.sandboxes[index].is_orphan = true;
        if is_sandbox_gone {
            self.sandboxes.remove(index);
        }
        self.end_attempt(&order.full_ref, order.run, end, is_sandbox_gone);
        true
    }

    fn end_attempt(&mut self, full_ref: &RefName, run: RunId, end: End, is_sandbox_gone: bool) {
        let retry =
            if matches!(end, End::Error { .. }) { Retry::AfterBackoff } else { Retry::Never };
        let verdict = Verdict { end, retry, archive: None };
        let ending = Ending { verdict, node: None, is_sandbox_gone, retries: 2 };
        self.apply(full_ref, Input::AttemptEnded { run, ending }).unwrap();
    }

    /// An orphan may finish its deploy before it is removed.
    fn sweep(&mut self) {
        for orphan in self.sandboxes.extract_if(.., |it| it.is_orphan).filter(|it| it.is_deploying)
        {
            self.rules.deploys(&orphan.order, self.dice.bool());
        }
        let is_gone = |id: &String| self.sandboxes.iter().all(|it| it.id != *id);
        let strays = self.disk.runs().filter(|run| run.marks.sandbox.as_ref().is_some_and(is_gone));
        for run in strays.cloned().collect::<Vec<_>>() {
            let input = Input::SandboxGone { run: run.id, sandbox: run.marks.sandbox.unwrap() };
            self.apply(&run.revision.full_ref, input).unwrap();
        }
    }

    /// Removes the artifacts that no pending pipeline has, and in the real store all that has
    /// expired.
    fn clean_up(&mut self) {
        let pending = self.disk.pipelines().filter(|it| it.runs.iter().any(Run::is_pending));
        let in_use: HashSet<_> =
            pending.flat_map(|it| &it.runs).filter_map(|run| run.pass()?.archive).collect();
        self.archives.retain(|archive| in_use.contains(archive));
        if let Some(store) = self.store {
            let before = self.now + Duration::from_secs(1);
            let expired = store.expired_pipelines(before, usize::MAX).unwrap();
            expired.iter().for_each(|it| store.delete_if_expired(it, before).unwrap());
        }
    }

    fn crash(&mut self) {
        for sandbox in &mut self.sandboxes {
            self.events.extend(
                (sandbox.is_deploying && !sandbox.is_orphan).then_some("a crash during a deploy"),
            );
            sandbox.is_orphan = true;
        }
        for run in self.disk.runs().filter(|run| run.has_attempt()).cloned().collect::<Vec<_>>() {
            self.undisturbed.remove(&run.revision.full_ref);
            let killed = End::Error { cause: Cause::Infrastructure, reason: String::new() };
            self.end_attempt(&run.revision.full_ref, run.id, killed, false);
        }
    }

    /// The real store cannot go back, so there it is as `serve --restored` with nothing lost.
    fn restore(&mut self) {
        let now = (self.disk.clone(), self.rules.at_backup());
        let (disk, (attempts, requests)) =
            self.backup.take().filter(|_| self.store.is_none()).unwrap_or(now);
        self.disk = disk;
        self.rules.restored(attempts, &requests);
        self.undisturbed.clear();
        self.events.push("a restore");
        if self.wrong_rule != Some(WrongRule::RestoresGoOn) {
            self.disk.saved.counters.trusted_from = self.disk.saved.counters.next_number;
            let hold = Hold { since: self.now, cause: HoldCause::Declared };
            self.store.inspect(|store| store.begin_hold(hold).unwrap());
            self.set_hold(true);
        }
        self.crash();
    }

    fn resume(&mut self) {
        if self.rules.is_restored {
            self.sweep();
            self.rules.resumed();
            self.store.inspect(|store| store.end_hold().unwrap());
            self.set_hold(false);
        }
    }

    fn set_hold(&mut self, is_held: bool) {
        self.disk.saved.is_held = is_held;
        REFS.iter().for_each(|name| drop(self.apply(&(*name).into(), Input::HoldChanged)));
    }

    fn let_faults_stop(&mut self) {
        self.poll();
        self.resume();
        self.sweep();
        while self.dispatch() | self.advance(false) {}
        let stuck = self.disk.runs().find(|run| run.is_pending());
        assert!(stuck.is_none(), "Convergence: nothing will end the wait of {stuck:#?}");
        for (full_ref, tip) in &self.undisturbed {
            self.rules.converged(&self.git, full_ref, *tip);
            self.events.push("a converged ref");
        }
    }
}
