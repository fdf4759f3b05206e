//! After any input, works out anew what each run of the ref waits for.
//!
//! One pass is enough, since a run waits only for earlier runs of its pipeline, for runs of older
//! pipelines, and for sandboxes that exist. That holds for `concurrency` too, so nothing can
//! deadlock.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use nodewell_workflow::Event;

use super::step::{self, Step};
use super::upstream::{Upstream, Verdict};
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::repository::{Newest, RefHistory};
use crate::model::run::Run;
use crate::model::state::{Cancellation, End, Obstacle, Pass, State, Wait};

/// The last pipeline so far in this pass in which `paths` did not skip a workflow.
struct Baseline {
    number: u64,
    /// A cell that has not ended.
    pending: Option<RunId>,
    passes: BTreeMap<String, Pass>,
}

struct Sweep<'a> {
    history: &'a mut RefHistory,
    is_held: bool,
    trusted_from: u64,
    now: Timestamp,
    last_number: u64,
    /// By workflow: the number of the newest push that may still run it.
    last_push: HashMap<String, u64>,
    /// The runs that may deploy, and whose sandboxes are not known to be gone.
    sandboxes: Vec<Run>,
    /// By workflow: the nearest run of an older pipeline that may deploy and is pending.
    ahead: HashMap<String, RunId>,
    baselines: HashMap<String, Baseline>,
}

pub fn all(step: &mut Step<'_>) {
    let runs = || step.pipelines.iter().flat_map(|pipeline| &pipeline.runs);
    let pushes = runs().filter(|run| run.revision.event == Event::Push && run.is_pending());
    let with_sandbox = runs().filter(|run| run.marks.sandbox.is_some() && run.may_deploy());
    let mut sweep = Sweep {
        is_held: step.is_held,
        trusted_from: step.counters.trusted_from.max(step.history.trusted_from),
        now: step.now,
        last_number: step.pipelines.last().map_or(0, |pipeline| pipeline.number),
        last_push: pushes.map(|run| (run.workflow.clone(), run.number)).collect(),
        sandboxes: with_sandbox.cloned().collect(),
        ahead: HashMap::new(),
        baselines: HashMap::new(),
        history: step.history,
    };
    for pipeline in step.pipelines.iter_mut() {
        run_unjustified_suppliers(pipeline);
        let mut upstream = Upstream::default();
        for cells in pipeline.runs.chunk_by_mut(Run::is_sibling_of) {
            cells.iter_mut().for_each(|run| sweep.settle(run, &upstream));
            sweep.remember(cells);
            upstream.add(cells);
        }
    }
}

/// A skip on a pull names no earlier run, so it supplies no artifacts or exports. If a later run
/// needs those, the skipped workflow runs after all.
fn run_unjustified_suppliers(pipeline: &mut Pipeline) {
    let (mut wanted, mut read) = (HashSet::new(), HashSet::new());
    for run in pipeline.runs.iter_mut().rev() {
        let is_needed = read.contains(&run.workflow)
            || (run.rules.makes_artifacts && wanted.contains(&run.workflow));
        if is_needed && run.state == State::Ended(End::Skipped { by: None }) {
            run.start_over();
        }
        if matches!(run.state, State::Waiting(_)) {
            let names = if run.rules.reads_exports { &mut read } else { &mut wanted };
            names.extend(run.rules.after.iter().cloned());
        }
    }
}

impl Sweep<'_> {
    fn settle(&mut self, run: &mut Run, upstream: &Upstream) {
        if run.is_blocked() && !matches!(upstream.judge(run), Verdict::End(End::Blocked(_))) {
            self.unblock(run);
        }
        if !matches!(run.state, State::Waiting(_)) {
            return;
        }
        match self.decide_skip(run).or_else(|| self.decide_start(run, upstream)) {
            Some(State::Ended(end)) => run.end(end, self.now),
            Some(State::Waiting(wait)) => run.wait(wait),
            // Keep the obstacle that the dispatcher or the last attempt set.
            _ if run.obstacle().is_some() => {}
            _ => run.wait(Wait::Admission(Obstacle::Slot)),
        }
    }

    /// Requeues a blocked run, unless it would deploy a commit that the ref has moved past.
    /// Retrying a test must not do that.
    fn unblock(&self, run: &mut Run) {
        let (is_behind, why) = match run.revision.merge {
            Some(_) => (self.last_number > run.number, Cancellation::NewerCommit),
            None => {
                let has_moved_on =
                    |it: &Newest| it.number > run.number && it.sha != run.revision.sha;
                (
                    self.history.newest.get(&run.workflow).is_some_and(has_moved_on),
                    Cancellation::NewerPush,
                )
            }
        };
        if run.rules.has_irreversible_step && !run.rules.outlives_newer_push && is_behind {
            return run.end(End::Cancelled(why), self.now);
        }
        let is_requested = run.marks.is_requested;
        run.start_over();
        run.marks.is_requested = is_requested;
    }

    fn is_deleted(&self, run: &Run) -> bool {
        self.history.deleted_at.is_some() && !run.marks.is_requested
    }

    /// `None` if the run is not skipped, and has no skip to wait for.
    fn decide_skip(&self, run: &Run) -> Option<State> {
        if !matches!(run.state, State::Waiting(Wait::Decision { .. })) || self.is_deleted(run) {
            return None;
        }
        let baseline = self.baselines.get(&run.workflow);
        if let Some(run) = baseline.and_then(|it| it.pending.clone()) {
            return Some(State::Waiting(Wait::Decision { run }));
        }
        let trusted = baseline.filter(|it| it.number >= self.trusted_from);
        if let Some(pass) = trusted.and_then(|it| it.passes.get(&run.cell)) {
            return Some(State::Ended(End::Skipped { by: Some(pass.clone()) }));
        }
        let is_superseded = !run.rules.outlives_newer_push
            && self.last_push.get(&run.workflow).is_some_and(|last| *last > run.number);
        is_superseded.then_some(State::Ended(End::Cancelled(Cancellation::NewerPush)))
    }

    /// `None` if the run may start.
    fn decide_start(&self, run: &Run, upstream: &Upstream) -> Option<State> {
        let cancelled = |why| Some(State::Ended(End::Cancelled(why)));
        if self.is_deleted(run) {
            return cancelled(Cancellation::RefDeleted { can_return: true });
        }
        if let Some(by) = step::replacement(self.history, run).filter(|_| !run.marks.is_forced) {
            return cancelled(Cancellation::Replaced { by: by.clone() });
        }
        Some(State::Waiting(match upstream.judge(run) {
            _ if run.marks.lacks_approval => Wait::Approval { head: run.revision.head().clone() },
            Verdict::End(end) => return Some(State::Ended(end)),
            Verdict::Wait(workflow) => Wait::After { workflow },
            Verdict::Run if run.may_deploy() && self.is_held => Wait::Resume,
            Verdict::Run if run.marks.sandbox.is_some() => Wait::OwnSandbox,
            Verdict::Run if !run.may_deploy() => return None,
            Verdict::Run => {
                let is_rival = |it: &&Run| it.workflow == run.workflow && it.number != run.number;
                let with_sandbox = || self.sandboxes.iter().find(is_rival).map(|it| &it.id);
                Wait::Order { run: self.ahead.get(&run.workflow).or_else(with_sandbox)?.clone() }
            }
        }))
    }

    fn remember(&mut self, cells: &[Run]) {
        let Run { workflow, number, revision, .. } = &cells[0];
        if let Some(run) = cells.iter().rfind(|run| run.may_deploy() && run.is_pending()) {
            self.ahead.insert(workflow.clone(), run.id.clone());
        }
        if cells.iter().all(Run::is_skip)
            || revision.merge.is_some()
            || self.history.deleted_at.is_some()
        {
            return;
        }
        // Either all cells are skipped or none is, so that their artifacts and exports come from
        // one commit.
        let pass = |run: &Run| Some((run.cell.clone(), run.pass()?));
        let passes = cells.iter().map(|run| pass(run).filter(|_| !run.rules.is_unlike_a_push));
        let (number, passes) =
            (*number, passes.collect::<Option<BTreeMap<_, _>>>().unwrap_or_default());
        if self.history.newest.get(workflow).is_none_or(|newest| newest.number <= number) {
            let newest = Newest { number, sha: revision.sha.clone(), passes: passes.clone() };
            self.history.newest.insert(workflow.clone(), newest);
        }
        let pending = cells.iter().rfind(|run| run.is_pending()).map(|run| run.id.clone());
        self.baselines.insert(workflow.clone(), Baseline { number, pending, passes });
    }
}
