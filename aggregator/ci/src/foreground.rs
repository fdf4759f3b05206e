//! The runs of one commit, one after the other, with no server and no database.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nodewell_git::{Mirror, Refs, Sha};
use nodewell_runner::spec::{Interrupt, Observer, Revision, SandboxId};
use nodewell_runner::workflows;
use nodewell_runner::{Fault, Log};
use nodewell_workflow::{Event, WorkflowFile};
use tokio::sync::watch;

use crate::execute::{Execution, Folders};
use crate::merge_queue::batch_ref;
use crate::pulls::{self, Merged};
use crate::queue::{self, Readiness};
use crate::run::{Hold, Run, Status};
use crate::settings::{Repo, RunSettings};
use crate::{RequestError, plan};

pub struct Request<'a> {
    pub repo: &'a Repo,
    pub revision: Option<&'a str>,
    pub pull: Option<&'a str>,
    pub workflow: Option<&'a str>,
    pub settings: &'a RunSettings,
    pub state_dir: &'a Path,
    /// A folder of this request's own, for its logs and artifacts.
    pub results: &'a Path,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
    /// Makes the writer that shows one run's log as it comes.
    pub console: fn() -> Box<dyn Write + Send>,
}

pub struct Finished {
    pub run: Run,
    pub artifacts: Option<PathBuf>,
}

/// Makes one attempt at each run, and prints its log. An error means that nothing was started.
pub async fn run(request: Request<'_>) -> Result<Vec<Finished>, RequestError> {
    let Request { repo, settings, interrupts, .. } = &request;
    let folders = &Folders::new(request.state_dir, request.results);
    let mut runs = plan_runs(&request, &folders.mirror(repo)).await?;
    for index in 0..runs.len() {
        let mut run = runs[index].clone();
        let interrupt = interrupts.borrow().clone();
        if let Some(interrupt) = interrupt {
            run.end(Status::Cancelled, Some(interrupt.reason().to_owned()), Timestamp::now());
        } else if let (Status::Queued, Readiness::Blocked(reason)) =
            (run.status, queue::readiness(&run, &runs))
        {
            run.end(Status::Skipped, Some(reason), Timestamp::now());
            run.schedule.hold = Some(Hold::After);
        } else {
            let file = folders.append_to_log(&run);
            let file = file
                .map_err(|error| RequestError::Refused(format!("cannot write the log: {error}")))?;
            let echo = Echo { file, console: (request.console)() };
            let log = &Log::new(echo, settings.limits.log);
            run.begin_attempt(Timestamp::now());
            let execution = Execution {
                run: &run,
                siblings: &runs,
                is_developers: repo.remote.is_working_copy(),
                repo,
                settings,
                folders,
                sandbox_id: SandboxId::generate(),
                log,
                observer: &Unobserved,
                interrupts: interrupts.clone(),
            };
            let result = execution.run(&Default::default()).await;
            let (status, cause) = crate::run::verdict(&result);
            run.end(status, result.err().map(|fault| fault.reason), Timestamp::now());
            run.cause = cause;
        }
        runs[index] = run;
    }
    let finished =
        |run| Finished { artifacts: Some(folders.artifacts(&run)).filter(|it| it.exists()), run };
    Ok(runs.into_iter().map(finished).collect())
}

async fn plan_runs(request: &Request<'_>, mirror: &Mirror) -> Result<Vec<Run>, RequestError> {
    let (mut subject, files) = choose_subject(request, mirror).await?;
    let full_ref = subject.full_ref.clone();
    if files.is_empty() {
        return Err(RequestError::NotFound(format!(
            "{full_ref} at {} has no .nodewell/workflows/*.yml; only what is committed is run",
            subject.sha.short()
        )));
    }
    let chosen = match request.workflow {
        Some(name) => plan::with_prerequisites(&files, name),
        None => files.iter().collect(),
    };
    let is_only_asked = match (request.workflow, chosen.last()) {
        (Some(name), None) => {
            return Err(RequestError::NotFound(plan::no_such_workflow(&files, name)));
        }
        (Some(_), Some(file)) => file.workflow.on.find(Event::Push, &full_ref).is_none(),
        (None, _) => false,
    };
    if is_only_asked && subject.event == Event::Push {
        subject.event = Event::Asked;
    }
    let runs = plan::runs(chosen, &subject, &request.settings.name, None, Timestamp::now());
    if !runs.iter().any(|run| request.workflow.is_none_or(|name| run.workflow == name)) {
        return Err(RequestError::Refused(format!(
            "nothing runs on {full_ref}: see each workflow's `on` and `runners`"
        )));
    }
    Ok(runs)
}

/// A pull, a batch of the merge queue, or a commit as if it were pushed.
async fn choose_subject(
    &Request { repo, revision, pull, .. }: &Request<'_>,
    mirror: &Mirror,
) -> Result<(Revision, Vec<WorkflowFile>), RequestError> {
    let refs = mirror.update().await?;
    let missing = |name: &str| RequestError::NotFound(format!("{} has no {name}", mirror.remote));
    if let Some(id) = pull {
        let pull = pulls::find_open(repo, mirror, &refs, &[id]).await?.remove(0);
        let base = refs.commits.get(&pull.base_ref).ok_or_else(|| missing(&pull.base_ref))?;
        mirror.fetch_commit(&pull.full_ref, &pull.head).await?;
        let Merged { subject, gate, .. } = Merged::new(mirror, &repo.name, &pull, base).await?;
        return Ok((subject, gate.files));
    }
    if let Some(full_ref) = revision.filter(|name| name.starts_with(batch_ref::PREFIX)) {
        let sha = mirror.list_remote(&[full_ref]).await?.remove(full_ref);
        let sha = sha.ok_or_else(|| missing(full_ref))?;
        let (subject, gate) = batch_ref::fetch(mirror, &refs, &repo.name, (full_ref, &sha)).await?;
        return Ok((subject, gate.files));
    }
    let (full_ref, sha) = choose_commit(mirror, &refs, revision).await?;
    let files = workflows::read_commit(mirror, &sha).await?;
    Ok((
        Revision { repo: repo.name.clone(), event: Event::Push, full_ref, sha, merge: None },
        files,
    ))
}

/// A bare commit runs as a branch that has it, and as the default branch only if that one does.
async fn choose_commit(
    mirror: &Mirror,
    refs: &Refs,
    revision: Option<&str>,
) -> Result<(String, Sha), RequestError> {
    let (default_branch, revision) = (refs.likeliest_branch(), revision.unwrap_or("HEAD"));
    let head = refs.detached_head.as_ref().map(Sha::as_str).or(default_branch);
    let revision = match (revision.strip_prefix("HEAD"), head) {
        (Some(rest), Some(head)) if rest.is_empty() || rest.starts_with(['~', '^']) => {
            format!("{head}{rest}")
        }
        (Some(""), None) => {
            return Err(RequestError::NotFound(format!("{} has no commits", mirror.remote)));
        }
        _ => revision.to_owned(),
    };
    if let Some(found) = refs.find(&revision) {
        return Ok(found);
    }
    let unknown = || {
        RequestError::NotFound(format!(
            "{} has no branch, tag or commit {revision:?}",
            mirror.remote
        ))
    };
    let sha = mirror.resolve(&revision).await.ok_or_else(unknown)?;
    let branches = mirror.branches_with(&sha).await?.into_iter();
    let branch = branches.min_by_key(|branch| Some(branch.as_str()) != default_branch);
    Ok((branch.unwrap_or_else(|| "refs/heads/(detached)".to_owned()), sha))
}

/// Writes to the file and to the console. A reader that has gone does not end the run.
struct Echo {
    file: std::fs::File,
    console: Box<dyn Write + Send>,
}

impl Write for Echo {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.console.write_all(bytes);
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let _ = self.console.flush();
        Ok(())
    }
}

/// The log says all of it already.
struct Unobserved;

#[async_trait::async_trait]
impl Observer for Unobserved {
    async fn irreversible(&self, _: &str) -> Result<(), Fault> {
        Ok(())
    }
}
