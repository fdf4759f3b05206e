//! The git processes and the CPU for one and ten times the workflows, refs and repositories.

use std::process::Command;
use std::time::Duration;

use nodewell_tests::bench::{Row, cpu_time, milliseconds};
use nodewell_tests::runs::{GitTrace, Repo, Rig, ShellBackend};
use nodewell_tests::{Server, wait_until};

const PASSES: &str = "steps: [{run: 'true'}]";

struct Cost {
    processes: usize,
    cpu: Duration,
}

pub fn cost_follows_the_work() {
    let [small, large] = [10, 100].map(workflows);
    let row = Row::new("Git processes for a push of 100 workflows", large.processes);
    row.beside(format!("{} for 10", small.processes)).judge("at most 15", large.processes <= 15);
    judge_cpu("a push of 100 workflows", "10", &small, &large);
    judge_growth("new branches at one commit", 200, branches);
    judge_growth("new repositories", 10, repositories);
}

fn judge_growth(what: &str, count: usize, measure: fn(usize) -> Cost) {
    let ([small, large], what) =
        ([count, 10 * count].map(measure), format!("{} {what}", 10 * count));
    let row = Row::new(format!("Git processes for {what}"), large.processes);
    let row = row.beside(format!("{} for {count}", small.processes));
    row.judge("at most 10 times", large.processes <= 10 * small.processes);
    judge_cpu(&what, &count.to_string(), &small, &large);
}

fn judge_cpu(what: &str, tenth: &str, small: &Cost, large: &Cost) {
    let row = Row::new(format!("The aggregator's CPU for {what}"), milliseconds(large.cpu));
    let row = row.beside(format!("{} for {tenth}", milliseconds(small.cpu)));
    row.judge("at most 15 times", large.cpu <= 15 * small.cpu);
}

fn workflows(count: usize) -> Cost {
    let rig = Rig::new(ShellBackend);
    for number in 0..count {
        rig.repo.workflow(&format!("w{number}"), PASSES);
    }
    rig.repo.commit();
    until_listed(rig.serve_command(&[]), "success", count)
}

fn repositories(count: usize) -> Cost {
    let rig = Rig::with_workflow(ShellBackend, PASSES);
    let mut serve = rig.serve_command(&[]);
    for number in 1..count {
        let repo = Repo::new(&rig.path(""), &format!("r{number}"));
        repo.workflow("ci", PASSES).commit();
        serve.arg(repo.path);
    }
    until_listed(serve, "success", count)
}

/// Until they are recorded. One run takes the only slot, and keeps it.
fn branches(count: usize) -> Cost {
    let yaml = "steps: [{run: 'test $NODEWELL_RUN_REF = refs/heads/main || sleep 600'}]";
    let rig = Rig::with_workflow(ShellBackend, yaml);
    until_listed(rig.serve_command(&[]), "success", 1);
    let tip = rig.repo.git(&["rev-parse", "HEAD"]);
    let refs: String = (0..count).map(|it| format!("{tip} refs/heads/b{it:05}\n")).collect();
    rig.repo.write(".git/packed-refs", &refs);
    until_listed(rig.serve_command(&["--jobs=1"]), "queued", count - 1)
}

/// From the start of `serve`, with one poll.
fn until_listed(mut serve: Command, status: &str, count: usize) -> Cost {
    let trace = GitTrace::of(serve.arg("--poll=1h"));
    let server = Server::start(&mut serve);
    let series = format!("nodewell_runs{{status=\"{status}\"}} ");
    wait_until("the runs", || {
        let metrics = server.text("/metrics");
        let listed = metrics.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok());
        listed >= Some(count)
    });
    Cost { processes: trace.processes(), cpu: cpu_time(server.daemon.pid()) }
}
