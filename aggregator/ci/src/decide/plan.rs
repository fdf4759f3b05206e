//! Which runs an event asks for.

use std::collections::{BTreeMap, HashSet};

use nodewell_git::{Refs, Sha};
use nodewell_workflow::{Event, Job, Occasion, Superseded, Trigger, WorkflowFile};

use super::pipelines::{Outset, Plan, PlannedRun};
use crate::model::ids::{self, RefName};
use crate::model::revision::Revision;
use crate::model::run::Rules;
use crate::model::state::{Cause, End};

const SKIP_MARKERS: [&str; 2] = ["[skip ci]", "[ci skip]"];

/// A branch or tag that is not where it was.
pub struct Move {
    pub full_ref: RefName,
    pub old: Option<Sha>,
    /// `None` if it was deleted.
    pub new: Option<Sha>,
}

/// What `paths` is held against.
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
    #[error("{path} is for other `runners`")]
    OtherRunners { path: String },
    #[error("{path} has no `on.asked` that matches {full_ref}")]
    NotAsked { path: String, full_ref: RefName },
    #[error("it runs after {path}, whose `on` has nothing that matches {full_ref}")]
    PrerequisiteDoesNotRun { path: String, full_ref: RefName },
}

/// A remote that has lost every ref is being restored. Forgetting them would run each old tag anew.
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

/// Each marker gets round brackets, with which it is only text.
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

/// A run for each workflow that a push, a pull or a batch sets off.
pub fn for_event<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    revision: Revision,
    diff: Diff<'_>,
) -> Plan {
    let by_ref = revision.base_ref().unwrap_or(&revision.full_ref);
    let run = |file: &WorkflowFile| {
        let trigger = file.workflow.on.find(revision.event, by_ref)?;
        Some(planned(file, &revision, outset(file, trigger, diff)))
    };
    let runs = files.into_iter().filter_map(run).flatten().collect();
    Plan { id: ids::generate(), revision, lacks_approval: false, runs }
}

/// The named workflow, after all that it waits for. Those need no `on.asked` of their own, but one
/// that no event runs on this ref stays off it.
pub fn for_start(
    files: &[WorkflowFile],
    revision: Revision,
    name: &str,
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
        } else if ![Event::Asked, Event::Push, Event::Pull].into_iter().any(runs_on) {
            return Err(CannotStart::PrerequisiteDoesNotRun { path, full_ref });
        }
        runs.extend(planned(file, &revision, Outset::Queued));
    }
    Ok(Plan { id: ids::generate(), revision, lacks_approval: false, runs })
}

pub fn find<'a>(files: &'a [WorkflowFile], name: &str) -> Result<&'a WorkflowFile, CannotStart> {
    files.iter().find(|file| file.name() == name).ok_or_else(|| CannotStart::NoSuchWorkflow {
        name: name.to_owned(),
        known: files.iter().map(|file| file.name().to_owned()).collect(),
    })
}

/// The named workflows and all that they wait for, each once and in order.
pub fn with_prerequisites<'a>(
    files: &'a [WorkflowFile],
    names: &[impl AsRef<str>],
) -> Vec<&'a WorkflowFile> {
    let mut wanted: HashSet<&str> = names.iter().map(AsRef::as_ref).collect();
    for file in files.iter().rev() {
        if wanted.contains(file.name()) {
            wanted.extend(file.workflow.job.after.iter().map(String::as_str));
        }
    }
    files.iter().filter(|file| wanted.contains(file.name())).collect()
}

impl Plan {
    /// A pull that cannot be merged has nothing to test.
    pub fn fail_all(&mut self, reason: &str) {
        let end = End::Failed { cause: Cause::Code, reason: reason.to_owned() };
        self.runs.iter_mut().for_each(|run| run.outset = Outset::Ended(end.clone()));
    }

    pub fn mark_strangers(&mut self, has_stranger: bool) {
        self.runs.iter_mut().for_each(|run| run.rules.is_from_stranger = has_stranger);
    }
}

fn outset(file: &WorkflowFile, trigger: &Trigger, diff: Diff<'_>) -> Outset {
    if let Some(mistake) = file.first_error() {
        return Outset::Ended(End::Error { cause: Cause::Code, reason: mistake.as_reason() });
    }
    match diff {
        Diff::FromBase(changed) if !trigger.wants(Some(changed)) => {
            Outset::Ended(End::Skipped { by: None })
        }
        Diff::FromNewest(diffs) => match diffs.get(file.name()) {
            Some(&(sha, changed)) if !trigger.wants(Some(changed)) && !file.is_among(changed) => {
                Outset::UnchangedSince(sha.clone())
            }
            _ => Outset::Queued,
        },
        Diff::FromBase(_) | Diff::Unknown => Outset::Queued,
    }
}

fn planned(file: &WorkflowFile, revision: &Revision, outset: Outset) -> Vec<PlannedRun> {
    let occasion = Occasion {
        event: revision.event,
        repo: revision.repo.to_string(),
        full_ref: revision.full_ref.to_string(),
        sha: revision.sha.to_string(),
        pull: revision.merge.as_ref().and_then(|it| Some(it.pull.as_ref()?.to_string())),
        inputs: BTreeMap::new(),
    };
    let runs = file.jobs(&occasion).into_iter().map(|(cell, job)| PlannedRun {
        id: ids::generate(),
        workflow: file.name().to_owned(),
        cell: cell.name,
        rules: rules(job.as_ref().unwrap_or(&file.workflow.job), revision),
        outset: match &job {
            Ok(_) => outset.clone(),
            Err(why) => Outset::Ended(End::Error { cause: Cause::Code, reason: why.as_reason() }),
        },
        job: job.ok(),
    });
    runs.collect()
}

pub fn rules(job: &Job, revision: &Revision) -> Rules {
    let is_merge = revision.merge.is_some();
    let steps = || job.steps.iter().filter(|step| step.runs_on(&revision.full_ref, is_merge));
    Rules {
        after: job.after.clone(),
        outlives_newer_push: job.superseded == Superseded::Finish,
        // A pull or a batch gets no secret.
        has_irreversible_step: steps()
            .any(|step| step.finish || (!is_merge && job.is_irreversible(step))),
        makes_artifacts: !job.artifacts.is_empty()
            || steps().chain(&job.stop).any(|step| step.run.contains("_RUN_OUTPUTS")),
        needs: job.needs.clone(),
        is_from_stranger: false,
    }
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
