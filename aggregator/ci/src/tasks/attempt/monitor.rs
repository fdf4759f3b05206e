//! Follows one attempt: says where it may go, gathers what it uses, and has its failure classified.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use nodewell_runner::spec::{Placement, Progress, SandboxId};
use nodewell_runner::{Fault, FaultKind, Log};

use crate::decide::blame::{Classification, EndedAttempt, PriorAttempt, Signs};
use crate::decide::placement::{self, Request};
use crate::decide::usage::{Meter, NodeWatch};
use crate::handles::NodeRegistry;
use crate::model::report::{AskedSize, AttemptReport, Usage};
use crate::model::run::Run;
use crate::model::test_results::TestSummary;
use crate::settings::Settings;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const ANSWER_INTERVAL: Duration = Duration::from_millis(20);
/// The timeout for a fresh sample. It is longer than an agent's default interval.
const REPORT_TIMEOUT: Duration = Duration::from_secs(13);

pub struct Monitor {
    nodes: NodeRegistry,
    settings: Arc<Settings>,
    sandbox: SandboxId,
    earlier: Vec<PriorAttempt>,
    began: Instant,
    log: OnceLock<Arc<Log>>,
    log_path: PathBuf,
    log_start: u64,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    request: Option<Request>,
    node: Option<String>,
    size: Option<AskedSize>,
    meter: Meter,
    watch: NodeWatch,
    unwritable: Option<String>,
    notes: Vec<String>,
}

pub struct Conclusion {
    pub node: Option<String>,
    pub found: Classification,
    pub report: AttemptReport,
}

impl Monitor {
    pub fn new(
        nodes: NodeRegistry,
        settings: Arc<Settings>,
        sandbox: SandboxId,
        earlier: Vec<PriorAttempt>,
        log_path: PathBuf,
    ) -> Self {
        Self {
            nodes,
            settings,
            sandbox,
            earlier,
            began: Instant::now(),
            log: OnceLock::new(),
            log_start: log_path.metadata().map_or(0, |file| file.len()),
            log_path,
            seen: Mutex::default(),
        }
    }

    pub fn write_to(&self, log: Arc<Log>) {
        let _ = self.log.set(log);
    }

    pub fn log(&self) -> Option<Arc<Log>> {
        self.log.get().cloned()
    }

    pub fn node(&self) -> Option<String> {
        self.seen().node.clone()
    }

    pub fn placement(&self, run: &Run) -> Placement {
        let mut seen = self.seen();
        let is_first = seen.request.is_none();
        let mut request = seen.request.take();
        let decision = self.nodes.decide(Some(&self.settings), |classifier| {
            let request = request.get_or_insert_with(|| Request {
                needs: run.rules.needs.clone(),
                probation: classifier.offer_probation(run, self.settings.retries),
                ..Request::after(&self.earlier)
            });
            // The scheduler may never be able to use the other known nodes, so the exclusion is
            // relaxed after half of the timeout.
            if self.began.elapsed() > self.settings.runs.limits.start_timeout / 2 {
                request.low_priority.append(&mut request.soft_excluded);
            }
            placement::place(&classifier.world(), request)
        });
        seen.request = request;
        if let Some(withheld) = decision.withheld.filter(|_| is_first) {
            self.note(&mut seen, withheld);
        }
        decision.placement
    }

    /// Gives the node's name, which for `None` is that of the aggregator's host.
    pub fn placed(&self, node: Option<&str>) -> String {
        let node = node.map_or_else(|| self.nodes.host(&self.settings), str::to_owned);
        self.progress(Progress::Assigned(&node));
        node
    }

    pub fn progress(&self, progress: Progress<'_>) {
        let (seen, now) = (&mut *self.seen(), Timestamp::now());
        match progress {
            Progress::Assigned(node) if seen.node.as_deref() == Some(node) => {}
            Progress::Assigned(node) => {
                (seen.node, seen.watch) = (Some(node.to_owned()), NodeWatch::default());
                self.look(seen);
                self.remark_on(seen, node);
            }
            Progress::Sized(size) => {
                seen.size = Some(AskedSize {
                    cpu_cores: size.cpu.map(|cpu| f64::from(cpu.0) / 1000.0),
                    memory_bytes: size.memory.map(|memory| memory.as_u64()),
                    memory_limit_bytes: size.memory_limit().as_u64(),
                });
            }
            Progress::StepBegan { number, name } => {
                // What went wrong before the first step is not the run's doing.
                if seen.meter.steps.is_empty() {
                    (seen.watch, seen.unwritable) = (NodeWatch::default(), None);
                }
                seen.meter.begin_step(number, name, self.log_length(), now);
                self.look(seen);
            }
            Progress::Reading(counters) => seen.meter.read(counters, now),
            Progress::StepEnded { exit_code, before, after } => {
                seen.meter.end_step(exit_code, (before, after), self.log_length(), now);
            }
            Progress::FailedAt(line) => {
                seen.meter.steps.last_mut().into_iter().for_each(|it| it.failed_line = Some(line));
            }
            Progress::StepExcused => seen.meter.excuse_step(),
            Progress::Unwritable(words) => seen.unwritable = Some(words.to_owned()),
        }
    }

    fn remark_on(&self, seen: &mut Seen, node: &str) {
        if !self.settings.runs.executor.is_cluster() {
            return;
        }
        let request = seen.request.clone().unwrap_or_default();
        let is_barred = self.nodes.decide(Some(&self.settings), |classifier| {
            classifier.records.entry(node.to_owned()).or_default().note_run(classifier.now);
            placement::place(&classifier.world(), &request)
                .placement
                .excluded
                .iter()
                .any(|it| it == node)
        });
        if seen.watch.state.is_none() {
            let note = format!("node {node} has no agent of that name, so its health is not known");
            self.note(seen, note);
        }
        if request.probation.as_deref() == Some(node) {
            let note = format!(
                "node {node} is on probation: if the run fails there, it is tried elsewhere"
            );
            self.note(seen, note);
        } else if is_barred {
            let note = format!(
                "node {node} is barred, but got the run; check that the value of its \
                 `node_label` is {node}"
            );
            self.note(seen, note);
        }
    }

    /// Never returns.
    pub async fn keep_observing<T>(&self) -> T {
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            self.look(&mut self.seen());
        }
    }

    /// A step often fails before the agent's next sample shows why.
    pub async fn await_fresh_sample(&self, result: &Result<(), Fault>) {
        let node = {
            let seen = self.seen();
            let is_open = result.as_ref().is_err_and(|fault| fault.kind == FaultKind::StepFailed)
                && seen.meter.memory_kill.is_none();
            let Some(node) = seen.node.clone().filter(|_| is_open) else { return };
            node
        };
        let (request, deadline) = (Timestamp::now(), Instant::now() + REPORT_TIMEOUT);
        self.nodes.fleet.request_sample(&node, request);
        while self.seen().watch.awaits_answer_to(request) && Instant::now() < deadline {
            tokio::time::sleep(ANSWER_INTERVAL).await;
            self.look(&mut self.seen());
        }
    }

    /// This changes the nodes' records, so call it only once.
    pub fn conclude(
        &self,
        run: &Run,
        result: &Result<(), Fault>,
        tests: Option<&TestSummary>,
    ) -> Conclusion {
        let (mut seen, now) = (self.seen(), Timestamp::now());
        self.look(&mut seen);
        let (of_node, step) = (seen.watch.signs(), seen.meter.last_step());
        let signs = Signs {
            step: step.map(|step| step.number),
            elapsed: step
                .map_or(Duration::ZERO, |it| now.duration_since(it.started_at).unsigned_abs()),
            memory_kill: seen.meter.memory_kill.or(of_node.memory_kill),
            unwritable: seen.unwritable.clone(),
            ..of_node
        };
        let ended = EndedAttempt {
            run,
            result,
            node: seen.node.as_deref(),
            request: &seen.request.clone().unwrap_or_default(),
            signs: &signs,
            earlier: &self.earlier,
            retries: self.settings.retries,
        };
        let mut found =
            self.nodes.decide(Some(&self.settings), |classifier| classifier.classify(&ended));
        found.effects.news.iter().for_each(|(node, news)| self.nodes.announce(node, news));
        seen.meter.close(found.status, self.log_length(), now);
        tests.iter().for_each(|tests| found.weigh_tests(tests, &seen.meter.steps));
        if let (Err(fault), Some(log), Some(cause), Some(reason)) =
            (result, self.log.get(), found.cause, &found.reason)
            && *reason != fault.reason
        {
            log.note(format_args!("cause {cause}: {reason}"));
        }
        let node = seen.node.clone();
        drop(seen);
        let report = AttemptReport { evidence: found.evidence.clone(), ..self.report() };
        Conclusion { node, found, report }
    }

    pub fn report(&self) -> AttemptReport {
        let seen = self.seen();
        let (read, workload) = (seen.meter.usage(), seen.watch.workload.clone());
        AttemptReport {
            evidence: Vec::new(),
            notes: seen.notes.clone(),
            log_start: Some(self.log_start),
            steps: seen.meter.steps.clone(),
            // Some runtimes show a container no control group.
            usage: workload
                .as_ref()
                .filter(|_| read == Usage::default())
                .map_or(read, |it| it.usage),
            samples: seen.meter.samples(),
            size: seen.size,
            workload,
            node_state: seen.watch.state.clone(),
        }
    }

    fn look(&self, seen: &mut Seen) {
        let sight = |node: &String| self.nodes.fleet.observe(node, self.sandbox.as_str());
        if let Some(observation) = seen.node.as_ref().and_then(sight) {
            seen.watch.see(observation, &mut seen.meter.steps, Timestamp::now());
        }
    }

    fn note(&self, seen: &mut Seen, text: String) {
        if let Some(log) = self.log.get() {
            log.note(&text);
        }
        seen.notes.push(text);
    }

    fn log_length(&self) -> u64 {
        self.log_path.metadata().map_or(0, |file| file.len())
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }
}
