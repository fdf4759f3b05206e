//! One attempt: make a sandbox, put the checkout in, run the steps, take the artifacts, clean up.

mod cache;
mod control;
mod leftovers;
mod meter;
mod process_tree;
mod progress;
mod room;
mod session;
mod shell;
mod steps;
mod transfer;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use nodewell_base::units::show_duration;
use nodewell_git::{self as git, Mirror, Remote, Sha};
use nodewell_workflow::{Event, Step, Workflow};
use tokio::sync::watch;

use self::cache::RunCache;
use self::control::Control;
pub use self::progress::{Counters, Progress};
use self::session::Session;
use self::shell::Shell;
use self::steps::Steps;
use crate::cache::Caches;
use crate::executor::{Executor, Placement, Sandbox, SandboxId, SandboxPlan};
use crate::secrets::{Granted, Secrets};
use crate::{Fault, FaultKind, Log, Sign};

const STOP_TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
/// For each of four: the checkout and the cache going in, the artifacts and the cache coming out.
const TRANSFER_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// What is tested.
#[derive(Clone, Debug)]
pub struct Subject {
    pub repo: String,
    pub event: Event,
    pub full_ref: String,
    pub sha: Sha,
    /// How `sha` was made, for a pull or a batch. Such a commit is not trusted.
    pub merge: Option<Merge>,
}

impl Subject {
    /// A step with `on` is skipped on other refs, and on pulls and batches.
    pub(crate) fn runs(&self, step: &Step) -> bool {
        step.refs.as_ref().is_none_or(|refs| self.merge.is_none() && refs.matches(&self.full_ref))
    }
}

#[derive(Clone, Debug)]
pub struct Merge {
    /// A batch has none.
    pub pull: Option<String>,
    /// The pull's own commit. For a batch, the tested one.
    pub head: Sha,
    pub base_ref: String,
    pub base: Sha,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub start_timeout: Duration,
    pub log: ByteSize,
    pub artifacts: ByteSize,
    /// Of all runs' logs and artifacts together.
    pub results: ByteSize,
    /// Of a folder that an attempt works in on the aggregator's host.
    pub work: ByteSize,
    pub mirror: ByteSize,
}

pub struct Attempt<'a> {
    pub executor: &'a dyn Executor,
    pub sandbox_id: SandboxId,
    pub subject: &'a Subject,
    pub workflow: &'a Workflow,
    pub default_image: Option<&'a str>,
    pub mirror: &'a Mirror,
    pub submodules: &'a [Remote],
    /// A folder of this attempt's own, which it makes and removes.
    pub work: PathBuf,
    /// The artifact archive of each workflow in `after`, by its name.
    pub inputs: Vec<(String, PathBuf)>,
    /// Where its own artifact archive goes.
    pub artifacts: PathBuf,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
    pub caches: &'a Caches,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
}

/// Hears how an attempt is getting on.
pub trait Observer: Sync {
    /// The sandbox is not there yet, for this reason.
    fn waiting(&self, reason: &str);
    fn placed(&self, node: Option<&str>);
    /// A step that must not run twice is about to start. It does not if this fails.
    fn irreversible(&self, step: &str) -> Result<(), Fault>;
    /// Asked again and again until the sandbox has started. By default any node will do.
    fn placement(&self, _workflow: &Workflow) -> Placement {
        Placement::default()
    }
    fn progress(&self, _progress: Progress<'_>) {}
}

/// A request to end early, the weakest first.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Interrupt {
    /// Ignored once a `finish` step has begun.
    Superseded(String),
    /// Ends the step. `stop` still runs.
    Cancelled(String),
    /// Ends everything at once.
    Aborted(String),
}

impl Interrupt {
    pub fn reason(&self) -> &str {
        let (Self::Superseded(reason) | Self::Cancelled(reason) | Self::Aborted(reason)) = self;
        reason
    }
}

impl Attempt<'_> {
    /// When it returns, the sandbox is gone, or the log says why it is not.
    pub async fn run(self) -> Result<(), Fault> {
        let started = Instant::now();
        let result = tokio::select! {
            // First, so that a run that has passed and is only saving its cache ends as passed.
            biased;
            result = self.run_with_secrets() => result,
            fault = self.interrupted(|interrupt| matches!(interrupt, Interrupt::Aborted(_))) => Err(fault),
        };
        let result = result.map_err(|fault| match fault.kind {
            FaultKind::Infrastructure => self.blame_full_disk(fault),
            _ => fault,
        });
        let result = result.map_err(|it| Fault { reason: self.log.masked(&it.reason), ..it });
        if let Err(fault) = self.executor.remove(&self.sandbox_id).await {
            self.log.note(format_args!("{} is not removed yet: {fault}", self.sandbox_id));
        }
        let work = self.work.clone();
        let _ = tokio::task::spawn_blocking(move || nodewell_base::remove_tree(&work)).await;
        let time = show_duration(started.elapsed());
        self.log.note(match &result {
            Ok(()) => format!("success after {time}"),
            Err(fault) => format!("{} after {time}: {fault}", fault.kind.status()),
        });
        result
    }

    async fn run_with_secrets(&self) -> Result<(), Fault> {
        let _ = self.caches.store.keep_floor(self.caches.limits.floor);
        let wanted = (self.subject, self.workflow);
        let granted = Granted::find(self.secrets, wanted, self.mirror, self.log).await?;
        // An image may have no `rm`, so only a new sandbox is surely rid of half a cache.
        if let Some(why) = self.run_in_sandbox(&granted, true).await? {
            self.log.note(format_args!("cache: cold, in a new sandbox, since {why}"));
            self.executor.remove(&self.sandbox_id).await?;
            nodewell_base::remove_tree(&self.work).map_err(Fault::cannot("remove the checkout"))?;
            if let Some(why) = self.run_in_sandbox(&granted, false).await? {
                return Err(Fault::infrastructure(why));
            }
        }
        Ok(())
    }

    /// `Some` if the sandbox was [spoiled](Stopped::Spoiled).
    async fn run_in_sandbox(
        &self,
        granted: &Granted,
        may_be_warm: bool,
    ) -> Result<Option<String>, Fault> {
        let checkout = self.work.join("checkout");
        let commit = (self.subject.full_ref.as_str(), &self.subject.sha);
        let plan = self.plan();
        let prepare = async {
            let note = |text| self.log.note(text);
            let checking_out = async {
                Ok(git::check_out(self.mirror, commit, self.submodules, &checkout, note).await?)
            };
            let (sandbox, ()) = tokio::try_join!(self.executor.open(&plan), checking_out)?;
            let cache = RunCache::prepare(self, sandbox.place(), !granted.is_empty(), may_be_warm);
            Ok::<_, Fault>((cache.await?, sandbox))
        };
        let (cache, sandbox) = tokio::select! {
            prepared = prepare => prepared?,
            fault = self.interrupted(|_| true) => return Err(fault),
            fault = self.outgrown("the checkout", &checkout) => return Err(fault),
        };
        let place = sandbox.place();
        self.observer.placed(place.node.as_deref());

        let mut steps = Steps::new(self, granted);
        let folder = Path::new(&place.root);
        let stopped = tokio::select! {
            result = self.use_sandbox(&*sandbox, &mut steps, cache.as_ref()) => result,
            fault = sandbox.lost() => Err(Stopped::Fault(fault)),
            fault = self.outgrown("the run's folder", folder), if !place.is_container => Err(fault.into()),
        };
        let (shells, late_fault) = match stopped {
            Ok(shells) => (Some(shells), None),
            Err(Stopped::Spoiled(why)) => return Ok(Some(why)),
            Err(Stopped::Fault(fault)) => (None, Some(fault)),
            Err(Stopped::Broken) => (None, Some(sandbox.explain_break().await)),
        };
        steps.conclude(late_fault).map_err(|fault| match fault.kind {
            FaultKind::StepFailed if !place.is_container => self.blame_full_disk(fault),
            _ => fault,
        })?;
        if let (Some(cache), Some((control, mut session))) = (cache, shells) {
            cache.save(&*sandbox, &control, &mut session).await;
        }
        Ok(None)
    }

    async fn use_sandbox(
        &self,
        sandbox: &dyn Sandbox,
        steps: &mut Steps<'_>,
        cache: Option<&RunCache<'_>>,
    ) -> Result<(Control, Session), Stopped> {
        // All at once, since an exec is the slowest thing between a running pod and its first step.
        let connect = async {
            tokio::try_join!(Control::open(sandbox), Session::open(sandbox), Shell::open(sandbox))
        };
        let connected = tokio::time::timeout(control::SUSPICIOUS_SILENCE, connect).await;
        let (control, mut session, shell) = connected.map_err(|_| Stopped::Broken)??;
        let upload = async {
            let uploading = transfer::upload(self, sandbox.place(), shell);
            within_transfer_limit("copying the checkout", uploading).await?;
            let Some(cache) = cache else { return Ok(()) };
            within_transfer_limit("restoring the cache", cache.restore(sandbox, &control)).await
        };
        let work = async {
            tokio::select! {
                uploaded = upload => uploaded?,
                fault = self.interrupted(|_| true) => return Err(fault.into()),
            }
            steps.run_all(sandbox, &mut session, &control).await?;
            within_transfer_limit(
                "keeping the artifacts",
                transfer::download(self, sandbox, &control),
            )
            .await
        };
        tokio::select! {
            result = work => result?,
            silence = control.keep_watch(sandbox) => return Err(silence),
            silence = meter::keep_reading(sandbox.place(), &control, self.observer) => {
                return Err(silence);
            }
        }
        Ok((control, session))
    }

    fn plan(&self) -> SandboxPlan<'_> {
        SandboxPlan {
            id: &self.sandbox_id,
            subject: self.subject,
            workflow: self.workflow,
            default_image: self.default_image,
            start_timeout: self.limits.start_timeout,
            lifetime: self.limits.start_timeout
                + self.workflow.timeout
                + STOP_TIME_LIMIT
                + 4 * TRANSFER_TIME_LIMIT,
            log: self.log,
            observer: self.observer,
        }
    }

    /// Waits for an interrupt that `counts`.
    async fn interrupted(&self, counts: impl Fn(&Interrupt) -> bool) -> Fault {
        let mut interrupts = self.interrupts.clone();
        let interrupt = interrupts.wait_for(|now| now.as_ref().is_some_and(&counts)).await;
        match interrupt.ok().and_then(|interrupt| interrupt.clone()) {
            Some(Interrupt::Aborted(reason)) => Fault::infrastructure(reason).with(Sign::Aborted),
            Some(Interrupt::Superseded(reason) | Interrupt::Cancelled(reason)) => {
                Fault::new(FaultKind::Cancelled, reason)
            }
            None => std::future::pending().await,
        }
    }
}

/// Why work in a sandbox cannot go on.
enum Stopped {
    /// A stream ended with no exit status in it. Only the sandbox may know why.
    Broken,
    Fault(Fault),
    /// A part of a cache is in it, for this reason. No step has run.
    Spoiled(String),
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

async fn within_transfer_limit(
    what: &str,
    transfer: impl Future<Output = Result<(), Stopped>>,
) -> Result<(), Stopped> {
    let limit = show_duration(TRANSFER_TIME_LIMIT);
    let result = tokio::time::timeout(TRANSFER_TIME_LIMIT, transfer).await;
    result.map_err(|_| Fault::infrastructure(format!("{what} took more than {limit}")))?
}
