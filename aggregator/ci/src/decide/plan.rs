//! Which runs an event asks for.

use std::collections::{BTreeMap, HashSet};

use nodewell_git::{Refs, Sha};
use nodewell_workflow::{
    Cell, Env, Event, EventContext, InputError, Job, Mistake, Step, Superseded, Trigger,
    WorkflowFile,
};

use super::pipelines::{InitialState, Plan, PlannedRun};
use crate::model::ids::{self, RefName};
use crate::model::revision::Revision;
use crate::model::run::Rules;
use crate::model::state::{Cause, End};

const SKIP_MARKERS: [&str; 2] = ["[skip ci]", "[ci skip]"];

/// A branch or tag that was created, moved or deleted.
pub struct Move {
    pub full_ref: RefName,
    pub old: Option<Sha>,
    /// `None` if it was deleted.
    pub new: Option<Sha>,
}

/// The changed files that `paths` is matched against.
#[derive(Clone, Copy)]
pub enum Diff<'a> {
    Unknown,
    /// What a pull or a batch changes on its base.
    FromBase(&'a [String]),
    /// By workflow: the commit of its newest run that was not skipped, and what has changed since.
    FromNewest(&'a BTreeMap<&'a str, (&'a Sha, &'a [String])>),
}

#[derive(Debug, thiserror::Error)]
pub enum CannotStart {
    #[error("there is no workflow {name:?}; the commit has {known:?}")]
    NoSuchWorkflow { name: String, known: Vec<String> },
    #[error("{0}")]
    Mistake(String),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{path} is for other `runners`")]
    OtherRunners { path: String },
    #[error("{path} has no `on.asked` that matches {full_ref}")]
    NotAsked { path: String, full_ref: RefName },
    #[error("it runs after {path}, whose `on` has nothing that matches {full_ref}")]
    PrerequisiteDoesNotRun { path: String, full_ref: RefName },
}

/// A remote that lists no refs is taken to be under restore, so nothing counts as deleted.
/// Forgetting the refs would run each old tag again.
pub fn moves(known: &BTreeMap<String, Sha>, refs: &Refs) -> Vec<Move> {
    let moved = refs.commits.iter().filter(|(name, sha)| known.get(*name) != Some(sha));
    let gone = known.iter().filter(|(name, _)| !refs.commits.contains_key(*name));
    let to_move = |(name, _): (&String, _)| Move {
        full_ref: name.into(),
        old: known.get(name).cloned(),
        new: refs.commits.get(name).cloned(),
    };
    moved.chain(gone.filter(|_| !refs.commits.is_empty())).map(to_move).collect()
}

pub fn asks_to_skip(commit_message: &str) -> bool {
    let message = commit_message.to_ascii_lowercase();
    SKIP_MARKERS.iter().any(|marker| message.contains(marker))
}

/// Replaces each marker's square brackets with round ones, so that it has no effect.
pub fn without_skip_markers(message: &str) -> String {
    let lowercase = message.to_ascii_lowercase();
    let starts: HashSet<_> =
        SKIP_MARKERS.iter().flat_map(|it| lowercase.match_indices(it)).map(|(at, _)| at).collect();
    let defused = |(at, letter)| match letter {
        '[' if starts.contains(&at) => '(',
        ']' if starts.contains(&at.wrapping_sub(SKIP_MARKERS[0].len() - 1)) => ')',
        _ => letter,
    };
    message.char_indices().map(defused).collect()
}

/// The runs of each workflow that a push, a pull or a batch sets off.
pub fn for_event<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    revision: Revision,
    diff: Diff<'_>,
) -> Plan {
    let by_ref = revision.base_ref().unwrap_or(&revision.full_ref);
    let run = |file: &WorkflowFile| {
        let trigger = file.workflow.on.find(revision.event, by_ref)?;
        Some(planned(file, &revision, &Env::new(), &initial_state(file, trigger, diff)))
    };
    let runs = files.into_iter().filter_map(run).flatten().collect();
    Plan { id: ids::generate(), revision, summary: Default::default(), lacks_approval: false, runs }
}

/// Plans the workflows that are due, and their prerequisites. A prerequisite that only a person or
/// a pull triggers is left out, and so blocks those after it.
pub fn for_tick<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    revision: Revision,
    due: &[String],
) -> Plan {
    let runs_unasked = |file: &&WorkflowFile| {
        let runs_on = |event| file.workflow.on.find(event, &revision.full_ref).is_some();
        runs_on(Event::Schedule) || runs_on(Event::Push)
    };
    let chosen = with_prerequisites(files.into_iter().filter(runs_unasked), due).into_iter();
    let runs = chosen.flat_map(|file| planned(file, &revision, &Env::new(), &InitialState::Queued));
    Plan {
        id: ids::generate(),
        runs: runs.collect(),
        revision,
        summary: Default::default(),
        lacks_approval: false,
    }
}

/// Plans the named workflow and its prerequisites. A prerequisite needs no `on.asked`, but some
/// event must run it on this ref.
pub fn for_start(
    files: &[WorkflowFile],
    revision: Revision,
    (name, inputs): (&str, &Env),
    runner: &str,
) -> Result<Plan, CannotStart> {
    let mut runs = Vec::new();
    for file in with_prerequisites(files, &[find(files, name)?.name()]) {
        let (path, full_ref) = (file.path.clone(), revision.full_ref.clone());
        let runs_on = |event| file.workflow.on.find(event, &revision.full_ref).is_some();
        if let Some(mistake) = file.first_error() {
            return Err(CannotStart::Mistake(mistake.as_reason()));
        } else if !file.workflow.is_for_runner(runner) {
            return Err(CannotStart::OtherRunners { path });
        } else if file.name() == name && !runs_on(Event::Asked) {
            return Err(CannotStart::NotAsked { path, full_ref });
        } else if ![Event::Asked, Event::Push, Event::Pull, Event::Schedule]
            .into_iter()
            .any(runs_on)
        {
            return Err(CannotStart::PrerequisiteDoesNotRun { path, full_ref });
        }
        if file.name() == name {
            file.workflow.check_inputs(inputs)?;
        }
        runs.extend(planned(file, &revision, inputs, &InitialState::Queued));
    }
    Ok(Plan {
        id: ids::generate(),
        revision,
        summary: Default::default(),
        lacks_approval: false,
        runs,
    })
}

pub fn find<'a>(files: &'a [WorkflowFile], name: &str) -> Result<&'a WorkflowFile, CannotStart> {
    files.iter().find(|file| file.name() == name).ok_or_else(|| CannotStart::NoSuchWorkflow {
        name: name.to_owned(),
        known: files.iter().map(|file| file.name().to_owned()).collect(),
    })
}

/// The named workflows and all that they wait for, each once and in order.
pub fn with_prerequisites<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    names: &[impl AsRef<str>],
) -> Vec<&'a WorkflowFile> {
    let mut files: Vec<_> = files.into_iter().collect();
    let mut wanted: HashSet<&str> = names.iter().map(AsRef::as_ref).collect();
    for file in files.iter().copied().rev() {
        if wanted.contains(file.name()) {
            wanted.extend(file.workflow.job.after.iter().map(String::as_str));
        }
    }
    files.retain(|file| wanted.contains(file.name()));
    files
}

impl Plan {
    /// A pull that cannot be merged has nothing to test.
    pub fn fail_all(&mut self, reason: &str) {
        let end = End::Failed { cause: Cause::Code, reason: reason.to_owned() };
        self.runs.iter_mut().for_each(|run| run.initial_state = InitialState::Ended(end.clone()));
    }

    pub fn mark_strangers(&mut self, has_stranger: bool) {
        self.runs.iter_mut().for_each(|run| run.rules.is_from_stranger = has_stranger);
    }

    /// The team's own pulls may be granted secrets, and so may deploy.
    pub fn mark_as_teams(&mut self, is_from_team: bool) {
        for PlannedRun { rules, job, .. } in &mut self.runs {
            rules.is_from_team = is_from_team;
            rules.has_irreversible_step =
                job.as_ref().is_some_and(|job| is_irreversible(job, &self.revision, is_from_team));
        }
    }
}

fn initial_state(file: &WorkflowFile, trigger: &Trigger, diff: Diff<'_>) -> InitialState {
    let is_untouched = |changed| !trigger.wants(Some(changed)) && !file.is_among(changed);
    match diff {
        Diff::FromBase(changed) if is_untouched(changed) => {
            InitialState::Ended(End::Skipped { by: None })
        }
        Diff::FromNewest(diffs) => match diffs.get(file.name()) {
            Some(&(sha, changed)) if is_untouched(changed) => {
                InitialState::UnchangedSince(sha.clone())
            }
            _ => InitialState::Queued,
        },
        Diff::FromBase(_) | Diff::Unknown => InitialState::Queued,
    }
}

/// A job for each cell.
pub fn jobs(
    file: &WorkflowFile,
    revision: &Revision,
    inputs: &Env,
) -> Vec<(Cell, Result<Job, Mistake>)> {
    file.jobs(&EventContext {
        event: revision.event,
        repo: revision.repo.to_string(),
        full_ref: revision.full_ref.to_string(),
        sha: revision.sha.to_string(),
        pull: revision.pull().map(ToString::to_string),
        inputs: inputs.clone(),
    })
}

fn planned(
    file: &WorkflowFile,
    revision: &Revision,
    inputs: &Env,
    initial_state: &InitialState,
) -> Vec<PlannedRun> {
    let run = |(cell, job): (Cell, Result<Job, Mistake>)| {
        let origin = Rules { matrix: cell.values, inputs: inputs.clone(), ..Rules::default() };
        let (rules, initial_state) = match &job {
            Ok(job) => (rules(job, revision, &origin), initial_state.clone()),
            Err(mistake) => (
                Rules { after: file.workflow.job.after.clone(), ..origin },
                InitialState::Ended(End::Error { cause: Cause::Code, reason: mistake.as_reason() }),
            ),
        };
        let (id, workflow) = (ids::generate(), file.name().to_owned());
        PlannedRun { id, workflow, cell: cell.name, rules, job: job.ok(), initial_state }
    };
    jobs(file, revision, inputs).into_iter().map(run).collect()
}

/// What the job does not say is taken from `origin`.
pub fn rules(job: &Job, revision: &Revision, origin: &Rules) -> Rules {
    let passes_on =
        |step: &Step| ["_RUN_OUTPUTS", "_RUN_EXPORTS"].iter().any(|it| step.run.contains(it));
    Rules {
        after: job.after.clone(),
        outlives_newer_push: job.superseded == Superseded::Finish,
        has_irreversible_step: is_irreversible(job, revision, origin.is_from_team),
        makes_artifacts: !job.artifacts.is_empty()
            || !job.junit.is_empty()
            || steps(job, revision).chain(&job.stop).any(passes_on),
        reads_exports: job.reads_exports(),
        is_unlike_a_push: revision.event != Event::Push && job.varies_by_event,
        needs: job.needs.clone(),
        fail_fast: job.fail_fast,
        concurrency: job.concurrency.clone(),
        condition: job.condition.clone().map(Box::new),
        ..origin.clone()
    }
}

fn is_irreversible(job: &Job, revision: &Revision, is_from_team: bool) -> bool {
    let may_get_secrets = revision.merge.is_none() || is_from_team;
    steps(job, revision).any(|step| step.finish || (may_get_secrets && job.is_irreversible(step)))
}

fn steps<'a>(job: &'a Job, revision: &Revision) -> impl Iterator<Item = &'a Step> {
    job.steps.iter().filter(|step| step.runs_on(&revision.full_ref, revision.merge.is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_that_lists_nothing_has_not_deleted_its_refs() {
        let tag = |name: &str, digit: &str| {
            BTreeMap::from([(name.to_owned(), Sha::try_from(digit.repeat(40)).unwrap())])
        };
        let count = |commits| moves(&tag("v1", "a"), &Refs { commits, ..Refs::default() }).len();
        assert_eq!(
            [tag("v1", "a"), BTreeMap::new(), tag("v1", "b"), tag("v2", "a")].map(count),
            [0, 0, 1, 2]
        );
    }
}
