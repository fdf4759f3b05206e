//! One aggregator under many agents: its cost, its delay, and its return after `kill -9`.
//!
//! The arguments are the sizes of the fleets to try. The default is `500 5000`.

mod host;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal::SIGKILL;
use nodewell_proto::Grade;
use nodewell_tests::fleet::{Aggregator, RUNTIME, Simulated};
use nodewell_tests::wait_within;
use serde::Deserialize;
use tempfile::TempDir;

use self::host::SimulatedHost;

const INTERVAL: Duration = Duration::from_secs(10);
/// Two writes of every node's series, and a search for outliers.
const MEASURED_FOR: Duration = Duration::from_secs(120);
const TIME_BETWEEN_FLIPS: Duration = Duration::from_millis(200);
const OUTAGE: Duration = Duration::from_secs(15);

struct Node {
    name: String,
    host: Arc<Mutex<SimulatedHost>>,
    agent: Simulated,
}

fn main() {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let sizes: Vec<usize> = std::env::args().filter_map(|arg| arg.parse().ok()).collect();
    for size in if sizes.is_empty() { vec![500, 5_000] } else { sizes } {
        println!("{size} agents");
        measure(size);
    }
}

fn measure(size: usize) {
    let mut aggregator = Aggregator::start();
    let started = Instant::now();
    let nodes: Vec<_> = (0..size).map(|number| Node::start(&aggregator, number)).collect();
    wait_until_connected(&aggregator, size);
    show("all enrolled and reporting after", format!("{:.1?}", started.elapsed()));

    let (started, cpu_before) = (Instant::now(), cpu_time(&aggregator));
    let mut delays = Vec::new();
    while started.elapsed() < MEASURED_FOR {
        delays.push(delay_of_a_flip(&aggregator, &nodes));
        sleep(TIME_BETWEEN_FLIPS);
    }
    let cores = (cpu_time(&aggregator) - cpu_before).div_duration_f64(started.elapsed());
    delays.sort();
    let percentile = |percent: usize| delays[(delays.len() * percent).div_ceil(100) - 1];
    show("CPU", format!("{cores:.3} cores"));
    show("peak memory", format!("{} MiB", peak_memory_mib(&aggregator)));
    show(
        "a grade change shows in the API after",
        format!(
            "median {:.1?}, p99 {:.1?}, most {:.1?}, of {}",
            percentile(50),
            percentile(99),
            percentile(100),
            delays.len()
        ),
    );

    let is_back = AtomicBool::new(false);
    scope(|scope| {
        scope.spawn(|| {
            while !is_back.load(Ordering::Relaxed) {
                nodes[fastrand::usize(..size)].flip();
                sleep(TIME_BETWEEN_FLIPS / 10);
            }
        });
        sleep(Duration::from_secs(1));
        aggregator.stop(SIGKILL);
        sleep(OUTAGE);
        let restarted = Instant::now();
        aggregator.start_again();
        wait_until_connected(&aggregator, size);
        show("after kill -9 and a restart, all back in", format!("{:.1?}", restarted.elapsed()));
        is_back.store(true, Ordering::Relaxed);
    });
    let events: usize = nodes.iter().map(|node| node.check_events(&aggregator)).sum();
    show("events sent, and stored once and in order", events);
    show("peak memory since the restart", format!("{} MiB", peak_memory_mib(&aggregator)));
}

impl Node {
    fn start(aggregator: &Aggregator, number: usize) -> Self {
        // In memory, since real agents would not all share the aggregator's disk.
        let state_dir = TempDir::new_in("/dev/shm").unwrap();
        let name = format!("node-{number}");
        let agent = Simulated::start(aggregator, &name, state_dir, INTERVAL);
        let host = Arc::new(Mutex::new(SimulatedHost::new()));
        let (feeder, sampled) = (agent.feeder(), host.clone());
        RUNTIME.spawn(async move {
            tokio::time::sleep(INTERVAL.mul_f64(fastrand::f64())).await;
            let mut ticks = tokio::time::interval(INTERVAL);
            loop {
                ticks.tick().await;
                let Ok(room) = feeder.reserve().await else { break };
                // Sent under the lock, so that no sample overtakes a later one.
                let mut host = sampled.lock().unwrap();
                room.send(host.next_sample());
            }
        });
        Self { name, host, agent }
    }

    /// Changes a grade and samples at once, as an agent does on a kernel event.
    fn flip(&self) -> Grade {
        let feeder = self.agent.feeder();
        let room = RUNTIME.block_on(feeder.reserve()).unwrap();
        let mut host = self.host.lock().unwrap();
        host.flips += 1;
        room.send(host.next_sample());
        host.grade()
    }

    /// Fails unless the node's history is exactly its flips. Returns their number.
    fn check_events(&self, aggregator: &Aggregator) -> usize {
        let flips = self.host.lock().unwrap().flips;
        let expected: Vec<_> = (1..=flips).map(|flip| format!("flip {flip}")).collect();
        assert_eq!(aggregator.wait_for_events(&self.name, "grade", flips, "summary"), expected);
        let changes_of_state = aggregator.events(&self.name, "state");
        assert!(changes_of_state.is_empty(), "{changes_of_state:?}");
        flips
    }
}

fn delay_of_a_flip(aggregator: &Aggregator, nodes: &[Node]) -> Duration {
    let (node, flipped) = (&nodes[fastrand::usize(..nodes.len())], Instant::now());
    let grade = node.flip();
    aggregator.wait_for_node(&node.name, "grade", grade.name());
    flipped.elapsed()
}

/// Until every node has a stream and has reported on it.
fn wait_until_connected(aggregator: &Aggregator, size: usize) {
    #[derive(Deserialize)]
    struct Listed {
        connected: bool,
        last_seen: jiff::Timestamp,
    }
    #[derive(Deserialize)]
    struct List {
        nodes: Vec<Listed>,
        next_cursor: Option<String>,
    }
    let since = jiff::Timestamp::now();
    wait_within(Duration::from_mins(5), "every node", || {
        sleep(Duration::from_secs(1));
        let (mut count, mut cursor) = (0, String::new());
        loop {
            let page = aggregator.request(&format!("/api/v1/nodes?limit=500&cursor={cursor}"));
            let List { nodes, next_cursor } = page.json().unwrap();
            count += nodes.iter().filter(|node| node.connected && node.last_seen > since).count();
            match next_cursor {
                Some(next) => cursor = next,
                None => return (count == size).then_some(()),
            }
        }
    });
}

/// User and system time of all its threads, which the kernel counts in hundredths of a second.
fn cpu_time(aggregator: &Aggregator) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", aggregator.daemon.pid())).unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    Duration::from_millis(
        10 * fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>(),
    )
}

fn peak_memory_mib(aggregator: &Aggregator) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", aggregator.daemon.pid())).unwrap();
    let kibibytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    kibibytes.parse::<u64>().unwrap() / 1_024
}

fn show(what: &str, figure: impl std::fmt::Display) {
    println!("  {what:<45} {figure}");
}
