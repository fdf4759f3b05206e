//! What the benchmarks share: choosing parts, a process's cost, and the rows of the table.

use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

/// The command line without cargo's own flag.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// Runs the parts that the command line names, or all of them.
pub fn run_parts(parts: &[(&str, &dyn Fn())]) {
    let (wanted, names) = (arguments(), Vec::from_iter(parts.iter().map(|(name, _)| *name)));
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("bench: there is no part {unknown:?}; there are {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            measure();
        }
    }
}

/// One line of the table that `tests/bench.sh` prints.
#[must_use]
pub struct Row {
    what: String,
    ours: String,
    beside: String,
}

impl Row {
    pub fn new(what: impl Display, ours: impl Display) -> Self {
        Self { what: what.to_string(), ours: ours.to_string(), beside: String::new() }
    }

    pub fn beside(self, peer: impl Display) -> Self {
        Self { beside: peer.to_string(), ..self }
    }

    /// Adds the row, with its target and whether that holds.
    pub fn judge(self, target: &str, holds: bool) {
        self.add(target, if holds { "yes" } else { "**no**" });
    }

    /// Adds a row that has no target.
    pub fn show(self) {
        self.add("", "");
    }

    fn add(self, target: &str, verdict: &str) {
        let Self { what, ours, beside } = self;
        let line = format!("| {what} | {ours} | {beside} | {target} | {verdict} |");
        eprintln!("{line}");
        if let Some(table) = std::env::var_os("BENCH_TABLE") {
            writeln!(fs::File::options().append(true).open(table).unwrap(), "{line}").unwrap();
        }
    }
}

/// The user and system time of all its threads, ended ones included.
pub fn cpu_time(pid: u32) -> Duration {
    clock_getcpuclockid(Pid::from_raw(pid.cast_signed())).unwrap().now().unwrap().into()
}

pub fn resident_mib(pid: u32) -> f64 {
    mebibytes(&format!("/proc/{pid}/smaps_rollup"), "Rss:")
}

pub fn peak_resident_mib(pid: u32) -> f64 {
    mebibytes(&format!("/proc/{pid}/status"), "VmHWM:")
}

fn mebibytes(path: &str, key: &str) -> f64 {
    let text = fs::read_to_string(path).unwrap();
    let kibibytes = text.split_once(key).unwrap().1.split_whitespace().next().unwrap();
    kibibytes.parse::<f64>().unwrap() / 1024.0
}

pub fn mean(times: &[Duration]) -> Duration {
    times.iter().sum::<Duration>().div_f64(times.len() as f64)
}

/// By nearest rank, so it is one of the values.
pub fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

pub fn milliseconds(time: Duration) -> String {
    let count = time.as_secs_f64() * 1e3;
    format!("{count:.*} ms", if count < 10.0 { 2 } else { 0 })
}
