//! After any input, works out anew what each run of the ref waits for.
//!
//! One pass is enough, since a run waits only for earlier runs of its pipeline, for runs of older
//! pipelines, and for sandboxes that exist. For the same reason nothing can deadlock.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use nodewell_workflow::Event;

use super::step::{self, Step};
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::repository::{Newest, RefHistory};
use crate::model::run::Run;
use crate::model::state::{Blocker, Cancellation, End, Obstacle, Pass, State, Wait};

/// How a workflow and all that it waits for stand. The worst of several counts.
#[derive(Clone)]
enum Chain {
    Passed,
    Pending(String),
    Broken(Blocker),
}

/// The last run of a lane that was not skipped, among those that the pass has seen.
struct Baseline {
    run: RunId,
    number: u64,
    is_pending: bool,
    pass: Option<Pass>,
}

struct Sweep<'a> {
    history: &'a mut RefHistory,
    is_held: bool,
    trusted_from: u64,
    now: Timestamp,
    last_number: u64,
    /// By lane: the number of the newest push that may still run it.
    last_push: HashMap<String, u64>,
    /// By workflow: a run that may deploy, and whose sandbox is not known to be gone.
    sandboxes: HashMap<String, RunId>,
    /// By workflow: the nearest earlier run that may deploy and is pending.
    ahead: HashMap<String, RunId>,
    baselines: HashMap<String, Baseline>,
}

pub fn all(step: &mut Step<'_>) {
    let runs = || step.pipelines.iter().flat_map(|pipeline| &pipeline.runs);
    let pushes = runs().filter(|run| run.revision.event == Event::Push && run.is_pending());
    let with_sandbox = runs().filter(|run| run.marks.sandbox.is_some());
    let mut sweep = Sweep {
        is_held: step.is_held,
        trusted_from: step.counters.trusted_from.max(step.history.trusted_from),
        now: step.now,
        last_number: step.pipelines.last().map_or(0, |pipeline| pipeline.number),
        last_push: pushes.map(|run| (run.lane(), run.number)).collect(),
        sandboxes: with_sandbox.map(|run| (run.workflow.clone(), run.id.clone())).collect(),
        ahead: HashMap::new(),
        baselines: HashMap::new(),
        history: step.history,
    };
    for pipeline in step.pipelines.iter_mut() {
        run_unjustified_suppliers(pipeline);
        let mut chains = HashMap::<String, Chain>::new();
        for run in &mut pipeline.runs {
            let upstream = upstream(run, &chains);
            sweep.settle(run, &upstream);
            sweep.remember(run);
            let cells = chains.remove(&run.workflow).unwrap_or(Chain::Passed);
            chains.insert(run.workflow.clone(), cells.and(Chain::of(run)).and(upstream));
        }
    }
}

/// A skip on a pull names no run, and so has no artifacts. Where a later run needs them, it runs.
fn run_unjustified_suppliers(pipeline: &mut Pipeline) {
    let mut wanted = HashSet::new();
    for run in pipeline.runs.iter_mut().rev() {
        if run.state == State::Ended(End::Skipped { by: None })
            && run.rules.makes_artifacts
            && wanted.contains(&run.workflow)
        {
            run.start_over();
        }
        if matches!(run.state, State::Waiting(_)) {
            wanted.extend(run.rules.after.iter().cloned());
        }
    }
}

fn upstream(run: &Run, chains: &HashMap<String, Chain>) -> Chain {
    run.rules.after.iter().fold(Chain::Passed, |worst, workflow| {
        let absent = || Chain::Broken(Blocker::Absent { workflow: workflow.clone() });
        worst.and(chains.get(workflow).cloned().unwrap_or_else(absent))
    })
}

impl Chain {
    fn of(run: &Run) -> Self {
        match run.workflow.clone() {
            _ if run.has_passed() => Self::Passed,
            workflow if run.is_pending() => Self::Pending(workflow),
            workflow => Self::Broken(Blocker::NotPassed { workflow }),
        }
    }

    fn and(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Passed, _) | (Self::Pending(_), Self::Broken(_)) => other,
            _ => self,
        }
    }
}

impl Sweep<'_> {
    fn settle(&mut self, run: &mut Run, upstream: &Chain) {
        if run.is_blocked() && !matches!(upstream, Chain::Broken(_)) {
            self.unblock(run);
        }
        if !matches!(run.state, State::Waiting(_)) {
            return;
        }
        match self.decide_skip(run).or_else(|| self.decide_start(run, upstream)) {
            Some(State::Ended(end)) => run.end(end, self.now),
            Some(State::Waiting(wait)) => run.wait(wait),
            // What the dispatcher or the last attempt said still stands.
            _ if run.obstacle().is_some() => {}
            _ => run.wait(Wait::Admission(Obstacle::Slot)),
        }
    }

    /// A retry of a test is no request to deploy a commit that the ref has left behind.
    fn unblock(&self, run: &mut Run) {
        let (newest, why) = match run.revision.merge {
            Some(_) => (self.last_number, Cancellation::NewerCommit),
            None => {
                let newest = self.history.newest.get(&run.lane());
                (newest.map_or(0, |it| it.number), Cancellation::NewerPush)
            }
        };
        if run.rules.has_irreversible_step && !run.rules.outlives_newer_push && newest > run.number
        {
            return run.end(End::Cancelled(why), self.now);
        }
        let is_requested = run.marks.is_requested;
        run.start_over();
        run.marks.is_requested = is_requested;
    }

    fn is_deleted(&self, run: &Run) -> bool {
        self.history.deleted_at.is_some() && !run.marks.is_requested
    }

    /// `None` if the run is to be run.
    fn decide_skip(&self, run: &Run) -> Option<State> {
        if !matches!(run.state, State::Waiting(Wait::Decision { .. })) || self.is_deleted(run) {
            return None;
        }
        match self.baselines.get(&run.lane()) {
            Some(Baseline { run, is_pending: true, .. }) => {
                Some(State::Waiting(Wait::Decision { run: run.clone() }))
            }
            Some(Baseline { pass: Some(pass), number, .. }) if *number >= self.trusted_from => {
                Some(State::Ended(End::Skipped { by: Some(pass.clone()) }))
            }
            _ => {
                let is_superseded = !run.rules.outlives_newer_push
                    && self.last_push.get(&run.lane()).is_some_and(|last| *last > run.number);
                is_superseded.then_some(State::Ended(End::Cancelled(Cancellation::NewerPush)))
            }
        }
    }

    /// `None` if the run may start.
    fn decide_start(&self, run: &Run, upstream: &Chain) -> Option<State> {
        let cancelled = |why| Some(State::Ended(End::Cancelled(why)));
        if self.is_deleted(run) {
            return cancelled(Cancellation::RefDeleted { can_return: true });
        }
        if let Some(by) = step::replacement(self.history, run).filter(|_| !run.marks.is_forced) {
            return cancelled(Cancellation::Replaced { by: by.clone() });
        }
        Some(State::Waiting(match upstream {
            _ if run.marks.lacks_approval => Wait::Approval { head: run.revision.head().clone() },
            Chain::Broken(blocker) => return Some(State::Ended(End::Blocked(blocker.clone()))),
            Chain::Pending(workflow) => Wait::After { workflow: workflow.clone() },
            Chain::Passed if !run.may_deploy() => return None,
            Chain::Passed if self.is_held => Wait::Resume,
            Chain::Passed if run.marks.sandbox.is_some() => Wait::OwnSandbox,
            Chain::Passed => {
                let first = self.ahead.get(&run.workflow).or(self.sandboxes.get(&run.workflow));
                Wait::Order { run: first?.clone() }
            }
        }))
    }

    fn remember(&mut self, run: &Run) {
        if run.may_deploy() && run.is_pending() {
            self.ahead.insert(run.workflow.clone(), run.id.clone());
        }
        if run.is_skip() || run.revision.merge.is_some() || self.history.deleted_at.is_some() {
            return;
        }
        let (lane, id, number, pass) = (run.lane(), run.id.clone(), run.number, run.pass());
        if self.history.newest.get(&lane).is_none_or(|newest| newest.number <= number) {
            let sha = run.revision.sha.clone();
            let newest = Newest { number, run: id.clone(), sha, pass: pass.clone() };
            self.history.newest.insert(lane.clone(), newest);
        }
        self.baselines
            .insert(lane, Baseline { run: id, number, is_pending: run.is_pending(), pass });
    }
}
