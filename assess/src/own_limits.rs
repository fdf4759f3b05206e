//! What runs do to themselves at their own limits.
//!
//! The kernel counts a throttled task in the host's CPU pressure, a container that thrashes under
//! its limit in the host's memory and I/O pressure, and every OOM kill in one number. None of that
//! is the node's fault.

use std::collections::HashMap;

use nodewell_proto::{Facts, Resource, Stall, Workload};

/// A minute's average takes this long to fall from 100% to 5%.
pub(crate) const ECHO_SECONDS: f64 = 180.0;
/// A pod's limit is reached a little before its container's.
const NEAR_LIMIT: f64 = 0.9;
/// With less of its CPU time idle, a host is busy whatever its runs' limits.
const SPARE_CPU: f64 = 0.1;
/// Idle time is counted in hundredths, so a rate is taken over at least this long.
const RATE_SECONDS: f64 = 9.0;

#[derive(Default)]
pub(crate) struct OwnLimits {
    /// A process was killed at its container's limit since the last sample.
    pub have_just_killed: bool,
    now: f64,
    throttled_at: Option<f64>,
    thrashed_at: Option<f64>,
    /// The throttled periods and the kills of each container, in the last sample.
    counts: HashMap<String, (u64, u64)>,
    /// The host's OOM kills and reclaim stalls, in the last sample.
    paging: (u64, u64),
    /// When the number of idle CPUs was last worked out, the idle time then, and that number.
    idle: Option<(f64, f64, Option<f64>)>,
}

impl OwnLimits {
    pub fn observe(&mut self, facts: &Facts, now: f64) {
        self.now = now;
        self.have_just_killed = self.killed_while_the_host_had_memory(facts);
        let mut earlier = std::mem::take(&mut self.counts);
        for workload in &facts.workloads {
            let counts = (workload.throttled_periods(), workload.oom_kills());
            let (id, (throttled, kills)) = earlier
                .remove_entry(&workload.container_id)
                .unwrap_or_else(|| (workload.container_id.clone(), (0, 0)));
            if counts.0 > throttled {
                self.throttled_at = Some(now);
            }
            if is_thrashing(workload) {
                self.thrashed_at = Some(now);
            }
            self.have_just_killed |= counts.1 > kills && has_run_out(workload);
            self.counts.insert(id, counts);
        }
        self.follow_idle_time(facts);
    }

    /// Whether the host's pressure may come only from a run at its own limit.
    pub fn explain(&self, resource: Resource, facts: &Facts, is_memory_low: bool) -> bool {
        let is_recent = |at: Option<f64>| at.is_some_and(|at| self.now - at < ECHO_SECONDS);
        match resource {
            Resource::Cpu | Resource::Unspecified => {
                is_recent(self.throttled_at) && self.has_spare_cpu(facts) != Some(false)
            }
            Resource::Memory | Resource::Io => is_recent(self.thrashed_at) && !is_memory_low,
        }
    }

    /// None until the idle time has been watched for a while.
    pub fn has_spare_cpu(&self, facts: &Facts) -> Option<bool> {
        let (idle, threads) = (self.idle?.2?, facts.cpu.as_ref()?.threads?);
        Some(idle >= SPARE_CPU * f64::from(threads))
    }

    /// The host kills only after its tasks have tried to free memory. This test does not read the
    /// container, which may be gone by the next sample.
    fn killed_while_the_host_had_memory(&mut self, facts: &Facts) -> bool {
        let paging = facts.paging.as_ref();
        let Some((kills, stalls)) = paging.and_then(|it| it.oom_kills.zip(it.reclaim_stalls))
        else {
            return false;
        };
        let (kills_before, stalls_before) = std::mem::replace(&mut self.paging, (kills, stalls));
        kills > kills_before && stalls == stalls_before
    }

    fn follow_idle_time(&mut self, facts: &Facts) {
        let Some(seconds) = facts.pressures.iter().find_map(|it| it.idle_seconds) else {
            self.idle = None;
            return;
        };
        let (since, before, cpus) = self.idle.get_or_insert((self.now, seconds, None));
        if self.now - *since >= RATE_SECONDS {
            *cpus = Some((seconds - *before) / (self.now - *since));
            (*since, *before) = (self.now, seconds);
        }
    }
}

/// Whether a container has run out of memory at its own limit. cgroup v1 tells only how near it
/// came.
pub(crate) fn has_run_out(workload: &Workload) -> bool {
    workload.limit_ooms.map_or_else(|| has_filled_its_limit(workload), |ooms| ooms > 0)
}

/// Whether a container waits for memory at its own limit. File cache alone fills a limit and harms
/// nothing.
pub(crate) fn is_thrashing(workload: &Workload) -> bool {
    has_filled_its_limit(workload)
        && stalls(workload, Resource::Memory).0.is_some_and(|some| some.avg10 >= 1.0)
}

/// A container's `some` and `full` pressure.
pub(crate) fn stalls(workload: &Workload, resource: Resource) -> (Option<Stall>, Option<Stall>) {
    let pressure = workload.pressures.iter().find(|it| it.resource() == resource);
    pressure.map_or((None, None), |pressure| (pressure.some, pressure.full))
}

fn has_filled_its_limit(workload: &Workload) -> bool {
    let peak_and_limit = workload.peak_memory_bytes.zip(workload.memory_limit_bytes);
    peak_and_limit.is_some_and(|(peak, limit)| peak as f64 >= NEAR_LIMIT * limit as f64)
}
