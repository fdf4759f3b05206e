//! Gathers what a node's agent reports during an attempt.

use std::time::Duration;

use jiff::Timestamp;

use crate::decide::blame::{MemoryKill, Signs};
use crate::model::fitness::{Presence, Problem, Severity};
use crate::model::observation::{Observation, Xids};
use crate::model::report::{NodeState, StepReport, Usage, Workload, higher};

/// An attempt keeps this many of its node's problems, the worst first.
const MAX_PROBLEMS: usize = 20;
/// An agent of 0.1.0 ignores requests for a sample. A report that arrives this long after a request
/// is taken to be measured after it.
const REPORT_LAG: Duration = Duration::from_secs(1);
const OOM_CHECK: &str = "memory.oom";

#[derive(Default)]
pub struct NodeWatch {
    pub state: Option<NodeState>,
    pub workload: Option<Workload>,
    first: Option<Observation>,
    latest: Option<Observation>,
    /// When the node was last looked at.
    looked: Timestamp,
    memory_kill: Option<MemoryKill>,
    xids: Xids,
}

impl NodeWatch {
    /// Records an observation for the attempt, and for each step that has run since the last one.
    pub fn see(&mut self, observation: Observation, steps: &mut [StepReport], now: Timestamp) {
        let looked = std::mem::replace(&mut self.looked, now);
        for step in steps.iter_mut().filter(|it| it.finished_at.is_none_or(|end| end >= looked)) {
            worsen(&mut step.node_state, &observation.state);
        }
        worsen(&mut self.state, &observation.state);
        if let Some(new) = &observation.workload {
            self.workload = Some(self.workload.take().unwrap_or_default().followed_by(new));
        }
        let first = self.first.get_or_insert_with(|| observation.clone());
        // The count alone may hold kills at other containers' limits. The check leaves those out.
        let has_killed = first.host_oom_kills.is_some()
            && observation.host_oom_kills > first.host_oom_kills
            && observation.state.problems.iter().any(|problem| problem.check == OOM_CHECK);
        if observation.is_oom_victim {
            self.memory_kill = Some(MemoryKill::ByHost);
        } else if has_killed {
            self.memory_kill.get_or_insert(MemoryKill::OnHost);
        }
        self.xids.own.extend(&observation.xids.own);
        self.xids.nearby.extend(&observation.xids.nearby);
        self.latest = Some(observation);
    }

    /// Whether the answer to this request for a sample may still come.
    pub fn awaits_answer_to(&self, request: Timestamp) -> bool {
        self.latest.as_ref().is_some_and(|it| {
            it.state.state == Presence::Online
                && it.answered_request.as_microsecond() < request.as_microsecond()
                && it.at <= request + REPORT_LAG
        })
    }

    pub fn signs(&self) -> Signs {
        let Some((first, worst)) = self.first.as_ref().zip(self.state.as_ref()) else {
            return Signs::default();
        };
        let fails = |problem: &&Problem| problem.grade == Severity::Fail;
        let (failing_from_the_start, began_to_fail) =
            worst.problems.iter().filter(fails).cloned().partition(|problem| {
                first.state.problems.iter().filter(fails).any(|old| is_same(old, problem))
            });
        Signs {
            has_agent: true,
            failing_from_the_start,
            began_to_fail,
            was_lost: first.state.state == Presence::Online && worst.state == Presence::Lost,
            memory_kill: self.memory_kill,
            xids: self.xids.clone(),
            ..Signs::default()
        }
    }
}

fn is_same(one: &Problem, other: &Problem) -> bool {
    one.check == other.check && one.subject == other.subject
}

fn worsen(worst: &mut Option<NodeState>, seen: &NodeState) {
    let worst = worst.get_or_insert_with(|| seen.clone());
    if worst.state != Presence::Lost && seen.state != Presence::Online {
        worst.state = seen.state;
    }
    for problem in &seen.problems {
        match worst.problems.iter_mut().find(|known| is_same(known, problem)) {
            Some(known) if known.grade <= problem.grade => known.clone_from(problem),
            Some(_) => {}
            None => worst.problems.push(problem.clone()),
        }
    }
    worst.problems.sort_by_key(|problem| std::cmp::Reverse(problem.grade));
    worst.problems.truncate(MAX_PROBLEMS);
    if let Some(problem) = worst.problems.first() {
        problem.grade.to_string().clone_into(&mut worst.grade);
    }
    worst.cpu_pressure_percent = higher(worst.cpu_pressure_percent, seen.cpu_pressure_percent);
    worst.memory_pressure_percent =
        higher(worst.memory_pressure_percent, seen.memory_pressure_percent);
    worst.io_pressure_percent = higher(worst.io_pressure_percent, seen.io_pressure_percent);
    worst.temperature_celsius = higher(worst.temperature_celsius, seen.temperature_celsius);
    worst.memory_available_bytes =
        worst.memory_available_bytes.into_iter().chain(seen.memory_available_bytes).min();
}

impl Workload {
    /// Keeps the maximum of each counter, since a pod's totals fall when one of its containers
    /// ends.
    fn followed_by(self, new: &Self) -> Self {
        let (old, now) = (self.usage, new.usage);
        Self {
            usage: Usage {
                cpu_seconds: higher(old.cpu_seconds, now.cpu_seconds),
                throttled_percent: now.throttled_percent.or(old.throttled_percent),
                peak_working_set_bytes: old.peak_working_set_bytes.max(now.peak_working_set_bytes),
                peak_memory_bytes: old.peak_memory_bytes.max(now.peak_memory_bytes),
                read_bytes: old.read_bytes.max(now.read_bytes),
                written_bytes: old.written_bytes.max(now.written_bytes),
                peak_processes: old.peak_processes.max(now.peak_processes),
                oom_kills: old.oom_kills.max(now.oom_kills),
            },
            cpu_pressure_percent: higher(self.cpu_pressure_percent, new.cpu_pressure_percent),
            memory_pressure_percent: higher(
                self.memory_pressure_percent,
                new.memory_pressure_percent,
            ),
            io_pressure_percent: higher(self.io_pressure_percent, new.io_pressure_percent),
            pod_uid: self.pod_uid.or_else(|| new.pod_uid.clone()),
            container_id: self.container_id.or_else(|| new.container_id.clone()),
        }
    }
}
