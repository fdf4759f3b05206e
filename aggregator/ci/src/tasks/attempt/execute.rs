//! Hands one attempt of a run to the runner, with its commit, its job and its inputs.

use nodewell_git::{MergeResult, Mirror};
use nodewell_runner::attempt::{Attempt, Ended};
use nodewell_runner::checkout::{Checkouts, restore_commit};
use nodewell_runner::spec::{self, Interrupt, Observer, SandboxId};
use nodewell_runner::{Fault, Log, workflows};
use nodewell_workflow::Job;
use tokio::sync::watch;

use crate::decide::pipelines::{Supplies, Supply};
use crate::decide::plan;
use crate::files::Files;
use crate::model::revision::Revision;
use crate::model::run::Run;
use crate::model::state::{Archive, Pass};
use crate::settings::{Repo, RunSettings};
use crate::source::merged::read_gate;

pub struct Execution<'a> {
    pub run: &'a Run,
    pub job: Result<Job, Fault>,
    pub supplies: Supplies,
    pub repo: &'a Repo,
    /// The repository is a developer's working copy.
    pub is_local_run: bool,
    pub settings: &'a RunSettings,
    pub files: &'a Files,
    pub checkouts: &'a Checkouts,
    pub sandbox_id: SandboxId,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
}

impl Execution<'_> {
    pub async fn run(self) -> Ended {
        let Self { run, repo, settings, files, log, .. } = self;
        let (Run { revision, attempts, .. }, workflow) = (run, run.name());
        let (full_ref, sha) = (&revision.full_ref, revision.sha.short());
        log.note(format_args!(
            "{workflow} of {} on {full_ref} at {sha}, attempt {attempts}",
            repo.name
        ));
        let mirror = files.mirror(repo);
        let job = match self.job {
            Ok(job) => refuse_conflict(&mirror, revision).await.map(|()| job),
            Err(fault) => Err(fault),
        };
        let job = match job.inspect_err(|fault| log.note(fault)) {
            Ok(job) => job,
            Err(fault) => return Ended::before_any_sandbox(fault),
        };
        let input = |Supply { name, pass: Pass { run, attempt, archive, .. }, .. }| {
            log.note(format_args!("it follows {name}: run {run}, attempt {attempt}"));
            (name, archive.map(|archive| files.archive(&archive)))
        };
        let attempt = Attempt {
            executor: &*settings.executor,
            work: files.checkouts().join(self.sandbox_id.as_str()),
            sandbox_id: self.sandbox_id,
            revision: &for_runner(run),
            job: &job,
            default_image: settings.default_image.as_deref(),
            is_local_run: self.is_local_run,
            is_from_stranger: run.rules.is_from_stranger,
            checkouts: self.checkouts,
            mirror: &mirror,
            inputs: self.supplies.inputs.into_iter().map(input).collect(),
            after: &self.supplies.after,
            artifacts: files.archive(&Archive::of(&run.id, run.attempts)),
            limits: &settings.limits,
            secrets: &settings.secrets,
            caches: &settings.caches,
            bucket: settings.bucket.as_ref(),
            log,
            observer: self.observer,
            interrupts: self.interrupts,
        };
        attempt.run().await
    }
}

fn for_runner(run: &Run) -> spec::Revision {
    let Revision { repo, event, full_ref, sha, merge } = run.revision.clone();
    let merge = merge.map(|merge| spec::Merge {
        pull: merge.pull.map(|pull| pull.to_string()),
        head: merge.head,
        base_ref: merge.base_ref.to_string(),
        base: merge.base,
        is_from_team: run.rules.is_from_team,
    });
    spec::Revision { repo: repo.to_string(), event, full_ref: full_ref.to_string(), sha, merge }
}

/// A conflicting pull's revision is its unmerged head, which a retry must not test alone.
async fn refuse_conflict(
    mirror: &Mirror,
    Revision { full_ref, sha, merge, .. }: &Revision,
) -> Result<(), Fault> {
    let Some(merge) = merge.as_ref().filter(|it| it.pull.is_some() && it.head == *sha) else {
        return Ok(());
    };
    mirror.update().await.map_err(Fault::infrastructure)?;
    mirror.fetch_commit(full_ref, sha).await.map_err(Fault::infrastructure)?;
    match mirror.merge(&merge.base, sha).await.map_err(Fault::infrastructure)? {
        MergeResult::Clean(merged) if merged == *sha => Ok(()),
        MergeResult::Clean(_) => {
            Err(Fault::infrastructure("the pull has no conflict now; push again"))
        }
        MergeResult::Conflict(conflict) => {
            Err(Fault::step_failed(conflict.as_reason(&merge.base_ref)))
        }
    }
}

/// A run has no stored job if its file has an error, or if the first release recorded it.
pub async fn read_job(mirror: &Mirror, run: &Run, log: &Log) -> Result<Job, Fault> {
    let Revision { sha, merge, .. } = &run.revision;
    refuse_conflict(mirror, &run.revision).await?;
    restore_commit(mirror, &for_runner(run)).await?;
    let files = match merge {
        Some(merge) => {
            read_gate(mirror, (&merge.base_ref, &merge.base), sha).await.map(|gate| gate.files)
        }
        None => workflows::read_commit(mirror, sha).await.map_err(Into::into),
    };
    let files =
        files.map_err(|error| Fault::infrastructure(format!("cannot read {sha}: {error}")))?;
    let file = files.into_iter().find(|file| file.name() == run.workflow);
    let file = file.ok_or_else(|| Fault::code("the commit has no such workflow"))?;
    let mut jobs = plan::jobs(&file, &run.revision, &run.rules.inputs).into_iter();
    let (_, job) = jobs.find(|(cell, _)| cell.name == run.cell).ok_or_else(|| {
        Fault::code("its workflow has a matrix, which only a new pipeline can run; push again")
    })?;
    job.map_err(|error| {
        file.mistakes.iter().for_each(|mistake| log.note(mistake));
        Fault::code(error.as_reason())
    })
}
