//! The state that the handlers of one input share.

use jiff::Timestamp;

use super::input::{Action, Refusal};
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::repository::{Counters, Deployed, RefHistory};
use crate::model::run::Run;
use crate::model::state::{Cancellation, End};

pub struct Step<'a> {
    pub counters: &'a mut Counters,
    pub is_held: bool,
    pub history: &'a mut RefHistory,
    pub pipelines: &'a mut Vec<Pipeline>,
    pub now: Timestamp,
    /// The actions that cannot be derived from the change of state.
    pub actions: Vec<Action>,
}

pub fn runs(pipelines: &mut [Pipeline]) -> impl Iterator<Item = &mut Run> {
    pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.runs)
}

pub fn find<'a>(pipelines: &'a mut [Pipeline], id: &RunId) -> Result<&'a mut Run, Refusal> {
    runs(pipelines).find(|run| run.id == *id).ok_or_else(|| Refusal::NoSuchRun(id.clone()))
}

/// The newer run that this one must not follow, unless a person forces it.
pub fn replacement<'a>(history: &'a RefHistory, run: &Run) -> Option<&'a RunId> {
    let deployed = history.deployed.get(&run.workflow).filter(|_| run.may_deploy());
    deployed.filter(|newer| newer.number > run.number).map(|newer| &newer.run)
}

impl Step<'_> {
    /// Cancels each pending run for which `why` gives a reason. A started run is interrupted, and
    /// ends when its attempt does.
    pub fn cancel(&mut self, why: impl Fn(&Run) -> Option<Cancellation>) {
        for run in runs(self.pipelines).filter(|run| run.is_pending()) {
            let Some(why) = why(run) else { continue };
            if !run.has_attempt() {
                run.end(End::Cancelled(why), self.now);
                continue;
            }
            run.marks.is_wanted_back = false;
            // No later event may turn a person's cancellation into one that can be taken back.
            if !matches!(
                run.marks.cancellation,
                Some(Cancellation::ByOperator | Cancellation::ByPerson { .. })
            ) {
                run.marks.cancellation = Some(why.clone());
            }
            self.actions.push(Action::Interrupt(run.id.clone(), why));
        }
    }

    /// Records a deploy, so that no older run of the workflow deploys after it.
    pub fn note_deploy(&mut self, id: &RunId) -> Result<(), Refusal> {
        let run = find(self.pipelines, id)?;
        if replacement(self.history, run).is_some() {
            // An older commit is deployed over the newest run's, so that run can justify no skip.
            self.history.trusted_from = self.counters.next_number;
        } else {
            let deployed = Deployed { number: run.number, run: id.clone() };
            self.history.deployed.insert(run.workflow.clone(), deployed);
        }
        Ok(())
    }
}
