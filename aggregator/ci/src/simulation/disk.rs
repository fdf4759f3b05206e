//! What the machine's actions have saved. Each input starts from this alone, as after a crash.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_git::Sha;

use crate::decide::pipelines::{self, Action, Input, Refusal};
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::repository::{RefState, Repository};
use crate::model::revision::RefKey;
use crate::model::run::Run;

#[derive(Clone, Default)]
pub struct Disk {
    pub saved: Repository,
    pub known_refs: BTreeMap<String, Sha>,
}

impl Disk {
    /// As the store does it: the ref's open pipelines, and the one that the input names.
    pub fn load(&self, key: &RefKey, named: Option<&RunId>) -> Repository {
        let state = self.saved.refs.get(key);
        let is_wanted =
            |it: &&Pipeline| it.runs.iter().any(|run| run.is_open() || Some(&run.id) == named);
        let state = RefState {
            history: state.map(|it| it.history.clone()).unwrap_or_default(),
            pipelines: state
                .iter()
                .flat_map(|it| &it.pipelines)
                .filter(is_wanted)
                .cloned()
                .collect(),
        };
        Repository { refs: [(key.clone(), state)].into(), ..self.saved }
    }

    pub fn apply(
        &mut self,
        key: &RefKey,
        input: Input,
        now: Timestamp,
    ) -> Result<Vec<Action>, Refusal> {
        let actions = pipelines::handle(&mut self.load(key, input.run()), key, input, now)?;
        let state = self.saved.refs.entry(key.clone()).or_default();
        for action in &actions {
            match action {
                Action::AddPipeline(pipeline, _) => state.pipelines.push(pipeline.clone()),
                Action::SaveRun(run) => {
                    let mut runs = state.pipelines.iter_mut().rev().flat_map(|it| &mut it.runs);
                    *runs.find(|old| old.id == run.id).unwrap() = run.clone();
                }
                Action::SaveHistory(history) => state.history = history.clone(),
                Action::SaveCounters(counters) => self.saved.counters = *counters,
                Action::SaveAttempt(..) | Action::Report(_) | Action::Interrupt(..) => {}
            }
        }
        Ok(actions)
    }

    pub fn pipelines(&self) -> impl Iterator<Item = &Pipeline> {
        self.saved.refs.values().flat_map(|state| &state.pipelines)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.pipelines().flat_map(|pipeline| &pipeline.runs)
    }
}
