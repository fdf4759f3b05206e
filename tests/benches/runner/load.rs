//! Many runs queued at once on a database that is full of old ones, while the API is asked.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::bench::{Row, milliseconds, peak_resident_mib, percentile};
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;
use nodewell_tests::{Server, wait_until};

const TIME_LIMIT: Duration = Duration::from_mins(20);
const TIME_BETWEEN_REQUESTS: Duration = Duration::from_millis(100);

struct Outcome {
    all_ended_in: Duration,
    /// With its path, the quickest first.
    requests: Vec<(Duration, String)>,
    mib: f64,
}

pub fn many_runs() {
    let (few, many) = (measure(20, 10_000), measure(200, 100_000));
    let ended = |it: &Outcome| format!("{:.0?}, {:.0} MiB", it.all_ended_in, it.mib);
    Row::new("200 runs at once beside 100,000 old ones: all pass, nothing is left", ended(&many))
        .beside(format!("{} for 20 beside 10,000", ended(&few)))
        .show();
    let answers = |it: &Outcome| {
        let times = Vec::from_iter(it.requests.iter().map(|(time, _)| *time));
        let [median, p99, most] = [50, 99, 100].map(|it| milliseconds(percentile(&times, it)));
        format!("median {median}, p99 {p99}, slowest of {} {most}", times.len())
    };
    let (slowest, path) = many.requests.last().unwrap();
    eprintln!("bench: the slowest request was for {path}");
    Row::new("The API meanwhile", answers(&many))
        .beside(answers(&few))
        .judge("under 100 ms", *slowest < Duration::from_millis(100));
}

/// Fails unless every run passes at its first attempt and leaves nothing behind.
fn measure(queued: usize, old: usize) -> Outcome {
    let rig = Rig::with_workflow(Namespace::new(), "steps: [{run: echo hello}]");
    let mut server = rig.serve(&[]);
    let model = server.run_id("ci", "");
    server.ends_as(&model, "success");
    server.daemon.stop(SIGTERM);
    copy_the_run(&server.state_dir, old);
    for number in 0..queued {
        rig.repo.git(&["branch", &format!("new-{number}")]);
    }

    let (started, server) = (Instant::now(), rig.serve(&["--poll=1s"]));
    let (paths, mut requests) = (paths(&model, old), Vec::new());
    while passed(&server, queued) < queued {
        assert!(started.elapsed() < TIME_LIMIT);
        for path in &paths {
            let asked = Instant::now();
            server.text(path);
            requests.push((asked.elapsed(), path.clone()));
            sleep(TIME_BETWEEN_REQUESTS);
        }
    }
    let all_ended_in = started.elapsed();
    assert_eq!(rig.leftovers(), [""; 0]);
    let checkouts = server.state_dir.join("work/checkouts");
    wait_until("no checkout to be left", || checkouts.read_dir().unwrap().next().is_none());
    requests.sort();
    Outcome { all_ended_in, requests, mib: peak_resident_mib(server.daemon.pid()) }
}

/// Filters that match much, little and nothing.
fn paths(run: &str, old: usize) -> Vec<String> {
    let filters = [
        "",
        "status=queued",
        "status=failure",
        "repo=acme/app&status=success",
        "repo=acme/app&status=cancelled",
        "ref=refs/heads/main",
        "ref=refs/heads/topic-7",
        "workflow=other-3",
        "workflow=never",
        "repo=acme/app&workflow=other-3&ref=refs/heads/main",
        "node=node1",
        "node=other-3&status=failure",
        &format!("cursor=r{}", old / 10),
    ];
    let lists = filters.map(|filter| format!("/api/v1/runs?{filter}"));
    let of_one = ["", "/log"].map(|part| format!("/api/v1/runs/{run}{part}"));
    let others = ["/api/v1/queue", "/api/v1/placement", "/metrics", "/runs"].map(String::from);
    lists.into_iter().chain(of_one).chain(others).collect()
}

fn passed(server: &Server, queued: usize) -> usize {
    let page = server.json(&format!("/api/v1/runs?limit={queued}"));
    let is_new = |run: &&serde_json::Value| run["ref"].as_str().unwrap().contains("/new-");
    let runs = page["runs"].as_array().unwrap().iter().filter(is_new);
    let ended = runs.filter(|run| !run["finished_at"].is_null());
    ended
        .inspect(|run| assert!(run["status"] == "success" && run["attempts"] == 1, "{run}"))
        .count()
}

/// Copies the one run with its attempt, report and log.
fn copy_the_run(state_dir: &Path, count: usize) {
    nodewell_tests::bench::copy_the_run(state_dir, count);
    let logs = state_dir.join("logs");
    let log = fs::read(logs.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    for number in 2..=count {
        fs::write(logs.join(format!("r{number}.log")), &log).unwrap();
    }
    // Or the runs' commits to disk would wait for all of this.
    nix::unistd::syncfs(fs::File::open(logs).unwrap()).unwrap();
}
