//! Drives one attempt: it reports progress to the state machine, and records the result.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use nodewell_git::Mirror;
use nodewell_runner::attempt::Ended;
use nodewell_runner::checkout::Checkouts;
use nodewell_runner::spec::{Observer, Obstacle, Placement, Progress};
use nodewell_runner::{Fault, FaultKind, Log};
use nodewell_workflow::Job;
use tracing::Instrument;

use super::execute::{Execution, read_job};
use super::monitor::{Conclusion, Monitor};
use super::test_reports::{Reading, TestResults};
use crate::decide::admission::ExecutorHealth;
use crate::decide::blame::PriorAttempt;
use crate::decide::pipelines::{Ending, Input, Refusal, Supplies};
use crate::decide::plan;
use crate::decide::test_history::AttemptContext;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::handles::{ExecutorState, LiveAttempt, NodeRegistry, Wakeups};
use crate::log_times::TimedLog;
use crate::model::attempt::Retry;
use crate::model::run::Run;
use crate::model::state::{self, Archive, Phase};
use crate::settings::Settings;
use crate::store::{Database, Transaction};

/// A result is never dropped: on a full disk it waits for room.
const WRITE_RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// What every attempt needs.
#[derive(Clone)]
pub struct Attempts {
    pub db: Database,
    pub nodes: NodeRegistry,
    pub executor: ExecutorState,
    pub files: Files,
    pub checkouts: Checkouts,
    pub wakeups: Wakeups,
}

/// An attempt whose start is on the disk.
pub struct Started {
    pub run: Run,
    pub job: Option<Job>,
    pub supplies: Supplies,
    pub earlier: Vec<PriorAttempt>,
    pub live: LiveAttempt,
}

struct Attempt<'a> {
    handles: &'a Attempts,
    settings: &'a Settings,
    run: &'a Run,
    live: &'a LiveAttempt,
    monitor: Arc<Monitor>,
}

impl Attempts {
    pub async fn drive(self, settings: Arc<Settings>, started: Started) {
        let Started { run, job, supplies, earlier, live } = started;
        let span = tracing::info_span!("attempt", repo = %run.revision.repo, run = %run.id);
        let (nodes, log) = (self.nodes.clone(), self.files.log(&run.id));
        let monitor =
            Arc::new(Monitor::new(nodes, settings.clone(), live.sandbox.clone(), earlier, log));
        let reporter = monitor.clone();
        live.report_with(move || reporter.report());
        let attempt =
            Attempt { handles: &self, settings: &settings, run: &run, live: &live, monitor };
        attempt.drive(job, supplies).instrument(span).await;
        drop(live);
        self.wakeups.dispatcher.notify_one();
    }
}

impl Attempt<'_> {
    async fn drive(&self, job: Option<Job>, supplies: Supplies) {
        let Attempts { db, executor, wakeups, files, nodes, .. } = self.handles;
        let with_reports = job.as_ref().filter(|job| !job.junit.is_empty()).cloned();
        let ended = tokio::select! {
            ended = self.execute(job, supplies) => ended,
            never = self.monitor.keep_observing() => never,
        };
        let Some(Ended { result, is_sandbox_gone, exports }) = ended else { return };
        let outage = self.outage(&result).await;
        self.monitor.await_fresh_sample(&result).await;
        let run = db.read(|store| store.run(&self.run.id)).ok().flatten();
        let archive = files.archive_of(&self.run.id, self.run.attempts);
        let tests = Arc::new(self.read_tests(with_reports, archive.as_ref()).await);
        let (run, summary) =
            (run.as_ref().unwrap_or(self.run), (*tests).as_ref().map(|it| &it.summary));
        let conclusion = Arc::new(self.monitor.conclude(run, &result, summary));
        let ending = Ending {
            verdict: conclusion.found.verdict(archive, exports),
            node: conclusion.node.clone(),
            is_sandbox_gone,
            retries: self.settings.retries,
        };
        if let Some(fault) = &outage {
            executor.set_health(ExecutorHealth::Down(fault.to_string()));
        }
        let run = loop {
            let (run, ending, conclusion, nodes) =
                (self.run.clone(), ending.clone(), conclusion.clone(), nodes.clone());
            let tests = tests.clone();
            let recording = db.write(move |write| {
                let run = record(write, &nodes, run, ending, &conclusion)?;
                if let Some(TestResults { tested, summary }) = &*tests {
                    write.save_tests(&run, tested, summary)?;
                }
                Ok(run)
            });
            match recording.await {
                Ok(run) => break run,
                Err(error) => tracing::warn!("cannot save the result, and will retry: {error}"),
            }
            tokio::time::sleep(WRITE_RETRY_INTERVAL).await;
        };
        if outage.is_some() || !is_sandbox_gone {
            wakeups.sweeper.notify_one();
        }
        let reason = run.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
        tracing::info!("{:?} on {}: {}{reason}", run.name(), run.revision.full_ref, run.status());
    }

    async fn read_tests(&self, job: Option<Job>, archive: Option<&Archive>) -> Option<TestResults> {
        let Attempts { db, files, nodes, .. } = self.handles.clone();
        let (job, archive, run) = (job?, files.archive(archive?), self.run.clone());
        let (log, node, fitness) =
            (self.monitor.log()?, self.monitor.node()?, nodes.fleet.fitness());
        let hardware = fitness.nodes.get(&node).into_iter().flat_map(|it| {
            it.arch.iter().map(ToString::to_string).chain(it.models.iter().cloned())
        });
        let context = AttemptContext {
            run: run.id.clone(),
            attempt: run.attempts,
            number: run.number,
            full_ref: run.revision.full_ref.clone(),
            sha: run.revision.sha.clone(),
            hardware: hardware.collect(),
            node,
        };
        let bucket = self.settings.runs.bucket.clone();
        let reading = Reading { db, files, run, job, context, archive, bucket };
        tokio::task::spawn_blocking(move || reading.read(&log)).await.ok()?
    }

    /// `None` if the run went back to the queue, with no attempt to record.
    async fn execute(&self, job: Option<Job>, supplies: Supplies) -> Option<Ended> {
        let (run, files, settings) = (self.run, &self.handles.files, &self.settings.runs);
        let repo =
            self.settings.repo(&run.revision.repo).expect("it was admitted under these settings");
        let log = match files.append_to_log(&run.id) {
            Ok(file) => Arc::new(Log::new(
                TimedLog::new(file, &files.log_times(&run.id)),
                settings.limits.log,
            )),
            Err(error) => {
                let fault = Fault::infrastructure(format!("cannot write the log: {error}"));
                return Some(Ended::before_any_sandbox(fault));
            }
        };
        self.monitor.write_to(log.clone());
        let job = match job {
            Some(job) => Ok(job),
            None => self.resolve(&files.mirror(repo), &log).await.transpose()?,
        };
        let (sandbox_id, interrupts) = (self.live.sandbox.clone(), self.live.interrupts.clone());
        let execution = Execution {
            run,
            job,
            supplies,
            repo,
            is_local_run: false,
            settings,
            files,
            checkouts: &self.handles.checkouts,
            sandbox_id,
            log: &log,
            observer: self,
            interrupts,
        };
        Some(execution.run().await)
    }

    /// `None` if the run was admitted under other rules than its job has, such as without its
    /// `needs`.
    async fn resolve(&self, mirror: &Mirror, log: &Log) -> std::result::Result<Option<Job>, Fault> {
        let (run, job) = (self.run, read_job(mirror, self.run, log).await?);
        let rules = plan::rules(&job, &run.revision, &run.rules);
        if rules == run.rules {
            return Ok(Some(job));
        }
        let input = Input::Resolved { run: run.id.clone(), rules: rules.into() };
        let saving = self.handles.db.write(move |write| write.apply_to_run(input));
        saving.await.map(|_| None).map_err(Fault::infrastructure)
    }

    /// Returns the fault if the executor is down, so that no other attempt could start either.
    async fn outage(&self, result: &std::result::Result<(), Fault>) -> Option<Fault> {
        match result {
            Err(fault) if fault.kind == FaultKind::Credential => Some(fault.clone()),
            Err(fault) if fault.kind == FaultKind::Infrastructure => {
                self.settings.runs.executor.list().await.err()
            }
            _ => None,
        }
    }

    /// Writes are done in order, so the attempt need not wait for this one.
    fn show(&self, phase: Phase, node: Option<String>) {
        let input = Input::Progress { run: self.run.id.clone(), phase, node };
        drop(self.handles.db.write(move |write| write.offer(input)));
    }
}

fn record(
    write: &Transaction<'_>,
    nodes: &NodeRegistry,
    run: Run,
    mut ending: Ending,
    conclusion: &Conclusion,
) -> Result<Run> {
    if let Retry::WithNewCredential { shows_error } = &mut ending.verdict.retry {
        let shows_it =
            |run: &Run| matches!(run.obstacle(), Some(state::Obstacle::Credential { .. }));
        *shows_error = !write.deferred_runs()?.iter().any(shows_it);
    }
    let run = write.apply_to_run(Input::AttemptEnded { run: run.id, ending })?;
    write.save_report(&run, &conclusion.found, &conclusion.report)?;
    nodes.save(write, &conclusion.found.effects.changed)?;
    Ok(run)
}

#[async_trait]
impl Observer for Attempt<'_> {
    fn waiting(&self, obstacle: &Obstacle) {
        if obstacle.is_need {
            self.live.park();
        }
        let why = obstacle.reason.clone();
        self.show(
            if self.live.is_parked() { Phase::Parked { why } } else { Phase::Starting { why } },
            None,
        );
    }

    async fn placed(&self, node: Option<&str>) {
        let node = self.monitor.placed(node);
        self.live.set_node(&node);
        self.live.take_slot_back(|| self.handles.wakeups.dispatcher.notify_one()).await;
        self.show(Phase::Running, Some(node));
    }

    fn placement(&self) -> Placement {
        self.monitor.placement(self.run)
    }

    fn progress(&self, progress: Progress<'_>) {
        if let Progress::Assigned(node) = progress {
            self.live.set_node(node);
        }
        self.monitor.progress(progress);
    }

    async fn irreversible(&self, step: &str) -> std::result::Result<(), Fault> {
        let input = Input::Irreversible { run: self.run.id.clone(), step: step.to_owned() };
        match self.handles.db.write(move |write| write.apply_to_run(input)).await {
            Ok(_) => Ok(()),
            Err(Error::Run(Refusal::Cancelled(why))) => Err(Fault::new(FaultKind::Cancelled, why)),
            Err(error) => Err(Fault::infrastructure(error)),
        }
    }
}
