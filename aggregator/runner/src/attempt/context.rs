//! All that an attempt is given.

use std::path::PathBuf;
use std::time::Duration;

use nodewell_base::units::show_duration;
use nodewell_git::Mirror;
use nodewell_workflow::{After, Job};
use tokio::sync::watch;

use crate::bucket::Bucket;
use crate::cache::Caches;
use crate::checkout::Checkouts;
use crate::executor::{Executor, SandboxPlan, Stopped};
use crate::fault::{Fault, FaultKind, Sign};
use crate::log::Log;
use crate::secrets::Secrets;
use crate::spec::{Interrupt, Limits, Observer, Revision, SandboxId};

/// The time limit of `stop`, and of the steps that still run after a cancel or the run's timeout.
pub const STOP_TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
/// The time limit of each of four transfers: the checkout and the cache going in, the artifacts and
/// the cache coming out.
const TRANSFER_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Attempt<'a> {
    pub executor: &'a dyn Executor,
    pub sandbox_id: SandboxId,
    pub revision: &'a Revision,
    pub job: &'a Job,
    pub default_image: Option<&'a str>,
    /// A developer runs the attempt in their own checkout, without the operator's key and sizes.
    /// Whatever needs those is only noted in the log.
    pub is_local_run: bool,
    /// The code comes from someone without write access.
    pub is_from_stranger: bool,
    /// The attempt fetches the commit if this mirror lacks it.
    pub mirror: &'a Mirror,
    pub checkouts: &'a Checkouts,
    /// A folder of this attempt's own, which it makes and removes.
    pub work: PathBuf,
    /// How the workflows in its `after` ended, and what they exported.
    pub after: &'a After,
    /// Each workflow of `after`, as `WORKFLOW` or `WORKFLOW/CELL`, with its artifact archive unless
    /// it made none.
    pub inputs: Vec<(String, Option<PathBuf>)>,
    /// Where its own artifact archive goes.
    pub artifacts: PathBuf,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
    pub caches: &'a Caches,
    pub bucket: Option<&'a Bucket>,
    pub log: &'a Log,
    pub observer: &'a dyn Observer,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
}

impl Attempt<'_> {
    pub(super) fn plan(&self) -> SandboxPlan<'_> {
        SandboxPlan {
            id: &self.sandbox_id,
            revision: self.revision,
            job: self.job,
            default_image: self.default_image,
            is_local_run: self.is_local_run,
            is_from_stranger: self.is_from_stranger,
            start_timeout: self.limits.start_timeout,
            lifetime: self.limits.start_timeout
                + self.job.time_limit()
                + 2 * STOP_TIME_LIMIT
                + 4 * TRANSFER_TIME_LIMIT,
            helper: None,
            log: self.log,
            observer: self.observer,
        }
    }

    /// Waits for an interrupt for which `counts` is true.
    pub(super) async fn interrupted(&self, counts: impl Fn(&Interrupt) -> bool) -> Fault {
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

pub async fn within_transfer_limit<T>(
    what: &str,
    transfer: impl Future<Output = Result<T, Stopped>>,
) -> Result<T, Stopped> {
    let limit = show_duration(TRANSFER_TIME_LIMIT);
    let result = tokio::time::timeout(TRANSFER_TIME_LIMIT, transfer).await;
    result.map_err(|_| Fault::infrastructure(format!("{what} took more than {limit}")))?
}
