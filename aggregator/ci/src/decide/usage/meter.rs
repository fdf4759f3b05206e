//! Turns the runner's readings into usage by step and over time.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_runner::spec::Counters;

use crate::decide::blame::MemoryKill;
use crate::model::report::{Sample, StepReport, Usage, higher};
use crate::model::state::Status;

const MAX_SAMPLES: usize = 240;
/// Over a shorter time, a rate of CPU ticks is mostly rounding.
const MIN_SAMPLE: Duration = Duration::from_millis(200);
/// A container whose peak stayed under this share of its limit was not killed for that limit.
const NEAR_THE_LIMIT: f64 = 0.8;
const STOP: usize = 0;

#[derive(Default)]
pub struct Meter {
    pub steps: Vec<StepReport>,
    /// The OOM kill in the step that failed, if there was one.
    pub memory_kill: Option<MemoryKill>,
    /// The number of the first step that failed, and had no `continue_on_error`.
    failed: Option<usize>,
    whole: Span,
    /// The span of the running step.
    step: Option<Span>,
    points: Vec<Point>,
    /// The peak working set since the last point.
    working_set: Option<u64>,
    spacing: Duration,
}

/// A period of time: the counters at its two ends, and the peaks between them.
#[derive(Clone, Copy, Default)]
struct Span {
    first: Counters,
    last: Counters,
    working_set: Option<u64>,
    memory: Option<u64>,
    inactive_file: Option<u64>,
    processes: Option<u64>,
}

#[derive(Clone, Copy)]
struct Point {
    at: Timestamp,
    cpu_microseconds: Option<u64>,
    working_set: Option<u64>,
}

impl Meter {
    pub fn begin_step(&mut self, number: usize, name: &str, log_start: u64, now: Timestamp) {
        self.step = Some(Span { first: self.whole.last, last: self.whole.last, ..Span::default() });
        self.steps.push(StepReport {
            number,
            name: name.to_owned(),
            status: Status::Running,
            exit_code: None,
            failed_line: None,
            started_at: now,
            finished_at: None,
            log_start,
            log_end: None,
            usage: Usage::default(),
            node_state: None,
        });
    }

    pub fn read(&mut self, counters: Counters, now: Timestamp) {
        self.whole.add(counters);
        if let Some((span, step)) = self.step.as_mut().zip(self.steps.last_mut()) {
            span.add(counters);
            step.usage = span.usage();
        }
        self.plot(counters, now);
    }

    pub fn end_step(
        &mut self,
        exit_code: u8,
        (before, after): (Counters, Counters),
        log_end: u64,
        now: Timestamp,
    ) {
        let Some((mut span, step)) = self.step.take().zip(self.steps.last_mut()) else { return };
        span.add(after);
        (span.first, span.last) = (before, after);
        step.usage = span.usage();
        step.status = if exit_code == 0 { Status::Success } else { Status::Failure };
        (step.exit_code, step.finished_at, step.log_end) =
            (Some(exit_code), Some(now), Some(log_end));
        if exit_code != 0 && step.number != STOP && self.failed.is_none() {
            (self.failed, self.memory_kill) = (Some(step.number), memory_kill(before, after));
        }
        let started_at = step.started_at;
        if self.points.is_empty() {
            self.plot(before, started_at);
        }
        self.read(after, now);
    }

    /// The failure of the step that has just ended does not count.
    pub fn excuse_step(&mut self) {
        if self.failed == self.steps.last().map(|step| step.number) {
            (self.failed, self.memory_kill) = (None, None);
        }
    }

    /// A step that was cut off ends as its attempt did.
    pub fn close(&mut self, status: Status, log_end: u64, now: Timestamp) {
        for step in &mut self.steps {
            let was_interrupted = status == Status::Cancelled && step.status == Status::Failure;
            if step.finished_at.is_none() || (was_interrupted && step.number != STOP) {
                step.status = status;
            }
            step.finished_at.get_or_insert(now);
            step.log_end.get_or_insert(log_end);
        }
    }

    /// The step that failed the run, or else the last step that began, other than `stop`.
    pub fn last_step(&self) -> Option<&StepReport> {
        self.steps
            .iter()
            .rfind(|step| self.failed.map_or(step.number != STOP, |it| it == step.number))
    }

    pub fn usage(&self) -> Usage {
        let mut usage = self.whole.usage();
        let of_steps = self.steps.iter().filter_map(|step| step.usage.peak_working_set_bytes);
        usage.peak_working_set_bytes = of_steps.max().max(self.whole.working_set);
        // A shell run's count starts again when its processes are all replaced.
        let of_steps = self.steps.iter().filter_map(|step| step.usage.cpu_seconds);
        let of_steps = of_steps.reduce(|sum, step| ((sum + step) * 1e3).round() / 1e3);
        Usage { cpu_seconds: higher(usage.cpu_seconds, of_steps), ..usage }
    }

    pub fn samples(&self) -> Vec<Sample> {
        let earlier = std::iter::once(None).chain(self.points.iter().map(Some));
        let sample = |(point, earlier): (&Point, Option<&Point>)| Sample {
            at: point.at,
            cpu_cores: earlier.and_then(|earlier| {
                let used = point.cpu_microseconds?.saturating_sub(earlier.cpu_microseconds?);
                let passed = point.at.duration_since(earlier.at).as_micros();
                Some((used as f64 / passed as f64 * 1e3).round() / 1e3)
            }),
            working_set_bytes: point.working_set,
        };
        self.points.iter().zip(earlier).map(sample).collect()
    }

    /// Adds a point. When there are too many, it downsamples them by half.
    fn plot(&mut self, counters: Counters, now: Timestamp) {
        self.working_set = self.working_set.max(counters.working_set_bytes());
        let due = self.points.last().map(|last| last.at + self.spacing.max(MIN_SAMPLE));
        if counters == Counters::default() || due.is_some_and(|due| now < due) {
            return;
        }
        let (cpu_microseconds, working_set) = (counters.cpu_microseconds, self.working_set.take());
        self.points.push(Point { at: now, cpu_microseconds, working_set });
        if self.points.len() >= MAX_SAMPLES {
            let merge = |[first, second]: &[Point; 2]| Point {
                working_set: first.working_set.max(second.working_set),
                ..*second
            };
            self.points = self.points.as_chunks().0.iter().map(merge).collect();
            let covered = now.duration_since(self.points[0].at).unsigned_abs();
            self.spacing = covered / self.points.len() as u32;
        }
    }
}

impl Span {
    fn add(&mut self, counters: Counters) {
        // Readings can arrive out of order, and the CPU time falls when a daemon exits.
        if counters.cpu_microseconds >= self.last.cpu_microseconds {
            self.last = counters;
        }
        self.working_set = self.working_set.max(counters.working_set_bytes());
        self.memory = self.memory.max(counters.memory_bytes);
        self.inactive_file = self.inactive_file.max(counters.inactive_file_bytes);
        self.processes = self.processes.max(counters.processes);
    }

    fn usage(&self) -> Usage {
        let grown = |counter: fn(&Counters) -> Option<u64>| {
            Some(counter(&self.last)?.saturating_sub(counter(&self.first).unwrap_or(0)))
        };
        // The kernel's high-water mark catches a peak between two readings, if it is a new one.
        let mark = self.last.peak_memory_bytes;
        let mark = mark.filter(|_| mark > self.first.peak_memory_bytes);
        let without_cache = mark.map(|mark| mark.saturating_sub(self.inactive_file.unwrap_or(0)));
        let periods = grown(|it| it.cpu_periods).filter(|periods| *periods > 0);
        let throttled = grown(|it| it.throttled_periods).zip(periods);
        Usage {
            cpu_seconds: grown(|it| it.cpu_microseconds).map(|used| (used / 1000) as f64 / 1e3),
            throttled_percent: throttled
                .map(|(some, all)| (some as f64 / all as f64 * 100.0).round()),
            peak_working_set_bytes: self.working_set.max(without_cache),
            peak_memory_bytes: self.memory.max(mark),
            read_bytes: grown(|it| it.read_bytes),
            written_bytes: grown(|it| it.written_bytes),
            peak_processes: self.processes,
            oom_kills: grown(|it| it.oom_kills),
        }
    }
}

/// A cgroup's count includes the host's OOM kills, so only the limit tells the two apart.
fn memory_kill(before: Counters, after: Counters) -> Option<MemoryKill> {
    if after.oom_kills <= before.oom_kills {
        return None;
    }
    if after.limit_ooms > before.limit_ooms {
        return Some(MemoryKill::OwnLimit);
    }
    // A pod has the same limit as its one container, and may be the first to reach it.
    let is_near =
        after.peak_memory_bytes? as f64 >= after.memory_limit_bytes? as f64 * NEAR_THE_LIMIT;
    Some(if is_near { MemoryKill::OwnLimit } else { MemoryKill::ByHost })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn counters(cpu_seconds: u64, memory: u64, peak: u64, cache: u64) -> Counters {
        Counters {
            cpu_microseconds: Some(cpu_seconds * 1_000_000),
            memory_bytes: Some(memory),
            peak_memory_bytes: Some(peak),
            inactive_file_bytes: Some(cache),
            ..Counters::default()
        }
    }

    #[test]
    fn a_peak_between_readings_goes_to_its_own_step_and_the_cache_to_none() {
        let readings = [
            counters(1, 10, 10, 0),
            counters(3, 10, 500, 0),
            counters(4, 20, 500, 0),
            counters(4, 9_030, 9_030, 9_000),
        ];
        let mut meter = Meter::default();
        for (number, ends) in (1..).zip(readings.windows(2)) {
            meter.begin_step(number, "", 0, at(number as i64));
            meter.end_step(0, (ends[0], ends[1]), 0, at(number as i64 + 1));
        }
        let used =
            |usage: Usage| (usage.cpu_seconds.unwrap(), usage.peak_working_set_bytes.unwrap());
        let steps: Vec<_> = meter.steps.iter().map(|step| used(step.usage)).collect();
        assert_eq!(steps, [(2.0, 500), (1.0, 20), (0.0, 30)]);
        assert_eq!(used(meter.usage()), (4.0, 500));
    }

    #[test]
    fn a_long_run_keeps_its_rate_and_its_peak_in_few_samples() {
        let mut meter = Meter::default();
        for second in 0..20_000 {
            let memory = if second == 777 { 999 } else { 1 };
            meter.read(counters(2 * second, memory, 999, 0), at(second as i64));
        }
        let samples = meter.samples();
        assert!((MAX_SAMPLES / 2..MAX_SAMPLES).contains(&samples.len()));
        assert!(samples[1..].iter().all(|sample| sample.cpu_cores == Some(2.0)));
        assert_eq!(samples.iter().filter_map(|it| it.working_set_bytes).max(), Some(999));
    }

    #[test]
    fn a_kill_below_the_limit_is_the_hosts() {
        let before = Counters { oom_kills: Some(0), ..Counters::default() };
        let kill = |peak, limit_ooms: Option<u64>| {
            let after = Counters {
                oom_kills: Some(1),
                limit_ooms,
                peak_memory_bytes: Some(peak),
                memory_limit_bytes: Some(100),
                ..before
            };
            memory_kill(Counters { limit_ooms: limit_ooms.map(|_| 0), ..before }, after).unwrap()
        };
        assert_eq!(
            [kill(100, None), kill(30, Some(1)), kill(99, Some(0))],
            [MemoryKill::OwnLimit; 3]
        );
        assert_eq!([kill(30, None), kill(30, Some(0))], [MemoryKill::ByHost; 2]);
        assert_eq!(memory_kill(before, before), None);
    }
}
