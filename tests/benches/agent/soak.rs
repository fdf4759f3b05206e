//! Whether an agent grows over 100,000 samples, while runs come and go and its link is cut.
//!
//! The command takes ten samples a second at most, so this program runs the agent's own code, in a
//! process of its own and at full speed.

use std::alloc::System;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use nodewell_agent::daemon::{Agent, Remote, Source, StateDir};
use nodewell_agent::monitor::{Monitor, MonitorArgs, Sample};
use nodewell_proto::{Acknowledgement, GroupFiles, Memory, PolicyStatus};
use nodewell_tests::bench::{Row, resident_mib};
use nodewell_tests::fleet::Aggregator;
use nodewell_tests::{Daemon, wait_within};
use serde::{Deserialize, Serialize};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use tempfile::TempDir;

use crate::relay::Relay;
use crate::tree::{self, Tree};

/// The variable that makes this program the agent.
pub const SETUP: &str = "BENCH_SOAK";
const FIRST: u32 = 1_000;
const HALF: u32 = 50_000;
const ALL: u32 = 100_000;
const INTERVAL: Duration = Duration::from_micros(500);
const TIME_BETWEEN_CUTS: Duration = Duration::from_secs(1);

/// A leak shows in the heap long before it does in resident memory, which also holds the code that
/// has run so far and what the allocator keeps in hand.
#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[derive(Serialize, Deserialize)]
struct Setup {
    server: String,
    token_file: PathBuf,
    state_dir: PathBuf,
    root: PathBuf,
}

/// What the agent prints of itself.
#[derive(Serialize, Deserialize)]
struct Holdings {
    resident_mib: f64,
    heap_bytes: usize,
    descriptors: usize,
}

pub fn measure() {
    let (aggregator, state_dir) = (Aggregator::start(), TempDir::new().unwrap());
    let (relay, mut tree) = (Relay::to(&aggregator.address), Tree::grow(tree::SMALL));
    let setup = Setup {
        server: relay.address.clone(),
        token_file: aggregator.token_file.clone(),
        state_dir: state_dir.path().into(),
        root: tree.path().into(),
    };
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut agent = Daemon::start(command.env(SETUP, serde_json::to_string(&setup).unwrap()));
    agent.wait_for_line(&format!("after {FIRST}: "));

    let (mut cuts, mut cut_at, mut runs) = (0, Instant::now(), 0);
    wait_within(Duration::from_mins(30), "the last sample", || {
        tree.replace_a_run();
        tree.change();
        runs += 1;
        if cut_at.elapsed() >= TIME_BETWEEN_CUTS {
            (cuts, cut_at) = (cuts + u32::from(relay.cut()), Instant::now());
        }
        agent.output().contains("nearly done").then_some(())
    });
    // The last reading is taken with a link, as the first was.
    aggregator.wait_for_node("soak", "connected", true);
    let [first, half, last]: [Holdings; 3] = [FIRST, HALF, ALL].map(|samples| {
        serde_json::from_str(&agent.wait_for_line(&format!("after {samples}: "))).unwrap()
    });

    let held =
        |it: &Holdings| format!("{} kB, {} descriptors", it.heap_bytes / 1000, it.descriptors);
    let is_flat =
        last.heap_bytes <= first.heap_bytes * 11 / 10 && last.descriptors <= first.descriptors;
    Row::new(format!("Heap after 100,000 samples, {cuts} reconnects and {runs} runs"), held(&last))
        .beside(format!("{} after 1,000", held(&first)))
        .judge("flat, within 10%", is_flat);
    let [first, half, last] = [first, half, last].map(|it| format!("{:.1} MiB", it.resident_mib));
    Row::new("Resident memory after those", last)
        .beside(format!("{first} after 1,000, and {half} after 50,000"))
        .show();
}

pub fn run_agent(setup: &OsStr) {
    let setup: Setup = serde_json::from_slice(setup.as_encoded_bytes()).unwrap();
    let args = MonitorArgs { root: Some(setup.root), ..MonitorArgs::default() };
    let source = Counted { monitor: Monitor::start(&args, INTERVAL).unwrap(), samples: 0 };
    let state_dir = StateDir::claim(setup.state_dir).unwrap();
    let remote = Remote::new(setup.server, Some(setup.token_file), state_dir.clone()).unwrap();
    let interval = Duration::from_secs(10);
    let agent = Agent { node: "soak".into(), interval, ephemeral: false, state_dir };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(agent.stream(source, remote, std::future::pending())).unwrap();
}

struct Counted {
    monitor: Monitor,
    samples: u32,
}

impl Source for Counted {
    async fn next(&mut self) -> Sample {
        let sample = self.monitor.next().await;
        self.samples += 1;
        if self.samples == ALL - ALL / 5 {
            println!("nearly done");
        }
        if [FIRST, HALF, ALL].contains(&self.samples) {
            // A probe may have a file open at any one moment.
            let count = |_| std::fs::read_dir("/proc/self/fd").unwrap().count() - 1;
            let descriptors = (0..100).map(count).min().unwrap();
            let heap = HEAP.stats();
            let heap_bytes = heap.bytes_allocated - heap.bytes_deallocated;
            let resident_mib = resident_mib(std::process::id());
            let holdings = Holdings { resident_mib, heap_bytes, descriptors };
            println!("after {}: {}", self.samples, serde_json::to_string(&holdings).unwrap());
        }
        sample
    }

    fn memory(&self) -> Memory {
        self.monitor.memory()
    }

    fn restore(&mut self, memory: Memory) {
        self.monitor.restore(memory);
    }

    fn set_acknowledgements(&mut self, all: Vec<Acknowledgement>) {
        self.monitor.set_acknowledgements(all);
    }

    fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        self.monitor.set_group_files(files)
    }

    fn policy_status(&self) -> PolicyStatus {
        self.monitor.policy_status()
    }
}
