//! One aggregator under many agents: its cost, its delay, a new policy's way, and its return after `kill -9`.
//!
//! Its parts are the sizes of the fleets to try, and any number serves. The default is `500 5000 15000`.

mod agents;
mod host;

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal::SIGKILL;
use nodewell_assess::Policy;
use nodewell_tests::bench::{self, Row, cpu_time, milliseconds, peak_resident_mib, percentile};
use nodewell_tests::fleet::Aggregator;
use nodewell_tests::wait_within;
use serde::Deserialize;

use self::agents::Agents;

/// Two writes of every node's series, and a search for outliers.
const MEASURED_FOR: Duration = Duration::from_secs(120);
const TIME_BETWEEN_FLIPS: Duration = Duration::from_millis(200);
const OUTAGE: Duration = Duration::from_secs(15);
const LIMIT_FOR_5_000: Cost = Cost { cores: 0.5, mib: 500.0 };
const LIMIT_FOR_15_000: Cost = Cost { cores: 1.5, mib: 2048.0 };

struct Cost {
    cores: f64,
    mib: f64,
}

fn main() {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let arguments = bench::arguments();
    if arguments.first().is_some_and(|first| first == agents::WORKER) {
        return agents::work(&arguments[1..]);
    }
    let size = |text: &String| text.parse().expect("a part is a number of agents");
    let sizes: Vec<usize> = arguments.iter().map(size).collect();
    let sizes = if sizes.is_empty() { vec![500, 5_000, 15_000] } else { sizes };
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
    let limit = if size <= 5_000 { LIMIT_FOR_5_000 } else { LIMIT_FOR_15_000 };
    let mut aggregator = Aggregator::start();
    let (pid, started) = (aggregator.daemon.pid(), Instant::now());
    let mut agents = Agents::start(&aggregator, size);
    wait_until_connected(&aggregator, size);
    row("all enrolled and reporting", format!("{:.0?}", started.elapsed())).show();

    let (started, cpu_before) = (Instant::now(), cpu_time(pid));
    let mut delays = Vec::new();
    while started.elapsed() < MEASURED_FOR {
        delays.push(delay_of_a_flip(&aggregator, &mut agents));
        sleep(TIME_BETWEEN_FLIPS);
    }
    let cores = (cpu_time(pid) - cpu_before).div_duration_f64(started.elapsed());
    row("the aggregator's CPU", format!("{cores:.3} cores"))
        .judge(&format!("under {}", limit.cores), cores < limit.cores);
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
                agents.flip_any();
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
    let nodes = agents.flips.iter().enumerate();
    let wrong = nodes.filter(|&(number, &flips)| !has_whole_history(&aggregator, number, flips));
    let (wrong, events) = (wrong.count(), agents.flips.iter().sum::<usize>());
    row("nodes that lost or repeated an event", format!("{wrong}, with {events} events sent"))
        .judge("none", wrong == 0);
    let mib = mib_before.max(peak_resident_mib(aggregator.daemon.pid()));
    row("the aggregator's peak memory", format!("{mib:.0} MiB"))
        .judge(&format!("under {} MiB", limit.mib), mib < limit.mib);
    Cost { cores, mib }
}

/// Whether the node's history is exactly its flips, in order. A node that was ever lost has more.
fn has_whole_history(aggregator: &Aggregator, number: usize, flips: usize) -> bool {
    let name = agents::name(number);
    let expected: Vec<_> = (1..=flips).map(|flip| format!("flip {flip}")).collect();
    aggregator.wait_for_events(&name, "grade", flips, "summary") == expected
        && aggregator.events(&name, "state").is_empty()
}

fn delay_of_a_flip(aggregator: &Aggregator, agents: &mut Agents) -> Duration {
    let flipped = Instant::now();
    let (name, grade) = agents.flip_any();
    aggregator.wait_for_node(&name, "grade", grade.name());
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
