//! What the workflows in a run's `after` mean for it: whether it runs, and what it gets.

use std::collections::HashMap;

use nodewell_workflow::{After, Env, Outcome, Predecessor, join_exports};

use crate::model::pipeline::Pipeline;
use crate::model::run::{self, Run};
use crate::model::state::{Blocker, Cause, End, Pass, State, Status};

/// What an attempt gets from the workflows in its run's `after`.
#[derive(Default)]
pub struct Supplies {
    pub inputs: Vec<Supply>,
    pub after: After,
}

pub struct Supply {
    pub workflow: String,
    /// `WORKFLOW`, or `WORKFLOW/CELL`.
    pub name: String,
    pub pass: Pass,
}

pub enum Verdict {
    /// The run waits for this workflow.
    Wait(String),
    End(End),
    Run,
}

/// The workflows of one pipeline that a pass over it has seen.
#[derive(Default)]
pub struct Upstream(HashMap<String, Workflow>);

struct Workflow {
    /// The state of this workflow and of all that it waits for.
    chain: Chain,
    outcome: Outcome,
    /// An error if two cells disagree.
    exports: Result<Env, String>,
}

/// The combined state of some workflows and of all that they wait for.
#[derive(Clone, Default)]
struct Chain {
    /// The first workflow that has not ended.
    pending: Option<String>,
    /// The first workflow that has ended without passing.
    blocker: Option<Blocker>,
    has_failure: bool,
    has_cancellation: bool,
}

impl Supplies {
    pub fn of(pipeline: &Pipeline, run: &Run) -> Self {
        let mut upstream = Upstream::default();
        run::by_workflow(&pipeline.runs).for_each(|cells| upstream.add(cells));
        let supply = |(supplier, pass): (&Run, Pass)| Supply {
            workflow: supplier.workflow.clone(),
            name: supplier.name(),
            pass,
        };
        Self {
            inputs: pipeline.inputs_of(run).into_iter().map(supply).collect(),
            // A run whose `after` has an error is never ready.
            after: upstream.context(run).unwrap_or_default(),
        }
    }
}

impl Upstream {
    pub fn add(&mut self, cells: &[Run]) {
        let name = &cells[0].workflow;
        let above = cells.iter().fold(Chain::default(), |all, run| all.and(&self.chain(run)));
        let own = cells.iter().fold(Chain::default(), |all, run| all.and(&Chain::of(run)));
        let has = |status| cells.iter().any(|run| run.status() == status);
        let chain = own.clone().and(&above);
        // A workflow that passes after a red one, through `always()` or a skip, must not hide that
        // failure.
        let outcome = match chain {
            _ if has(Status::Failure) => Outcome::Failure,
            _ if own.has_failure => Outcome::Error,
            Chain { has_failure: true, .. } => Outcome::Blocked,
            Chain { has_cancellation: true, .. } => Outcome::Cancelled,
            Chain { blocker: Some(_), .. } => Outcome::NotRun,
            _ if has(Status::Success) => Outcome::Success,
            _ => Outcome::Skipped,
        };
        let exports = cells.iter().filter_map(|run| Some((run.cell.as_str(), run.exports()?)));
        let exports = join_exports(exports).map_err(|why| format!("it runs after {name}: {why}"));
        self.0.insert(name.clone(), Workflow { chain, outcome, exports });
    }

    pub fn judge(&self, run: &Run) -> Verdict {
        let (Chain { pending, blocker, .. }, condition) = (self.chain(run), &run.rules.condition);
        let may_run_after_red = condition.as_ref().is_some_and(|it| it.has_status_function());
        match (&blocker, pending) {
            (Some(blocker), _) if !may_run_after_red => {
                return Verdict::End(End::Blocked(blocker.clone()));
            }
            (_, Some(workflow)) => return Verdict::Wait(workflow),
            (_, None) => {}
        }
        let holds = self.context(run).and_then(|after| match condition {
            Some(condition) => condition.holds(&after).map_err(|mistake| mistake.as_reason()),
            None => Ok(true),
        });
        Verdict::End(match (holds, blocker) {
            (Ok(true), _) => return Verdict::Run,
            (Err(reason), _) => End::Error { cause: Cause::Code, reason },
            (Ok(false), Some(blocker)) => End::Blocked(blocker),
            (Ok(false), None) => {
                End::LeftOut { condition: condition.iter().map(|it| it.text()).collect() }
            }
        })
    }

    fn chain(&self, run: &Run) -> Chain {
        run.rules.after.iter().fold(Chain::default(), |all, name| match self.0.get(name) {
            Some(workflow) => all.and(&workflow.chain),
            None => {
                let blocker = Some(Blocker::Absent { workflow: name.clone() });
                all.and(&Chain { blocker, ..Chain::default() })
            }
        })
    }

    fn context(&self, run: &Run) -> Result<After, String> {
        let predecessor = |name: &String| {
            let (outcome, exports) = match self.0.get(name) {
                Some(workflow) => (workflow.outcome, workflow.exports.clone()?),
                None => (Outcome::NotRun, Env::new()),
            };
            Ok((name.clone(), Predecessor { outcome, exports }))
        };
        run.rules.after.iter().map(predecessor).collect()
    }
}

impl Chain {
    fn of(run: &Run) -> Self {
        let workflow = || run.workflow.clone();
        let State::Ended(end) = &run.state else {
            return Self { pending: Some(workflow()), ..Self::default() };
        };
        Self {
            pending: None,
            blocker: (!run.has_passed()).then(|| Blocker::NotPassed { workflow: workflow() }),
            has_failure: matches!(end, End::Failed { .. } | End::Error { .. }),
            has_cancellation: matches!(end, End::Cancelled(_)),
        }
    }

    fn and(self, other: &Self) -> Self {
        Self {
            pending: self.pending.or_else(|| other.pending.clone()),
            blocker: self.blocker.or_else(|| other.blocker.clone()),
            has_failure: self.has_failure || other.has_failure,
            has_cancellation: self.has_cancellation || other.has_cancellation,
        }
    }
}
