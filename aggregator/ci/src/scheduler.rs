//! Starts queued runs as there is room, and records how their attempts end.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_runner::spec::{Interrupt, Observer, Obstacle, Placement, Progress, SandboxId};
use nodewell_runner::{Fault, FaultKind, Log};
use nodewell_workflow::{Event, Job};
use tokio::sync::watch;

use crate::execute::Execution;
use crate::queue::{self, Readiness, Turns};
use crate::run::{Hold, Run, Status};
use crate::service::{Ci, Running, State};
use crate::settings::{Repo, Settings};
use crate::store::{self, Store};
use crate::witness::{Conclusion, Witness};

/// For the end of a backoff, and for a database that has room again.
const TICK: Duration = Duration::from_secs(1);

impl Ci {
    pub(crate) async fn schedule(self: &Arc<Self>, settings: &Arc<Settings>) {
        let mut turns = Turns::default();
        loop {
            let problem = self.start_ready_runs(settings, &mut turns).err();
            self.set_problem("runs.database", problem.map(|error| error.to_string()));
            let _ = tokio::time::timeout(TICK, self.queue_changed.notified()).await;
        }
    }

    fn start_ready_runs(
        self: &Arc<Self>,
        settings: &Arc<Settings>,
        turns: &mut Turns,
    ) -> store::Result<()> {
        let mut state = self.state();
        let mut ready = ready_runs(&state, settings, Timestamp::now())?;
        while state.running.len() < settings.jobs && !self.draining.is_cancelled() {
            let running_in =
                |repo: &str| state.running.values().filter(|it| it.repo == repo).count();
            let Some(mut run) = turns.take(&mut ready, running_in) else { break };
            let Some(repo) = settings.repo(&run.repo).cloned() else { continue };
            let siblings = state.store.runs_of(&run.subject())?;
            let earlier = state.store.traces(&run.id)?;
            run.begin_attempt(Timestamp::now());
            state.store.save(&run)?;
            let (interrupts, receiver) = watch::channel(None);
            let sandbox = SandboxId::generate();
            let (oversight, log) = (self.oversight.clone(), self.folders.log(&run));
            let witness =
                Arc::new(Witness::new(oversight, settings.clone(), sandbox.clone(), earlier, log));
            state.running.insert(
                run.id.clone(),
                Running { repo: run.repo.clone(), sandbox: sandbox.clone(), interrupts },
            );
            self.view().witnesses.insert(run.id.clone(), witness.clone());
            let started = Started {
                job: Default::default(),
                ci: self.clone(),
                settings: settings.clone(),
                run,
                repo,
                siblings,
                witness,
            };
            self.attempts.spawn(started.see_through(sandbox, receiver));
        }
        Ok(())
    }

    /// Runs that were running when the last aggregator died take the path of any other error.
    pub(crate) fn end_interrupted_attempts(&self) -> store::Result<()> {
        let _ = nodewell_base::remove_tree(&self.folders.checkouts());
        let retries = self.settings.borrow().as_ref().map_or(0, |settings| settings.retries);
        let fault = Fault::infrastructure("the aggregator was killed during the run");
        let state = self.state();
        for run in state.store.with_status(Status::Running)? {
            if let Ok(mut file) = self.folders.append_to_log(&run) {
                let _ = std::io::Write::write_all(
                    &mut file,
                    format!("\n==> error: {fault}\n").as_bytes(),
                );
            }
            let conclusion = Conclusion::plain(&Err(fault.clone()));
            self.end_attempt(&state.store, run, &conclusion, retries)?;
        }
        Ok(())
    }

    fn end_attempt(
        &self,
        store: &Store,
        mut run: Run,
        conclusion: &Conclusion,
        retries: u32,
    ) -> store::Result<()> {
        run.node = run.node.or_else(|| conclusion.node.clone());
        let attempt = run.end_attempt_as(&conclusion.ruling, retries, Timestamp::now());
        // One run shows an expired token as its error. The others wait.
        if run.schedule.hold == Some(Hold::Credential) && !store.held_for_credential()?.is_empty() {
            run.wait(None);
        }
        store.atomically(|| {
            store.save(&run)?;
            store.save_attempt(&run.id, &attempt)?;
            store.save_conclusion(&run, conclusion)?;
            self.oversight.save(store, &conclusion.ruling.effects.changed)
        })?;
        let Run { id, repo, workflow, full_ref, .. } = &run;
        let reason = run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        tracing::info!(
            "run {id}, {workflow:?} of {repo} on {full_ref}: {}{reason}",
            run.status.as_str()
        );
        Ok(())
    }
}

/// Also ends the queued runs that can never start, and gives the others their reason for waiting.
fn ready_runs(state: &State, settings: &Settings, now: Timestamp) -> store::Result<Vec<Run>> {
    let mut ready = Vec::new();
    for mut run in state.store.with_status(Status::Queued)? {
        let siblings = if run.schedule.after.is_empty() {
            Vec::new()
        } else {
            state.store.runs_of(&run.subject())?
        };
        let before = (run.status, run.reason.clone());
        match (queue::readiness(&run, &siblings), &state.outage) {
            _ if settings.repo(&run.repo).is_none() => {
                run.end(
                    Status::Cancelled,
                    Some("its repository is no longer watched".to_owned()),
                    now,
                );
            }
            // Only `--pulls` vouches that this executor may be given code that nobody has reviewed.
            _ if !settings.pulls && matches!(run.event, Event::Pull | Event::Batch) => {
                run.reason = Some("it waits: the aggregator runs without --pulls".to_owned());
            }
            (Readiness::Blocked(reason), _) => {
                run.end(Status::Skipped, Some(reason), now);
                run.schedule.hold = Some(Hold::After);
            }
            (Readiness::Waiting(reason), _) => run.reason = Some(reason),
            (Readiness::Ready, Some(outage)) => run.reason = Some(format!("it waits: {outage}")),
            (Readiness::Ready, None) if run.schedule.not_before.is_some_and(|time| now < time) => {}
            (Readiness::Ready, None) => {
                run.reason = None;
                ready.push(run.clone());
            }
        }
        if (run.status, &run.reason) != (before.0, &before.1) {
            state.store.save(&run)?;
        }
    }
    Ok(ready)
}

struct Started {
    job: std::sync::OnceLock<Job>,
    ci: Arc<Ci>,
    settings: Arc<Settings>,
    run: Run,
    repo: Repo,
    siblings: Vec<Run>,
    witness: Arc<Witness>,
}

impl Started {
    async fn see_through(self, sandbox: SandboxId, interrupts: watch::Receiver<Option<Interrupt>>) {
        let started = Arc::new(self);
        // In a task of its own, so that even a panic cannot leave the run `running`.
        let attempt = tokio::select! {
            attempt = tokio::spawn(started.clone().attempt(sandbox, interrupts)) => attempt,
            never = started.witness.keep_looking() => never,
        };
        let result = attempt.unwrap_or_else(|panic| Err(Fault::infrastructure(panic)));
        let outage = match &result {
            Err(fault) if fault.kind == FaultKind::Credential => Some(fault.clone()),
            Err(fault) if fault.kind == FaultKind::Infrastructure => {
                started.settings.runs.executor.list().await.err()
            }
            _ => None,
        };
        started.witness.await_the_nodes_word(&result).await;
        let run = started.ci.run(&started.run.id).ok().flatten();
        let conclusion = started.witness.conclude(run.as_ref().unwrap_or(&started.run), &result);
        // A result is never dropped: on a full disk it waits for room.
        while let Err(error) = started.record(&conclusion, outage.as_ref()) {
            started.ci.set_problem("runs.database", Some(error.to_string()));
            tokio::time::sleep(5 * TICK).await;
        }
        started.ci.queue_changed.notify_one();
    }

    async fn attempt(
        self: Arc<Self>,
        sandbox_id: SandboxId,
        interrupts: watch::Receiver<Option<Interrupt>>,
    ) -> Result<(), Fault> {
        let (folders, settings) = (&self.ci.folders, &self.settings.runs);
        let file = folders.append_to_log(&self.run);
        let file =
            file.map_err(|error| Fault::infrastructure(format!("cannot write the log: {error}")))?;
        let log = &Arc::new(Log::new(file, settings.limits.log));
        self.witness.write_to(log.clone());
        let Self { run, repo, siblings, .. } = &*self;
        Execution {
            run,
            siblings,
            repo,
            settings,
            folders,
            sandbox_id,
            is_developers: false,
            log,
            observer: &*self,
            interrupts,
        }
        .run(&self.job)
        .await
    }

    fn record(&self, conclusion: &Conclusion, outage: Option<&Fault>) -> store::Result<()> {
        let mut state = self.ci.state();
        if let Some(run) = state.store.run(&self.run.id)? {
            self.ci.end_attempt(&state.store, run, conclusion, self.settings.retries)?;
        }
        state.running.remove(&self.run.id);
        self.ci.view().witnesses.remove(&self.run.id);
        if outage.is_some() {
            state.outage = outage.cloned();
        }
        Ok(())
    }

    fn update(&self, change: impl FnOnce(&mut Run)) -> store::Result<()> {
        let state = self.ci.state();
        let Some(mut run) = state.store.run(&self.run.id)? else { return Ok(()) };
        change(&mut run);
        state.store.save(&run)
    }
}

#[async_trait::async_trait]
impl Observer for Started {
    fn waiting(&self, obstacle: &Obstacle) {
        let _ = self.update(|run| run.reason = Some(obstacle.reason.clone()));
    }

    async fn placed(&self, node: Option<&str>) {
        let node = self.witness.placed(node);
        let _ = self.update(|run| (run.reason, run.node) = (None, Some(node)));
    }

    fn placement(&self) -> Placement {
        self.job.get().map(|job| self.witness.placement(&self.run, job)).unwrap_or_default()
    }

    fn progress(&self, progress: Progress<'_>) {
        self.witness.progress(progress);
    }

    async fn irreversible(&self, step: &str) -> Result<(), Fault> {
        self.update(|run| run.schedule.irreversible_step = Some(step.to_owned()))
            .map_err(Fault::infrastructure)
    }
}
