//! Starts the runs that are ready in their pipelines, as slots and hardware allow.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::liveness::Heartbeat;
use nodewell_runner::artifacts;
use nodewell_runner::bucket::Bucket;
use nodewell_workflow::Needs;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::attempt::{Attempts, Started};
use crate::decide::admission::{self, Admission, Conditions, FairShare, Hardware, MissingHardware};
use crate::decide::blame::Classifier;
use crate::decide::pipelines::{Input, Supplies, Supply};
use crate::decide::placement::{self, Request};
use crate::error::Result;
use crate::files::Files;
use crate::handles::{LiveAttempt, LiveAttempts, Repos};
use crate::model::ids::RepoName;
use crate::model::run::Run;
use crate::model::state::Obstacle;
use crate::settings::Settings;
use crate::store::Transaction;

/// The polling interval. No wake-up announces the end of a backoff, a recovered node or free space.
const TICK: Duration = Duration::from_secs(1);
/// One pass considers this many of each repository's ready runs.
const PAGE: usize = 64;

pub struct Dispatcher {
    pub attempts: Attempts,
    pub repos: Repos,
    pub live: LiveAttempts,
    pub work: TaskTracker,
}

impl Dispatcher {
    pub async fn run(self, heartbeat: Heartbeat, draining: CancellationToken) {
        let (mut share, mut settings) = (FairShare::default(), None);
        // During a drain, a parked attempt may still want its slot back.
        while !draining.is_cancelled() || self.live.count() > 0 {
            heartbeat.beat();
            // Keep the old settings when the last repository is removed, so that its waiting runs
            // still time out.
            settings = self.repos.settings().or(settings);
            if let Some(settings) = &settings {
                let running = self.live.share_slots(settings.jobs);
                if !draining.is_cancelled()
                    && let Err(error) = self.pass(settings, running, &mut share).await
                {
                    tracing::debug!("no run can start: {error}");
                }
            }
            tokio::select! {
                _ = tokio::time::timeout(TICK, self.repos.wakeups.dispatcher.notified()) => {}
                () = draining.cancelled(), if !draining.is_cancelled() => {}
            }
        }
        heartbeat.retire();
    }

    async fn pass(
        &self,
        settings: &Arc<Settings>,
        mut running: HashMap<RepoName, usize>,
        share: &mut FairShare,
    ) -> Result<()> {
        let db = &self.attempts.db;
        let waiting = db.read(|store| Ok([store.deferred_runs()?, store.ready_runs(PAGE)?]))?;
        let (mut ready, inputs) = self.admit(settings, waiting.into_iter().flatten());
        let mut chosen = Vec::new();
        for _ in running.values().sum::<usize>()..settings.jobs {
            let Some(run) = share.take(&mut ready, &running) else { break };
            *running.entry(run.revision.repo.clone()).or_default() += 1;
            chosen.push((self.live.add(&run), run));
        }
        if inputs.is_empty() && chosen.is_empty() {
            return Ok(());
        }
        let (files, bucket) = (self.attempts.files.clone(), settings.runs.bucket.clone());
        let starting = db.write(move |write| {
            inputs.into_iter().try_for_each(|input| write.offer(input).map(drop))?;
            let start = |(live, run)| start(write, &files, bucket.as_ref(), live, run).transpose();
            chosen.into_iter().filter_map(start).collect::<Result<Vec<_>>>()
        });
        for started in starting.await? {
            self.work.spawn(self.attempts.clone().drive(settings.clone(), started));
        }
        Ok(())
    }

    /// Returns the runs that lack only a slot, and what has changed for each run.
    fn admit(
        &self,
        settings: &Settings,
        waiting: impl Iterator<Item = Run>,
    ) -> (Vec<Run>, Vec<Input>) {
        let (mut ready, mut inputs) = (Vec::new(), Vec::new());
        let (health, now) = (self.attempts.executor.health(), Timestamp::now());
        let (no_isolation, watched) = (settings.no_isolation(), self.repos.settings());
        let mut hardware = Vec::<(Needs, Hardware)>::new();
        for run in waiting {
            let known = hardware.iter().position(|(needs, _)| *needs == run.rules.needs);
            let index = known.unwrap_or_else(|| {
                let needs = run.rules.needs.clone();
                hardware.push((needs.clone(), self.hardware(settings, needs)));
                hardware.len() - 1
            });
            let conditions = Conditions {
                is_watched: watched.is_some() && settings.repo(&run.revision.repo).is_some(),
                takes_pulls: settings.pulls,
                no_isolation: no_isolation.as_deref(),
                executor: &health,
                hardware: hardware[index].1.missing_for(&run, now),
            };
            match admission::admit(&run, &conditions, now) {
                Admission::GiveUp(end) => inputs.push(Input::GiveUp { run: run.id, end }),
                Admission::Wait(obstacle) => {
                    let is_ready = obstacle == Obstacle::Slot;
                    if run.obstacle() != Some(&obstacle) {
                        inputs.push(Input::Defer { run: run.id.clone(), obstacle });
                    }
                    ready.extend(is_ready.then_some(run));
                }
            }
        }
        (ready, inputs)
    }

    fn hardware(&self, settings: &Settings, needs: Needs) -> Hardware {
        let is_cluster = settings.runs.executor.is_cluster();
        let parked = self.live.parked_for(&needs);
        let spare_pods = if is_cluster { settings.jobs.saturating_sub(parked) } else { 0 };
        let request = Request { needs, ..Request::default() };
        let place = |it: &mut Classifier<'_>| placement::place(&it.world(), &request);
        let missing = match self.attempts.nodes.decide(Some(settings), place).placement.obstacle {
            Some(obstacle) => Some(MissingHardware {
                why: obstacle.reason,
                limit: Some(settings.runs.limits.start_timeout),
            }),
            None => (is_cluster && parked > 0).then(|| MissingHardware {
                why: format!("it needs {}, for which earlier runs wait too", request.needs),
                limit: None,
            }),
        };
        Hardware { missing, spare_pods }
    }
}

/// `None` if the run has moved on since it was read, or its inputs are gone.
fn start(
    write: &Transaction<'_>,
    files: &Files,
    bucket: Option<&Bucket>,
    live: LiveAttempt,
    run: Run,
) -> Result<Option<Started>> {
    let pipeline = write.pipeline(&run.pipeline)?;
    let supplies = pipeline.map(|pipeline| Supplies::of(&pipeline, &run)).unwrap_or_default();
    let is_gone = |it: &&Supply| {
        it.pass
            .archive
            .as_ref()
            .is_some_and(|it| !artifacts::is_available(&files.archive(it), bucket))
    };
    let mut gone: Vec<_> =
        supplies.inputs.iter().filter(is_gone).map(|it| it.workflow.clone()).collect();
    gone.dedup();
    if !gone.is_empty() {
        tracing::info!(run = %run.id, "the artifacts of {} are gone", gone.join(", "));
        write.offer(Input::InputsGone { run: run.id, workflows: gone })?;
        return Ok(None);
    }
    let input = Input::Start { run: run.id, sandbox: live.sandbox.to_string() };
    let Some(run) = write.offer(input)? else { return Ok(None) };
    let (job, earlier) = (write.job(&run.id)?, write.prior_attempts(&run.id)?);
    Ok(Some(Started { run, job, supplies, earlier, live }))
}
