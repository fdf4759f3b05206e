//! How soon a run's first step speaks, and what each further step costs.

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use nodewell_tests::Server;
use nodewell_tests::bench::{Row, mean, milliseconds, percentile};
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;
use nodewell_tests::store::{Seaweed, TRANSFER_IMAGE};

use crate::bare::BareJob;
use crate::tail::Tail;

const TRIES: u32 = 30;
/// A slower poll would tie each fetch to its own beat, whatever the pause before the push.
const POLL: &str = "--poll=100ms";
const FURTHER_STEPS: u32 = 40;
const RUNS_OF_STEPS: usize = 5;

/// The two take turns, and each finds the node empty.
pub fn start() {
    let rig = Rig::with_workflow(Namespace::new(), "steps: [{name: speak, run: echo hello}]");
    let server = rig.serve(&[POLL]);
    server.ends_as(&server.run_id("ci", ""), "success");
    let [mut ours, mut theirs, mut ours_in_pod, mut theirs_in_pod] = [const { Vec::new() }; 4];
    for turn in 0..TRIES {
        pause(turn);
        let run = server.run_id("ci", &rig.repo.commit());
        let tail = Tail::of(&server, &run);
        let pod_runs = tail.wait_for(" in Job ");
        ours_in_pod.push(tail.wait_for("\nhello\n") - pod_runs);
        ours.push(fetched_at(&server).elapsed().unwrap());
        server.ends_as(&run, "success");

        pause(turn);
        let started = Instant::now();
        let job = BareJob::start(&rig.backend);
        let pod_runs = Instant::now();
        assert_eq!(job.exec("echo hello"), "hello\n");
        theirs_in_pod.push(pod_runs.elapsed());
        theirs.push(started.elapsed());
    }
    Row::new(format!("From a fetched push to its first output, mean of {TRIES}"), shown(&ours))
        .beside(format!("{} for `kubectl create`, `wait` and `exec`", shown(&theirs)))
        .judge("no slower", mean(&ours) <= mean(&theirs));
    Row::new("Of that, after the pod runs", shown(&ours_in_pod))
        .beside(shown(&theirs_in_pod))
        .show();
}

/// Three aggregators take turns: with no store, with one, and with the helper in every pod.
pub fn start_with_a_store() {
    let store = Seaweed::start();
    let table = format!("transfer_image = '{TRANSFER_IMAGE}'\n{}", store.table(false));
    let sides = [String::new(), table.clone(), table + "direct_min = '0'"].map(|config| {
        let rig = Rig::with_workflow(Namespace::new(), "steps: [{name: speak, run: echo hello}]");
        rig.set_config(&config);
        let server = rig.serve(&[POLL]);
        server.ends_as(&server.run_id("ci", ""), "success");
        (server, rig)
    });
    let mut times = [const { Vec::new() }; 3];
    for turn in 0..TRIES {
        for ((server, rig), times) in sides.iter().zip(&mut times) {
            pause(turn);
            let run = server.run_id("ci", &rig.repo.commit());
            Tail::of(server, &run).wait_for("\nhello\n");
            times.push(fetched_at(server).elapsed().unwrap());
            server.ends_as(&run, "success");
        }
    }
    let [plain, small, with_helper] = &times;
    // The times spread over a second, so their mean is no more exact than this.
    let noise = Duration::from_millis(150);
    Row::new(format!("The start of a small run with a store, mean of {TRIES}"), shown(small))
        .beside(format!("{} with no store", shown(plain)))
        .judge("no slower, within 150 ms", mean(small) <= mean(plain) + noise);
    Row::new("The same with the helper's init container", shown(with_helper)).show();
}

fn shown(times: &[Duration]) -> String {
    let [low, high] = [10, 90].map(|it| milliseconds(percentile(times, it)));
    format!("{} (p10 {low}, p90 {high})", milliseconds(mean(times)))
}

/// The kubelet looks at its containers once a second, so the turns step evenly through a second.
fn pause(turn: u32) {
    sleep(Duration::from_secs(1) * turn / TRIES);
}

/// When git moved the branch in the aggregator's mirror.
fn fetched_at(server: &Server) -> SystemTime {
    let mut mirrors = server.state_dir.join("mirrors").read_dir().unwrap().flatten();
    let branch = mirrors.find_map(|it| it.path().join("refs/heads/main").metadata().ok());
    branch.unwrap().modified().unwrap()
}

pub fn further_steps() {
    let step = |number| format!("- {{name: speak, run: echo word {number}}}\n");
    let steps: String = (0..=FURTHER_STEPS).map(step).collect();
    let rig = Rig::with_workflow(Namespace::new(), &format!("steps:\n{steps}"));
    let server = rig.serve(&["--poll=1s"]);
    server.ends_as(&server.run_id("ci", ""), "success");
    let time_a_run = |_| {
        let run = server.run_id("ci", &rig.repo.commit());
        let tail = Tail::of(&server, &run);
        let first = tail.wait_for("\nword 0\n");
        let last = tail.wait_for(&format!("\nword {FURTHER_STEPS}\n"));
        server.ends_as(&run, "success");
        (last - first) / FURTHER_STEPS
    };
    let ours = percentile(&Vec::from_iter((0..RUNS_OF_STEPS).map(time_a_run)), 50);

    let job = BareJob::start(&rig.backend);
    let time_an_exec = |_| {
        let started = Instant::now();
        assert_eq!(job.exec("echo word"), "word\n");
        started.elapsed()
    };
    let theirs = percentile(&Vec::from_iter((0..TRIES).map(time_an_exec)), 50);
    Row::new("Each further step", milliseconds(ours))
        .beside(format!("{} for one `kubectl exec`", milliseconds(theirs)))
        .judge("at most 1/4", ours <= theirs / 4);
}
