//! Converts what `fleet` knows into the types of `ci`. Neither crate imports the other.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use nodewell_agent::monitor::{Monitor, MonitorArgs, Sample};
use nodewell_ci::fitness::{
    Disk, Fitness, Gpu, NodeFitness, Nodes, Observation, Presence, Problem, ProofOrder,
    ProofResult, Severity, Xids,
};
use nodewell_ci::{NodeState, Notice, Usage, Workload};
use nodewell_fleet::{
    Fleet, Hardware, ProofOutcome, ProofRecord, ProofSettings, State, WorkflowChange,
};
use nodewell_proto::{Check, DeviceClass, Facts, Family, Fault, Grade, Pressure, Resource};
use nodewell_workflow::DiskKind;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

/// How long a snapshot of the fleet's fitness is cached.
const CACHE_TTL: Duration = Duration::from_millis(100);

pub struct FleetNodes {
    fleet: Fleet,
    /// The cached snapshot. A drain or a proof changes the count in it,
    /// which invalidates it at once.
    latest: Mutex<Option<(Instant, u64, Arc<Fitness>)>>,
}

impl FleetNodes {
    pub fn new(fleet: Fleet) -> Arc<Self> {
        Arc::new(Self { fleet, latest: Mutex::default() })
    }
}

#[async_trait::async_trait]
impl Nodes for FleetNodes {
    fn fitness(&self) -> Arc<Fitness> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let changes = self.fleet.counters().schedulability_changes;
        if let Some((at, known, fitness)) = &*latest
            && at.elapsed() < CACHE_TTL
            && *known == changes
        {
            return fitness.clone();
        }
        let mut own_host = None;
        let nodes = self.fleet.survey(|node| {
            if node.is_own_host {
                own_host = Some(node.name.to_owned());
            }
            let fitness = NodeFitness {
                awaits_approval: node.awaits_approval,
                drain: node.drain.map(|drain| drain.reason.clone()),
                proof: node.proof.map(|(asked, record)| proof_order(asked, record, &node.problems)),
                ..node_fitness(node.state, node.hardware, &node.problems)
            };
            (node.name.to_owned(), fitness)
        });
        let fitness = Arc::new(Fitness { nodes: nodes.into_iter().collect(), own_host });
        latest.insert((Instant::now(), changes, fitness)).2.clone()
    }

    fn observe(&self, node: &str, sandbox: &str) -> Option<Observation> {
        let (summary, snapshot) = self.fleet.observe(node)?;
        let no_facts = Facts::default();
        let (checks, facts) = (&snapshot.checks, snapshot.facts.as_ref().unwrap_or(&no_facts));
        let is_other_runs =
            |it: &&Check| it.family() == Some(Family::Workload) && it.subject != sandbox;
        let alarms: Vec<_> = summary.problems.iter().filter(|it| !is_other_runs(it)).collect();
        let awake = facts.sensors.iter().filter(|sensor| !sensor.asleep);
        let measured = awake.filter(|sensor| {
            checks.iter().any(|it| it.identity == sensor.identity && it.grade().is_measured())
        });
        let containers = || facts.workloads.iter().filter(|it| it.sandbox == sandbox);
        let paging = facts.paging.as_ref();
        Some(Observation {
            at: summary.last_seen,
            answered_request: Timestamp::from_microsecond(snapshot.answered_request)
                .unwrap_or_default(),
            state: NodeState {
                state: presence(summary.state),
                grade: summary.last_grade.name().to_owned(),
                problems: problems(&alarms),
                cpu_pressure_percent: pressure(&facts.pressures, Resource::Cpu),
                memory_pressure_percent: pressure(&facts.pressures, Resource::Memory),
                io_pressure_percent: pressure(&facts.pressures, Resource::Io),
                temperature_celsius: measured.filter_map(|it| it.celsius).reduce(f64::max),
                memory_available_bytes: facts.ram.as_ref().and_then(|ram| ram.available_bytes),
            },
            host_oom_kills: paging
                .and_then(|it| Some(it.oom_kills?.saturating_sub(it.limit_ooms()))),
            workload: workload(containers().collect()),
            xids: Xids {
                own: containers().flat_map(|it| it.xids.clone()).collect(),
                nearby: containers().flat_map(|it| it.nearby_xids.clone()).collect(),
            },
            is_oom_victim: alarms.iter().any(|check| {
                check.subject == sandbox && check.fault(Fault::HOST_OOM_KILLS).is_some()
            }),
        })
    }

    fn request_sample(&self, node: &str, now: Timestamp) {
        self.fleet.request_sample(node, now);
    }

    fn note(&self, node: &str, text: &str) {
        self.fleet.note(node, text);
    }

    fn record_proof(&self, node: &str, began: Timestamp, result: ProofResult) {
        let outcome = match result {
            ProofResult::Passed { workflow, seconds } => ProofOutcome::Passed { workflow, seconds },
            ProofResult::Failed(reason) => ProofOutcome::Failed(reason),
            ProofResult::NotRun(reason) => ProofOutcome::NotRun(reason),
        };
        self.fleet.record_proof(node, began, outcome);
    }

    async fn alert(&self, Notice { run, is_red, text, url }: &Notice) {
        let change = WorkflowChange {
            repo: run.revision.repo.to_string(),
            workflow: run.workflow.clone(),
            branch: run.revision.full_ref.branch().to_owned(),
            event: run.revision.event.to_string(),
            sha: run.revision.sha.to_string(),
            run: run.id.to_string(),
            url: url.clone(),
            red: *is_red,
        };
        self.fleet.alert_of(change, text).await;
    }
}

fn proof_order(asked: &ProofSettings, record: &ProofRecord, problems: &[&Check]) -> ProofOrder {
    ProofOrder {
        repo: asked.repo.clone(),
        workflow: asked.workflow.clone(),
        is_owed: record.owed.is_some(),
        due_at: record.due_at(asked.every, problems),
        passed_at: record.passed_at,
        last_failure_at: record.failed_tries.map(|(_, last)| last),
    }
}

/// This host's fitness, for `nodewell run`. A host that cannot be read seems to have no hardware.
pub fn of_this_host() -> NodeFitness {
    let monitor = Monitor::start(&MonitorArgs::default(), Duration::from_hours(1));
    let first =
        |mut monitor: Monitor| block_in_place(|| Handle::current().block_on(monitor.next()));
    let Sample { facts, checks } = monitor.map(first).unwrap_or_default();
    let failing: Vec<_> = checks.iter().filter(|check| check.grade() == Grade::Fail).collect();
    node_fitness(State::Online, Some(&Hardware::of(&facts, &checks)), &failing)
}

fn node_fitness(state: State, hardware: Option<&Hardware>, alarming: &[&Check]) -> NodeFitness {
    // CUDA needs no render node.
    let gpus = hardware.iter().flat_map(|hardware| &hardware.gpus);
    let usable = gpus.filter(|gpu| gpu.render || gpu.driver == "nvidia");
    let disks = hardware.iter().flat_map(|hardware| &hardware.disks).filter_map(|disk| {
        let kind = match disk.kind? {
            nodewell_proto::DiskKind::Nvme => DiskKind::Nvme,
            nodewell_proto::DiskKind::Ssd => DiskKind::Ssd,
            nodewell_proto::DiskKind::Hdd => DiskKind::Hdd,
            nodewell_proto::DiskKind::Unspecified => return None,
        };
        Some(Disk { kind, is_failing: disk.grade == Grade::Fail })
    });
    let models: BTreeSet<_> = (hardware.iter())
        .flat_map(|it| it.gpus.iter().map(|gpu| &gpu.model).chain([&it.cpu_model]))
        .collect();
    NodeFitness {
        state: presence(state),
        problems: problems(alarming),
        arch: hardware.and_then(|hardware| hardware.arch.parse().ok()),
        gpus: usable
            .map(|gpu| Gpu { driver: gpu.driver.clone(), memory_bytes: gpu.memory_bytes })
            .collect(),
        disks: disks.collect(),
        models: models.into_iter().filter(|model| !model.is_empty()).cloned().collect(),
        ..NodeFitness::default()
    }
}

fn problems(checks: &[&Check]) -> Vec<Problem> {
    let problem = |check: &&Check| Problem {
        check: check.id.clone(),
        subject: check.subject.clone(),
        grade: if check.grade() == Grade::Fail { Severity::Fail } else { Severity::Warn },
        summary: check.summary.clone(),
        is_of_gpu: check.is_of(DeviceClass::Gpu),
    };
    checks.iter().map(problem).collect()
}

fn presence(state: State) -> Presence {
    match state {
        State::Online => Presence::Online,
        State::Lost => Presence::Lost,
        State::Left => Presence::Left,
    }
}

fn pressure<'a>(all: impl IntoIterator<Item = &'a Pressure>, resource: Resource) -> Option<f64> {
    let of_resource = all.into_iter().filter(|pressure| pressure.resource() == resource);
    of_resource.filter_map(|pressure| Some(pressure.some?.avg10)).reduce(f64::max)
}

/// The containers of one sandbox, added up.
fn workload(containers: Vec<&nodewell_proto::Workload>) -> Option<Workload> {
    let steps = containers.iter().find(|container| !container.service)?;
    let sum = |counter: fn(&nodewell_proto::Workload) -> Option<u64>| {
        containers.iter().filter_map(|container| counter(container)).reduce(u64::saturating_add)
    };
    let stalled = |resource| pressure(containers.iter().flat_map(|it| &it.pressures), resource);
    let periods = steps.throttled_periods.zip(steps.cpu_periods.filter(|all| *all > 0));
    Some(Workload {
        pod_uid: Some(steps.pod_uid.clone()).filter(|uid| !uid.is_empty()),
        container_id: Some(steps.container_id.clone()),
        usage: Usage {
            cpu_seconds: sum(|it| it.cpu_microseconds).map(|used| (used / 1000) as f64 / 1e3),
            throttled_percent: periods
                .map(|(some, all)| (some as f64 / all as f64 * 100.0).round()),
            peak_working_set_bytes: sum(|it| it.peak_working_set_bytes),
            peak_memory_bytes: sum(|it| it.peak_memory_bytes),
            read_bytes: sum(|it| it.read_bytes),
            written_bytes: sum(|it| it.written_bytes),
            peak_processes: sum(|it| it.processes),
            oom_kills: sum(|it| it.oom_kills),
        },
        cpu_pressure_percent: stalled(Resource::Cpu),
        memory_pressure_percent: stalled(Resource::Memory),
        io_pressure_percent: stalled(Resource::Io),
    })
}
