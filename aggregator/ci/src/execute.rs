//! Hands one attempt of a run to the runner, with its files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use nodewell_git::Mirror;
use nodewell_runner::attempt::Attempt;
use nodewell_runner::checkout::Checkouts;
use nodewell_runner::spec::SandboxId;
use nodewell_runner::spec::{Interrupt, Observer};
use nodewell_runner::{Fault, Log};
use nodewell_workflow::{Job, Workflow};
use tokio::sync::watch;

use crate::run::Run;
use crate::settings::{Repo, RunSettings};

pub struct Folders {
    mirrors: PathBuf,
    results: PathBuf,
    commits: Checkouts,
}

impl Folders {
    /// Mirrors are shared through the state directory. All else goes under `results`.
    pub fn new(state_dir: &Path, results: &Path) -> Self {
        Self {
            mirrors: state_dir.join("mirrors"),
            results: results.to_owned(),
            commits: Checkouts::new(results.join("work/checkouts")),
        }
    }

    pub fn mirror(&self, repo: &Repo) -> Mirror {
        Mirror::new(&self.mirrors, repo.remote.clone())
    }

    pub fn mirrors(&self) -> &Path {
        &self.mirrors
    }

    pub fn results(&self) -> &Path {
        &self.results
    }

    pub fn reserve(&self) -> PathBuf {
        self.results.join("reserve")
    }

    pub fn log(&self, run: &Run) -> PathBuf {
        self.results.join(format!("logs/{}.log", run.id))
    }

    pub fn artifacts(&self, run: &Run) -> PathBuf {
        self.results.join(format!("artifacts/{}.tar", run.id))
    }

    pub fn checkouts(&self) -> PathBuf {
        self.results.join("work/checkouts")
    }

    pub fn append_to_log(&self, run: &Run) -> io::Result<File> {
        std::fs::create_dir_all(self.results.join("logs"))?;
        File::options().create(true).append(true).open(self.log(run))
    }
}

pub struct Execution<'a> {
    pub run: &'a Run,
    /// The runs of the same commit, among which are those of its `after`.
    pub siblings: &'a [Run],
    pub repo: &'a Repo,
    pub settings: &'a RunSettings,
    pub folders: &'a Folders,
    pub sandbox_id: SandboxId,
    pub is_developers: bool,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
}

impl Execution<'_> {
    pub async fn run(self, job: &OnceLock<Job>) -> Result<(), Fault> {
        let Self { run, repo, settings, folders, log, .. } = self;
        let Run { workflow: name, full_ref, sha, attempts, .. } = run;
        log.note(format_args!(
            "{name} of {} on {full_ref} at {}, attempt {attempts}",
            repo.name,
            sha.short()
        ));
        let mirror = folders.mirror(repo);
        let workflow =
            read_workflow(&mirror, run, log).await.inspect_err(|fault| log.note(fault))?;
        let job = job.get_or_init(|| workflow.job);
        let inputs = self.siblings.iter().filter(|sibling| job.after.contains(&sibling.workflow));
        // An earlier attempt's must not pass for this one's.
        let _ = std::fs::remove_file(folders.artifacts(run));
        let attempt = Attempt {
            executor: &*settings.executor,
            work: folders.checkouts().join(self.sandbox_id.as_str()),
            sandbox_id: self.sandbox_id,
            revision: &run.subject(),
            job,
            is_developers: self.is_developers,
            checkouts: &folders.commits,
            default_image: settings.default_image.as_deref(),
            mirror: &mirror,
            submodules: &repo.submodules,
            inputs: inputs
                .map(|input| {
                    (
                        input.workflow.clone(),
                        Some(folders.artifacts(input)).filter(|it| it.exists()),
                    )
                })
                .collect(),
            artifacts: folders.artifacts(run),
            limits: &settings.limits,
            secrets: &settings.secrets,
            caches: &settings.caches,
            log,
            observer: self.observer,
            interrupts: self.interrupts,
        };
        attempt.run().await.result
    }
}

async fn read_workflow(mirror: &Mirror, run: &Run, log: &Log) -> Result<Workflow, Fault> {
    let files = crate::pulls::workflow_files(mirror, &run.subject()).await?;
    let file = files.into_iter().find(|file| file.workflow.job.name == run.workflow);
    let file = file.ok_or_else(|| Fault::code("the commit has no such workflow"))?;
    match file.first_error() {
        Some(mistake) => {
            file.mistakes.iter().for_each(|mistake| log.note(mistake));
            Err(Fault::code(mistake.as_reason()))
        }
        None => Ok(file.workflow),
    }
}
