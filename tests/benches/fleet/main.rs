//! One aggregator under many agents: its cost, its delay, a new policy's way, and its return after `kill -9`.
//!
//! Its parts are the sizes of the fleets to try, and any number serves. The default is `500 5000`.

mod host;

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal::SIGKILL;
use nodewell_assess::Policy;
use nodewell_proto::Grade;
use nodewell_tests::bench::{self, Row, cpu_time, milliseconds, peak_resident_mib, percentile};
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

struct Cost {
    cores: f64,
    mib: f64,
}

fn main() {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let size = |text: &String| text.parse().expect("a part is a number of agents");
    let sizes: Vec<usize> = bench::arguments().iter().map(size).collect();
    let sizes = if sizes.is_empty() { vec![500, 5_000] } else { sizes };
    let costs: Vec<_> = sizes.iter().map(|size| measure(*size)).collect();
    if let ([few, .., many], [less, .., more]) = (&sizes[..], &costs[..]) {
        let [cpu, memory] = [more.cores / less.cores, more.mib / less.mib];
        let count = *many as f64 / *few as f64;
        let growth = format!("{cpu:.1} times the CPU, {memory:.1} times the memory");
        Row::new(format!("From {few} agents to {many}"), growth)
            .judge(&format!("at most {count} times"), cpu.max(memory) <= count);
    }
}

fn measure(size: usize) -> Cost {
    let row = |what: &str, figure: String| Row::new(format!("{size} agents: {what}"), figure);
    let mut aggregator = Aggregator::start();
    let (pid, started) = (aggregator.daemon.pid(), Instant::now());
    let nodes: Vec<_> = (0..size).map(|number| Node::start(&aggregator, number)).collect();
    wait_until_connected(&aggregator, size);
    row("all enrolled and reporting", format!("{:.0?}", started.elapsed())).show();

    let (started, cpu_before) = (Instant::now(), cpu_time(pid));
    let mut delays = Vec::new();
    while started.elapsed() < MEASURED_FOR {
        delays.push(delay_of_a_flip(&aggregator, &nodes));
        sleep(TIME_BETWEEN_FLIPS);
    }
    let cores = (cpu_time(pid) - cpu_before).div_duration_f64(started.elapsed());
    row("the aggregator's CPU", format!("{cores:.3} cores")).judge("under 0.5", cores < 0.5);
    let [median, p99] = [50, 99].map(|percent| percentile(&delays, percent));
    let delay = format!("median {}, p99 {}", milliseconds(median), milliseconds(p99));
    row(&format!("a grade change shows in the API, of {}", delays.len()), delay)
        .judge("p99 within 1 s", p99 <= Duration::from_secs(1));
    let reached_in = time_of_a_new_policy(&aggregator, size);
    row("a new policy is in force on all", format!("{reached_in:.0?}"))
        .judge("within 30 s", reached_in <= Duration::from_secs(30));
    let started = Instant::now();
    let series = aggregator.request("/metrics/checks");
    let series = BufReader::new(series)
        .lines()
        .map(Result::unwrap)
        .filter(|line| !line.starts_with('#'))
        .count();
    row("a scrape of /metrics/checks", format!("{series} series in {:.1?}", started.elapsed()))
        .show();
    let mib_before = peak_resident_mib(pid);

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
        let back_in = restarted.elapsed();
        row("all back after `kill -9` and a restart", format!("{back_in:.0?}"))
            .judge("within 60 s", back_in <= Duration::from_mins(1));
        is_back.store(true, Ordering::Relaxed);
    });
    let events: usize = nodes.iter().map(|node| node.check_events(&aggregator)).sum();
    row("events sent, all stored once and in order", events.to_string()).show();
    let mib = mib_before.max(peak_resident_mib(aggregator.daemon.pid()));
    row("the aggregator's peak memory", format!("{mib:.0} MiB"))
        .judge("under 500 MiB", mib < 500.0);
    Cost { cores, mib }
}

impl Node {
    fn start(aggregator: &Aggregator, number: usize) -> Self {
        // In memory, since real agents would not all share the aggregator's disk.
        let state_dir = TempDir::new_in("/dev/shm").unwrap();
        let name = format!("node-{number}");
        let agent = Simulated::start(aggregator, &name, state_dir, INTERVAL);
        let host = Arc::new(Mutex::new(SimulatedHost::new(number)));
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

/// From the reload until every node has reported under it. It is as long as a policy that names each key.
fn time_of_a_new_policy(aggregator: &Aggregator, size: usize) -> Duration {
    std::fs::write(aggregator.dir.path().join("all.toml"), Policy::defaults_as_toml()).unwrap();
    let reloaded = Instant::now();
    aggregator.reconfigure("[[group]]\nname = 'all'\nnodes = ['*']\npolicy = 'all.toml'");
    wait_within(Duration::from_mins(5), "the policy", || {
        sleep(Duration::from_millis(500));
        let group = aggregator.json("/api/v1/groups")["groups"][0].take();
        (group["nodes"] == size && group["behind"][0].is_null()).then(|| reloaded.elapsed())
    })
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
