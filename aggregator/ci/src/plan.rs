//! Which runs an event asks for. Pure.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_git::{Refs, Sha};
use nodewell_runner::spec::Revision;
use nodewell_workflow::WorkflowFile;

use crate::run::{Cause, Run, Status};

pub struct Push {
    pub full_ref: String,
    pub old: Option<Sha>,
    pub new: Sha,
}

/// A remote that has lost every ref is being restored. Forgetting them would run each old tag anew.
pub fn have_changed(known: Option<&BTreeMap<String, Sha>>, refs: &Refs) -> bool {
    known.is_none_or(|known| *known != refs.commits && !refs.commits.is_empty())
}

/// On first sight, when nothing is `known`, only the default branch counts as pushed.
pub fn pushes(known: Option<&BTreeMap<String, Sha>>, refs: &Refs) -> Vec<Push> {
    let push = |(full_ref, new): (&String, &Sha)| {
        let old = known.and_then(|known| known.get(full_ref));
        let counts = known.is_some() || refs.likeliest_branch() == Some(full_ref);
        (counts && old != Some(new)).then(|| Push {
            full_ref: full_ref.clone(),
            old: old.cloned(),
            new: new.clone(),
        })
    };
    refs.commits.iter().filter_map(push).collect()
}

/// A run for each workflow that the event sets off. Some have ended already.
pub fn runs<'a>(
    files: impl IntoIterator<Item = &'a WorkflowFile>,
    subject: &Revision,
    runner: &str,
    changed_paths: Option<&[String]>,
    now: Timestamp,
) -> Vec<Run> {
    let run = |file: &WorkflowFile| {
        let workflow = &file.workflow;
        let by_ref = subject.merge.as_ref().map_or(&subject.full_ref, |merge| &merge.base_ref);
        let trigger = workflow.on.find(subject.event, by_ref)?;
        if !workflow.is_for_runner(runner) {
            let (repo, name, runners) = (&subject.repo, &workflow.job.name, &workflow.runners);
            tracing::info!(
                "{repo}: {name:?} is for the runners {runners:?}, and our --name is {runner:?}"
            );
            return None;
        }
        let mut run = Run::new(subject, workflow, now);
        if let Some(mistake) = file.first_error() {
            run.end(Status::Error, Some(mistake.as_reason()), now);
            run.cause = Some(Cause::Code);
        } else if !trigger.wants(changed_paths) {
            run.end(Status::Skipped, Some("no changed file matches its `paths`".to_owned()), now);
        }
        Some(run)
    };
    files.into_iter().filter_map(run).collect()
}

/// The named workflow, after all that it waits for. Empty if there is no such workflow.
pub fn with_prerequisites<'a>(files: &'a [WorkflowFile], name: &str) -> Vec<&'a WorkflowFile> {
    let mut wanted = vec![name];
    let mut found = Vec::new();
    for file in files.iter().rev() {
        if wanted.contains(&file.workflow.job.name.as_str()) {
            wanted.extend(file.workflow.job.after.iter().map(String::as_str));
            found.insert(0, file);
        }
    }
    found
}

pub fn no_such_workflow(files: &[WorkflowFile], name: &str) -> String {
    let names: Vec<_> = files.iter().map(|file| &file.workflow.job.name).collect();
    format!("there is no workflow {name:?}; the commit has {names:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_that_lists_nothing_does_not_make_its_refs_new() {
        let tag = |digit: &str| {
            BTreeMap::from([("refs/tags/v1".to_owned(), Sha::try_from(digit.repeat(40)).unwrap())])
        };
        let changed = |commits| have_changed(Some(&tag("a")), &Refs { commits, ..Refs::default() });
        assert_eq!([tag("a"), BTreeMap::new(), tag("b")].map(changed), [false, false, true]);
    }
}
