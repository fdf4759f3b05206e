//! One attempt at one node's proof.

use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use nodewell_runner::spec::{Interrupt, Observer, Placement, Progress};
use nodewell_runner::{Fault, FaultKind, Log};
use tokio_util::sync::CancellationToken;

use super::plan::Planned;
use crate::handles::{LiveAttempt, LiveAttempts};
use crate::model::fitness::ProofResult;
use crate::model::state::Archive;
use crate::settings::Settings;
use crate::tasks::attempt::{Attempts, Execution};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// The limit is small, since a log is kept for every node.
const MAX_LOG: bytesize::ByteSize = bytesize::ByteSize::mib(1);

pub struct ProofAttempt {
    pub attempts: Attempts,
    pub settings: Arc<Settings>,
    pub all: LiveAttempts,
    pub live: LiveAttempt,
    pub draining: CancellationToken,
    pub node: String,
    pub began: Timestamp,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    step: Option<(String, Instant)>,
    times: Vec<(String, Duration)>,
    /// A run came to the node while a step went on.
    is_shared: bool,
    /// The node that the scheduler chose, if that is another.
    strayed_to: Option<String>,
}

impl ProofAttempt {
    pub async fn drive(self, planned: Planned) {
        let result = tokio::select! {
            result = self.execute(&planned) => result,
            never = self.abort_if_unwanted(&planned) => never,
        };
        let seen = self.seen();
        let result = match (result, &seen.strayed_to) {
            (_, Some(other)) => ProofResult::NotRun(format!(
                "it was scheduled on {other}; check that node's `node_label`"
            )),
            (Ok(()), _) => {
                let took: Duration = seen.times.iter().map(|(_, time)| *time).sum();
                ProofResult::Passed {
                    workflow: planned.version,
                    seconds: (!seen.is_shared).then_some(took.as_secs_f64()),
                }
            }
            _ if self.live.interrupts.borrow().is_some() => return,
            (Err(fault), _) if fault.kind == FaultKind::StepFailed => {
                ProofResult::Failed(fault.reason)
            }
            (Err(fault), _) => ProofResult::NotRun(fault.reason),
        };
        self.attempts.nodes.fleet.record_proof(&self.node, self.began, result);
    }

    async fn execute(&self, Planned { repo, run, job, .. }: &Planned) -> Result<(), Fault> {
        let Attempts { files, checkouts, wakeups, .. } = &self.attempts;
        let file = std::fs::create_dir_all(files.proofs())
            .and_then(|()| File::create(files.proof_log(&self.node)));
        let file =
            file.map_err(|error| Fault::infrastructure(format!("cannot write the log: {error}")))?;
        let log = &Log::new(file, MAX_LOG);
        let execution = Execution {
            run,
            job: Ok(job.clone()),
            supplies: Default::default(),
            repo,
            is_local_run: false,
            settings: &self.settings.runs,
            files,
            checkouts,
            sandbox_id: self.live.sandbox.clone(),
            log,
            observer: self,
            interrupts: self.live.interrupts.clone(),
        };
        let ended = execution.run().await;
        for (step, time) in &self.seen().times {
            log.note(format_args!("{step} took {:.1} s", time.as_secs_f64()));
        }
        let _ = std::fs::remove_file(files.archive(&Archive::of(&run.id, run.attempts)));
        if !ended.is_sandbox_gone {
            wakeups.sweeper.notify_one();
        }
        ended.result
    }

    /// Aborts the proof if the node is drained or the aggregator is stopping. It never returns.
    async fn abort_if_unwanted<T>(&self, planned: &Planned) -> T {
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let fitness = self.attempts.nodes.fleet.fitness();
            let is_wanted = fitness
                .nodes
                .get(&self.node)
                .is_some_and(|it| it.drain.is_none() && it.proof.is_some());
            if !is_wanted || self.draining.is_cancelled() {
                let why = Interrupt::Aborted("the proof was called off".to_owned());
                self.all.interrupt(Some(&planned.run.id), &why);
            }
            self.note_sharing(&mut self.seen());
        }
    }

    fn note_sharing(&self, seen: &mut Seen) {
        seen.is_shared |= seen.step.is_some() && self.all.on(&self.node, false).len() > 1;
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }
}

#[async_trait]
impl Observer for ProofAttempt {
    async fn irreversible(&self, step: &str) -> Result<(), Fault> {
        Err(Fault::code(format!("a proof may not have an irreversible step: {step}")))
    }

    fn placement(&self) -> Placement {
        let fitness = self.attempts.nodes.fleet.fitness();
        let gpus = fitness.nodes.get(&self.node).into_iter().flat_map(|node| &node.gpus);
        let gpu_drivers = gpus.map(|gpu| gpu.driver.clone()).collect();
        Placement { only: Some(self.node.clone()), gpu_drivers, ..Placement::default() }
    }

    fn progress(&self, progress: Progress<'_>) {
        let seen = &mut *self.seen();
        match progress {
            Progress::Assigned(node) => {
                seen.strayed_to = (node != self.node).then(|| node.to_owned())
            }
            Progress::StepBegan { name, .. } => seen.step = Some((name.to_owned(), Instant::now())),
            Progress::StepEnded { .. } => {
                self.note_sharing(seen);
                let ended = seen.step.take().map(|(name, began)| (name, began.elapsed()));
                seen.times.extend(ended);
            }
            _ => {}
        }
    }
}
