//! What the benchmarks share: choosing parts, a process's cost, a long history, and the rows of the table.

use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::Path;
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

/// Copies the one run of a stopped aggregator, until there are so many. Run `N` has the id `rN`.
/// Each copy has a pipeline, a commit and a subject of its own. The last 1,000 fill the history of tests.
pub fn copy_the_run(state_dir: &Path, runs: usize) {
    let db = rusqlite::Connection::open(state_dir.join("ci.sqlite")).unwrap();
    let script = format!(
        "BEGIN;
         CREATE TEMP TABLE copies AS WITH RECURSIVE counter(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM counter WHERE n < {runs})
           SELECT n, lower(hex(randomblob(20))) AS commit_id, iif(n % 10, 'topic-' || (n / 5), 'main') AS branch,
             'A subject of the usual length, which is number ' || n AS subject,
             printf('Author %d <author%d@example.com>', n % 200, n % 200) AS author FROM counter;
         INSERT INTO pipelines SELECT NULL, 'p' || n, repo, n, 'refs/heads/' || branch, 0, created_at FROM copies, pipelines;
         INSERT INTO runs SELECT NULL, 'r' || n, 'p' || n, n, workflow, cell, job, repo, event, 'refs/heads/' || branch, pull,
           commit_id, commit_id, base_ref, base_sha, node, attempts, created_at, started_at, finished_at, rules, state, marks,
           status, stage, json_object('subject', subject, 'author', author),
           lower(printf(' %s %s %s ci ', branch, subject, author)) FROM copies, runs;
         INSERT INTO attempts SELECT 'r' || n, number, status, cause, reason, node, started_at, finished_at, NULL FROM copies, attempts;
         INSERT INTO attempt_reports SELECT 'r' || n, number, trace, report FROM copies, attempt_reports;
         INSERT INTO tested_attempts SELECT NULL, 'r' || n, attempt, repo, workflow, test_set, 'node-' || (n % 20), hardware,
           failed, flaked, summary FROM copies, tested_attempts WHERE n > {runs} - 1000;
         UPDATE repos SET next_number = {runs} + 1;
         COMMIT;"
    );
    db.execute_batch(&script).unwrap();
}
