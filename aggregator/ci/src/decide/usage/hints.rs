//! Suggests a better size for a workflow, from the usage of its last runs.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::model::report::{AskedSize, Sample, Usage};

pub const RUNS_CONSIDERED: usize = 20;
const MIN_RUNS: usize = 5;
/// A suggested size is this multiple of the peak usage.
const HEADROOM: f64 = 1.5;
const MEMORY_STEP: u64 = 64 << 20;
const CPU_STEP: f64 = 0.25;
const NEARLY_FULL: f64 = 0.9;
const MUCH_THROTTLED_PERCENT: f64 = 25.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub kind: HintKind,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HintKind {
    LessMemory,
    MoreMemory,
    LessCpu,
    MoreCpu,
}

/// The part of a passing attempt's report that hints rest on.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Measured {
    size: Option<AskedSize>,
    usage: Usage,
    samples: Vec<Sample>,
}

/// Only runs of the same size count, so a hint goes once it is followed.
pub fn hints(size: AskedSize, history: &[Measured]) -> Vec<Hint> {
    let runs: Vec<_> = history.iter().filter(|run| run.size == Some(size)).collect();
    let hints = [memory(size, &runs), cpu(size, &runs)].into_iter().flatten();
    hints.map(|(kind, summary)| Hint { kind, summary }).collect()
}

fn memory(size: AskedSize, runs: &[&Measured]) -> Option<(HintKind, String)> {
    let peaks: Vec<_> = runs.iter().filter_map(|run| run.usage.peak_working_set_bytes).collect();
    let peak = peaks.iter().copied().max().filter(|_| peaks.len() >= MIN_RUNS)?;
    let enough = ((peak as f64 * HEADROOM) as u64).max(1).next_multiple_of(MEMORY_STEP);
    let seen = format!("peaked at {} in {} runs", show(peak), peaks.len());
    let advice = format!("`memory: {}MiB`", enough >> 20);
    if peak as f64 >= size.memory_limit_bytes as f64 * NEARLY_FULL {
        let limit = show(size.memory_limit_bytes);
        return Some((HintKind::MoreMemory, format!("may use {limit}, {seen}; {advice} is safer")));
    }
    let asked = size.memory_bytes.filter(|asked| enough * 2 <= *asked)?;
    Some((HintKind::LessMemory, format!("asks for {}, {seen}; {advice} would do", show(asked))))
}

fn cpu(size: AskedSize, runs: &[&Measured]) -> Option<(HintKind, String)> {
    let asked = size.cpu_cores?;
    let mut throttled: Vec<_> = runs.iter().filter_map(|run| run.usage.throttled_percent).collect();
    throttled.sort_by(f64::total_cmp);
    let count = throttled.len();
    let typical = *throttled.get(count / 2).filter(|_| count >= MIN_RUNS)?;
    if typical >= MUCH_THROTTLED_PERCENT {
        let summary = format!(
            "throttled {typical}% of the time at `cpu: {asked}` in {count} runs; \
             more would be faster"
        );
        return Some((HintKind::MoreCpu, summary));
    }
    let rates = runs.iter().flat_map(|run| &run.samples).filter_map(|sample| sample.cpu_cores);
    let peak = rates.reduce(f64::max)?;
    let enough = (peak * HEADROOM / CPU_STEP).ceil().max(1.0) * CPU_STEP;
    let summary = format!(
        "asks for {asked} cores, peaked at {peak:.1} in {count} runs; `cpu: {enough}` would do"
    );
    (enough * 2.0 <= asked).then_some((HintKind::LessCpu, summary))
}

fn show(bytes: u64) -> String {
    ByteSize(bytes).to_string().replace(".0 ", " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;
    const SIZE: AskedSize = AskedSize {
        cpu_cores: Some(8.0),
        memory_bytes: Some(4096 * MIB),
        memory_limit_bytes: 4096 * MIB,
    };

    fn said(size: AskedSize, runs: usize, mib: u64, cores: f64, throttled: f64) -> Vec<String> {
        let usage = Usage {
            peak_working_set_bytes: Some(mib * MIB),
            peak_memory_bytes: Some(4096 * MIB),
            throttled_percent: Some(throttled),
            ..Usage::default()
        };
        let sample =
            Sample { at: Default::default(), cpu_cores: Some(cores), working_set_bytes: None };
        let history = vec![Measured { size: Some(SIZE), usage, samples: vec![sample] }; runs];
        hints(size, &history).into_iter().map(|hint| hint.summary).collect()
    }

    #[test]
    fn a_size_that_is_far_off_gets_a_hint() {
        assert_eq!(
            said(SIZE, 20, 900, 1.2, 0.0),
            [
                "asks for 4 GiB, peaked at 900 MiB in 20 runs; `memory: 1408MiB` would do",
                "asks for 8 cores, peaked at 1.2 in 20 runs; `cpu: 2` would do"
            ]
        );
        assert_eq!(
            said(SIZE, 5, 4000, 8.0, 60.0),
            [
                "may use 4 GiB, peaked at 3.9 GiB in 5 runs; `memory: 6016MiB` is safer",
                "throttled 60% of the time at `cpu: 8` in 5 runs; more would be faster"
            ]
        );
    }

    #[test]
    fn a_fair_size_a_short_history_and_a_changed_size_get_none() {
        assert_eq!(said(SIZE, 20, 2500, 6.0, 5.0), [""; 0]);
        assert_eq!(said(SIZE, 4, 900, 1.0, 0.0), [""; 0]);
        assert_eq!(said(AskedSize { cpu_cores: Some(7.0), ..SIZE }, 20, 900, 1.0, 0.0), [""; 0]);
    }
}
