//! The phases of an attempt, in order.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use nodewell_base::remove_tree;
use nodewell_base::units::show_duration;
use nodewell_workflow::{Env, StepEvaluator};
use tokio::sync::OnceCell;

use super::cache::RunCache;
use super::context::{Attempt, within_transfer_limit};
use super::control::{self, Control};
use super::session::Session;
use super::shell::Shell;
use super::start_over::{Speedups, StartOver};
use super::steps::{self, Steps};
use super::{artifacts, meter, services, upload};
use crate::blocking::blocking;
use crate::bucket::Kind;
use crate::checkout::{Checkout, Lease, Source};
use crate::executor::{Sandbox, SandboxPlan, Stopped};
use crate::fault::{Fault, FaultKind, Sign};
use crate::secrets::{Granted, Request};
use crate::spec::Interrupt;

pub struct Ended {
    pub result: Result<(), Fault>,
    /// If `false`, steps may still be running in the sandbox, and the caller must remove it later.
    pub is_sandbox_gone: bool,
    /// What the steps exported, also if one failed. No value holds a secret.
    pub exports: Env,
}

impl Ended {
    pub fn before_any_sandbox(fault: Fault) -> Self {
        Self { result: Err(fault), is_sandbox_gone: true, exports: Env::new() }
    }
}

/// What a second sandbox takes over from the first.
struct Carryover<'a> {
    source: Source<'a>,
    lease: Lease,
    granted: OnceCell<Granted>,
    evaluator: StepEvaluator<'a>,
    exports: OnceLock<Env>,
}

enum Failure {
    Fault(Fault),
    /// A step failed on the aggregator's own disk, so a full disk may be the cause.
    OnHost(Fault),
    StartOver(StartOver),
}

enum Use {
    Done(Box<(Control, Session)>),
    StartOver(StartOver),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault.sign {
            Some(Sign::NoHelper) => Self::StartOver(StartOver::WithoutHelper(fault.reason)),
            _ => Self::Fault(fault),
        }
    }
}

impl Attempt<'_> {
    pub async fn run(self) -> Ended {
        self.job.warnings.iter().for_each(|warning| self.log.note(warning));
        let log = self.log;
        let refuse = |reason: String| {
            log.note(format_args!("error: {reason}"));
            Ended::before_any_sandbox(Fault::code(reason))
        };
        let job = match self.job.with_after(self.after) {
            Ok(job) => job,
            Err(mistake) => return refuse(mistake.as_reason()),
        };
        match StepEvaluator::new(&job, self.after) {
            Ok(evaluator) => Attempt { job: &job, ..self }.run_evaluated(evaluator).await,
            Err(why) => refuse(format!("{why}; choose one by setting {} in `env`", why.name)),
        }
    }

    async fn run_evaluated(&self, evaluator: StepEvaluator<'_>) -> Ended {
        let started = Instant::now();
        for name in evaluator.withheld() {
            self.log.note(format_args!(
                "the export {name} is not set as a variable, since this workflow has secrets and \
                 does not ask for it; to have it, set it in `env` to \
                 ${{{{ after.WORKFLOW.exports.{name} }}}}"
            ));
        }
        let source =
            Source { mirror: self.mirror, revision: self.revision, options: self.job.checkout };
        let (lease, granted, exports) =
            (self.checkouts.lease(&source), OnceCell::new(), OnceLock::new());
        let carryover = Carryover { source, lease, granted, evaluator, exports };
        let result = tokio::select! {
            // The attempt is polled first, so that a run that has passed and is only saving its
            // cache ends as passed.
            biased;
            result = self.run_warm_or_cold(&carryover) => result,
            fault = self.interrupted(|it| matches!(it, Interrupt::Aborted(_))) => Err(fault.into()),
        };
        self.log.write_tail();
        let result = result.map_err(|failure| match failure {
            Failure::Fault(fault) if fault.kind != FaultKind::Infrastructure => fault,
            Failure::Fault(fault) | Failure::OnHost(fault) => self.blame_full_disk(fault),
            Failure::StartOver(why) => Fault::infrastructure(why),
        });
        let result = result.map_err(|it| Fault { reason: self.log.masked(&it.reason), ..it });
        let removal = self.executor.remove(&self.sandbox_id).await;
        if let Err(fault) = &removal {
            self.log.note(format_args!("{} is not removed yet: {fault}", self.sandbox_id));
        }
        let work = self.work.clone();
        let _ = blocking(move || remove_tree(&work)).await;
        if let Some(bucket) = self.bucket {
            bucket.garbage.notify_one();
        }
        let time = show_duration(started.elapsed());
        self.log.note(match &result {
            Ok(()) => format!("success after {time}"),
            Err(fault) => format!("{} after {time}: {fault}", fault.kind.status()),
        });
        let exports = carryover.exports.into_inner().unwrap_or_default();
        Ended { result, is_sandbox_gone: removal.is_ok(), exports }
    }

    async fn run_warm_or_cold(&self, carryover: &Carryover<'_>) -> Result<(), Failure> {
        let (store, floor) = (self.caches.store.clone(), self.caches.limits.floor);
        let _ = blocking(move || store.keep_floor(floor)).await;
        self.wait_for_stored_inputs().await?;
        let mut speedups = Speedups { cache: true, helper: self.needs_helper().await };
        loop {
            match self.run_in_sandbox(carryover, speedups).await {
                Err(Failure::StartOver(why)) => {
                    self.log.note(&why);
                    self.executor.remove(&self.sandbox_id).await?;
                    self.wait_for_stored_inputs().await?;
                    speedups = why.remaining(speedups);
                }
                result => return result,
            }
        }
    }

    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        self.executor.open(plan).await.inspect_err(|fault| {
            if let (Some(Sign::NoHelper), Some(bucket)) = (fault.sign, self.bucket)
                && !self.is_from_stranger
            {
                bucket.pod_failed(fault.reason.clone());
            }
        })
    }

    async fn gather<'m>(
        &self,
        it: &'m Carryover<'_>,
        speedups: Speedups,
    ) -> Result<(&'m Checkout, &'m Granted), Fault> {
        let checkout = it.lease.get(&it.source).await?;
        let Self { revision, job, mirror, is_local_run, log, .. } = *self;
        let request = Request { revision, job, mirror, is_local_run, log };
        let granted = it.granted.get_or_try_init(|| Granted::find(self.secrets, request)).await?;
        steps::check_required(self, granted)?;
        self.note_size(Kind::Checkout, checkout.size.as_u64());
        if let Some(bucket) =
            self.bucket.filter(|it| speedups.helper && upload::is_large(checkout, it))
        {
            // The upload overlaps with the pod's start. If it fails, the later try logs why and
            // falls back to exec.
            let _ = checkout.in_store(bucket).await;
        }
        Ok((checkout, granted))
    }

    async fn run_in_sandbox(
        &self,
        carryover: &Carryover<'_>,
        speedups: Speedups,
    ) -> Result<(), Failure> {
        let helper = self.bucket.and_then(|it| it.helper.as_deref()).filter(|_| speedups.helper);
        let (plan, checkout_folder) =
            (SandboxPlan { helper, ..self.plan() }, carryover.lease.folder());
        let prepare = async {
            let (sandbox, (checkout, granted)) =
                tokio::try_join!(self.open(&plan), self.gather(carryover, speedups))?;
            self.observer.placed(sandbox.node()).await;
            let cache = RunCache::prepare(self, sandbox.paths(), checkout, granted, speedups.cache);
            Ok::<_, Fault>((cache.await?, sandbox, checkout, granted))
        };
        let (cache, sandbox, checkout, granted) = tokio::select! {
            prepared = prepare => prepared?,
            fault = self.interrupted(|_| true) => return Err(fault.into()),
            fault = self.until_over_limit("the checkout", &checkout_folder) => {
                return Err(fault.into());
            }
        };

        let (paths, mut steps) =
            (sandbox.paths(), Steps::new(self, granted, carryover.evaluator.clone()));
        let folder = Path::new(&paths.root);
        let used = tokio::select! {
            result = self.use_sandbox(&*sandbox, checkout, &mut steps, cache.as_ref()) => result,
            fault = sandbox.lost() => Err(fault.into()),
            fault = self.until_over_limit("the run's folder", folder), if !paths.is_container => {
                Err(fault.into())
            }
        };
        let (shells, late_fault) = match used {
            Ok(Use::Done(shells)) => (Some(*shells), None),
            Ok(Use::StartOver(why)) => return Err(Failure::StartOver(why)),
            Err(Stopped::Fault(fault)) => (None, Some(fault)),
            Err(Stopped::Broken) => (None, Some(sandbox.explain_break().await)),
        };
        carryover.exports.get_or_init(|| steps.exports().clone());
        steps.conclude(late_fault).map_err(|fault| match fault.kind {
            FaultKind::StepFailed if !paths.is_container => Failure::OnHost(fault),
            _ => Failure::Fault(fault),
        })?;
        if let (Some(cache), Some((control, mut session))) = (cache, shells) {
            cache.save(&*sandbox, &control, &mut session).await;
        }
        Ok(())
    }

    async fn use_sandbox(
        &self,
        sandbox: &dyn Sandbox,
        checkout: &Checkout,
        steps: &mut Steps<'_>,
        cache: Option<&RunCache<'_>>,
    ) -> Result<Use, Stopped> {
        // The shells open in parallel, since an exec is the slowest thing between a running pod and
        // its first step.
        let connect = async {
            tokio::try_join!(Control::open(sandbox), Session::open(sandbox), Shell::open(sandbox))
        };
        let connected = tokio::time::timeout(control::SUSPICIOUS_SILENCE, connect).await;
        let (control, mut session, shell) = connected.map_err(|_| Stopped::Broken)??;
        let fill = async {
            let dates = cache.map(RunCache::filter);
            let uploading = upload::checkout(self, sandbox, shell, checkout, dates);
            if let Some(why) = within_transfer_limit("copying the checkout", uploading).await? {
                return Ok(Some(why));
            }
            if let Some(cache) = cache
                && let Some(why) = cache.restore(sandbox, &control).await?
            {
                return Ok(Some(why));
            }
            services::wait(self, &control).await.map(|()| None)
        };
        let work = async {
            let start_over = tokio::select! {
                filled = fill => filled?,
                fault = self.interrupted(|_| true) => return Err(fault.into()),
            };
            if start_over.is_none() {
                steps.run_all(sandbox, &mut session, &control).await?;
                let keeping =
                    artifacts::keep(self, steps.granted(), sandbox, &control, &mut session);
                within_transfer_limit("keeping the artifacts", keeping).await?;
            }
            Ok::<_, Stopped>(start_over)
        };
        let start_over = tokio::select! {
            result = work => result?,
            silence = control.heartbeat(sandbox) => return Err(silence),
            silence = meter::keep_reading(sandbox.paths(), &control, self.observer) => {
                return Err(silence);
            }
        };
        Ok(start_over.map_or(Use::Done((control, session).into()), Use::StartOver))
    }
}
