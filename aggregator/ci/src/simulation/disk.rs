//! What the machine's actions have saved. Each input starts from this alone, as after a crash.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use nodewell_forge::State;
use nodewell_git::Sha;

use crate::decide::pipelines::{self, Action, Input, Refusal};
use crate::model::clock::Clocks;
use crate::model::pipeline::Pipeline;
use crate::model::repository::{RefHistory, RefState, Repository};
use crate::model::revision::RefKey;
use crate::model::run::Run;

#[derive(Clone, Default)]
pub struct Disk {
    pub saved: Repository,
    pub known_refs: BTreeMap<String, Sha>,
    pub clocks: Clocks,
    /// What the forge was last told, by pipeline and workflow.
    pub told: HashMap<(u64, String), State>,
}

impl Disk {
    pub fn history(&self, key: &RefKey) -> RefHistory {
        self.saved.refs.get(key).map(|it| it.history.clone()).unwrap_or_default()
    }

    /// As the store does it: the ref's open pipelines, the one that the input names, and their
    /// rivals.
    pub fn load(&self, key: &RefKey, input: &Input) -> Repository {
        let state = self.saved.refs.get(key);
        let is_wanted = |it: &&Pipeline| {
            it.runs.iter().any(|run| run.is_open() || Some(&run.id) == input.run())
        };
        let state = RefState {
            history: self.history(key),
            pipelines: state
                .iter()
                .flat_map(|it| &it.pipelines)
                .filter(is_wanted)
                .cloned()
                .collect(),
        };
        let names =
            state.pipelines.iter().flat_map(|it| &it.runs).flat_map(|it| &it.rules.concurrency);
        let names: BTreeSet<_> = names.chain(input.concurrency()).collect();
        let others = self.saved.refs.iter().filter(|(other, _)| *other != key && !names.is_empty());
        let rivals = others.flat_map(|(_, state)| &state.pipelines).flat_map(|it| &it.runs);
        let is_rival =
            |run: &&Run| run.is_open() && run.rules.concurrency.iter().any(|it| names.contains(it));
        let rivals = rivals.filter(is_rival).cloned().collect();
        Repository { refs: [(key.clone(), state)].into(), rivals, ..self.saved }
    }

    pub fn apply(
        &mut self,
        key: &RefKey,
        input: Input,
        now: Timestamp,
    ) -> Result<Vec<Action>, Refusal> {
        let actions = pipelines::handle(&mut self.load(key, &input), key, input, now)?;
        for action in &actions {
            let key =
                if let Action::SaveRun(run) = action { run.revision.key() } else { key.clone() };
            let state = self.saved.refs.entry(key).or_default();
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

    pub fn pipeline_of(&self, run: &Run) -> &Pipeline {
        let pipelines = &self.saved.refs[&run.revision.key()].pipelines;
        pipelines.iter().rfind(|it| it.number == run.number).unwrap()
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.pipelines().flat_map(|pipeline| &pipeline.runs)
    }
}
