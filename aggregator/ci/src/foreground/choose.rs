//! Which commit `nodewell run` tests, and which of its workflows.

use std::io::Write;

use nodewell_git::{Mirror, Refs, Sha};
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};

use super::request::{LeftOut, Request};
use crate::decide::gate::Gate;
use crate::decide::pipelines::Plan;
use crate::decide::plan::{self, Diff};
use crate::error::{Error, Result};
use crate::model::ids::RefName;
use crate::model::pull::OpenPull;
use crate::model::revision::Revision;
use crate::source::merged::Merged;
use crate::source::{USUAL_BASES, batch_ref, pulls};

/// Every returned plan has a run. `paths` is ignored, since no earlier results are known.
pub async fn plans(request: &Request<'_>, mirror: &Mirror) -> Result<(Vec<Plan>, Vec<LeftOut>)> {
    let refs = mirror.update().await?;
    let (Merged { revision, conflict, gate }, is_from_team) =
        choose_revision(request, mirror, &refs).await?;
    let (files, full_ref) = (gate.files, &revision.full_ref);
    if files.is_empty() {
        let sha = revision.sha.short();
        return Err(Error::NotFound(format!(
            "{full_ref} at {sha} has no .nodewell/workflows/*.yml"
        )));
    }
    let named = request.workflow.map(|name| plan::find(&files, name)).transpose()?;
    let runs_on = |file: &WorkflowFile, event| file.workflow.on.find(event, full_ref).is_some();
    let is_unpushed = |file| revision.merge.is_none() && !runs_on(file, Event::Push);
    let as_event = |event| Revision { event, ..revision.clone() };
    let mut plans = vec![match named {
        Some(_) if !request.inputs.is_empty() && revision.merge.is_some() => {
            return Err(Error::Refused("a pull or a batch takes no --input".to_owned()));
        }
        Some(file)
            if !request.inputs.is_empty() || (is_unpushed(file) && runs_on(file, Event::Asked)) =>
        {
            let asked = (file.name(), request.inputs);
            plan::for_start(&files, as_event(Event::Asked), asked, &request.settings.name)?
        }
        Some(file) if is_unpushed(file) && runs_on(file, Event::Schedule) => {
            let ours = files.iter().filter(|it| it.workflow.is_for_runner(&request.settings.name));
            plan::for_tick(ours, as_event(Event::Schedule), &[file.name().to_owned()])
        }
        Some(file) => plan_named(request, &files, &[file.name()], &revision, conflict),
        None => plan_named(request, &files, &names(&files), &revision, conflict),
    }];
    plans[0].mark_as_teams(is_from_team);
    // The person who runs the command has not vouched for the code of a pull or a batch.
    plans[0].mark_strangers(revision.merge.is_some());
    if plans[0].revision.event == Event::Push {
        plans.extend(plan_pull(request, mirror, &refs, &plans[0]).await?);
    }
    plans.retain(|plan| !plan.runs.is_empty());
    if let Some(choice) = request.workflow.zip(request.cell) {
        plans.iter_mut().try_for_each(|plan| keep_cell(plan, choice))?;
    }

    let is_planned =
        |name: &str| plans.iter().flat_map(|it| &it.runs).any(|run| run.workflow == name);
    if plans.is_empty() || request.workflow.is_some_and(|name| !is_planned(name)) {
        return Err(Error::Refused(format!(
            "nothing runs on {full_ref}: see each workflow's `on` and `runners`"
        )));
    }
    let left_out =
        files.iter().filter(|file| request.workflow.is_none() && !is_planned(file.name()));
    let left_out = left_out.map(|file| LeftOut {
        workflow: file.name().to_owned(),
        why: match file.workflow.is_for_runner(&request.settings.name) {
            false => format!("it is for the runners {:?}", file.workflow.runners),
            true if runs_on(file, Event::Asked) => {
                "it runs only when asked; name it with --workflow".to_owned()
            }
            true if runs_on(file, Event::Schedule) => {
                "it runs only on its schedule; name it with --workflow".to_owned()
            }
            true => format!("its `on` does not match a {} of {full_ref}", revision.event),
        },
    });
    let left_out = left_out.collect();
    Ok((plans, left_out))
}

fn keep_cell(plan: &mut Plan, (workflow, cell): (&str, &str)) -> Result<()> {
    let own = plan.runs.iter().filter(|run| run.workflow == workflow);
    let cells: Vec<_> = own.map(|run| run.cell.as_str()).collect();
    if cells == [""] {
        return Err(Error::NotFound(format!("{workflow} has no matrix, or its file has an error")));
    } else if !cells.is_empty() && !cells.contains(&cell) {
        return Err(Error::NotFound(format!("{workflow} has no cell {cell:?}; it has {cells:?}")));
    }
    plan.runs.retain(|run| run.workflow != workflow || run.cell == cell);
    Ok(())
}

fn names(files: &[WorkflowFile]) -> Vec<&str> {
    files.iter().map(WorkflowFile::name).collect()
}

fn plan_named(
    request: &Request<'_>,
    files: &[WorkflowFile],
    names: &[&str],
    revision: &Revision,
    conflict: Option<String>,
) -> Plan {
    let mut chosen = plan::with_prerequisites(files, names);
    chosen.retain(|file| file.workflow.is_for_runner(&request.settings.name));
    let mut plan = plan::for_event(chosen.iter().copied(), revision.clone(), Diff::Unknown);
    conflict.iter().for_each(|conflict| plan.fail_all(conflict));
    let is_broken = |file: &&&WorkflowFile| {
        plan.runs.iter().any(|run| run.job.is_none() && run.workflow == file.name())
    };
    chosen
        .iter()
        .filter(is_broken)
        .flat_map(|file| &file.mistakes)
        .for_each(|mistake| say(request, mistake));
    plan
}

/// What a pull of this branch must pass, besides what its push runs.
async fn plan_pull(
    request: &Request<'_>,
    mirror: &Mirror,
    refs: &Refs,
    push: &Plan,
) -> Result<Option<Plan>> {
    let Revision { repo, full_ref, sha, .. } = &push.revision;
    // A working copy's `HEAD` names the branch that is checked out, and not the default one.
    let default = refs.default_branch.as_deref().filter(|_| !request.repo.remote.is_working_copy());
    let base = default.into_iter().chain(USUAL_BASES).find_map(|it| refs.commits.get_key_value(it));
    let is_topic = |(base_ref, _): &(&String, _)| {
        full_ref.starts_with("refs/heads/") && **full_ref != **base_ref
    };
    let Some((base_ref, base)) = base.filter(is_topic) else { return Ok(None) };
    let pull = OpenPull {
        id: full_ref.branch().into(),
        full_ref: full_ref.clone(),
        head: sha.clone(),
        base_ref: base_ref.into(),
        on_forge: None,
    };
    let Merged { revision, conflict, gate } = Merged::new(mirror, repo, &pull, base).await?;
    let mut wanted = names(&gate.files);
    wanted.retain(|name| {
        request.workflow.is_none_or(|named| named == *name)
            && push.runs.iter().all(|run| run.workflow != *name)
    });
    Ok(Some(plan_named(request, &gate.files, &wanted, &revision, conflict)))
}

/// A pull, a batch of the merge queue, or a commit as if it were pushed. Also gives whether it is
/// one of the team's own pulls.
async fn choose_revision(
    request: &Request<'_>,
    mirror: &Mirror,
    refs: &Refs,
) -> Result<(Merged, bool)> {
    let Request { repo, revision, pull, .. } = *request;
    let missing = |name: &str| Error::NotFound(format!("{} has no {name}", mirror.remote));
    if let Some(id) = pull {
        let pull = pulls::find_open(repo, mirror, refs, &[&id.into()]).await?.remove(0);
        let base = refs.commits.get(&*pull.base_ref).ok_or_else(|| missing(&pull.base_ref))?;
        mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
        return Ok((Merged::new(mirror, &repo.name, &pull, base).await?, pull.is_from_team()));
    }
    if let Some(full_ref) = revision.filter(|name| name.starts_with(batch_ref::PREFIX)) {
        let sha = mirror.list_remote(&[full_ref]).await?.remove(full_ref);
        let batch = (&RefName::from(full_ref), &sha.ok_or_else(|| missing(full_ref))?);
        let (revision, gate) = batch_ref::fetch(mirror, refs, &repo.name, batch).await?;
        return Ok((Merged { revision, conflict: None, gate }, false));
    }
    let (full_ref, mut sha) = choose_commit(mirror, refs, revision).await?;
    if revision.is_none()
        && let Some(uncommitted) = mirror.commit_working_tree().await?
    {
        say(
            request,
            "running the working tree, which differs from HEAD and so gets no secret; \
             --rev HEAD runs the commit",
        );
        sha = uncommitted;
    }
    let gate = Gate { files: workflows::read_commit(mirror, &sha).await?, required: Vec::new() };
    let revision = Revision::of_commit(repo.name.clone(), Event::Push, full_ref.into(), sha);
    Ok((Merged { revision, conflict: None, gate }, false))
}

/// A bare commit runs as a branch that has it, and as the default branch only if that one does.
async fn choose_commit(
    mirror: &Mirror,
    refs: &Refs,
    revision: Option<&str>,
) -> Result<(String, Sha)> {
    let (default_branch, revision) = (refs.likeliest_branch(), revision.unwrap_or("HEAD"));
    let head = refs.detached_head.as_ref().map(Sha::as_str).or(default_branch);
    let revision = match (revision.strip_prefix("HEAD"), head) {
        (Some(rest), Some(head)) if rest.is_empty() || rest.starts_with(['~', '^']) => {
            format!("{head}{rest}")
        }
        (Some(""), None) => {
            return Err(Error::NotFound(format!("{} has no commits", mirror.remote)));
        }
        _ => revision.to_owned(),
    };
    if let Some(found) = refs.find(&revision) {
        return Ok(found);
    }
    let unknown =
        || Error::NotFound(format!("{} has no branch, tag or commit {revision:?}", mirror.remote));
    let sha = mirror.resolve(&revision).await.ok_or_else(unknown)?;
    let branches = mirror.branches_with(&sha).await?.into_iter();
    let branch = branches.min_by_key(|branch| Some(branch.as_str()) != default_branch);
    Ok((branch.unwrap_or_else(|| "refs/heads/(detached)".to_owned()), sha))
}

fn say(request: &Request<'_>, text: impl std::fmt::Display) {
    let _ = writeln!((request.console)(), "==> {text}");
}
