//! What an agent that streams costs, beside a node_exporter that is scraped as often.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nodewell_tests::Daemon;
use nodewell_tests::bench::{Row, cpu_time, milliseconds, resident_mib};
use nodewell_tests::fleet::Aggregator;
use tempfile::TempDir;

use crate::exporter::Exporter;
use crate::relay::Relay;
use crate::tree::{self, Shape, Tree};

/// A whole turn of all sources but the CPU's model, which is read every 300 samples.
const SAMPLES: u32 = 60;
/// By then the agent has given up on the containers that are no run's.
const SETTLING_SAMPLES: u32 = 35;

pub fn on_this_host() {
    let aggregator = Aggregator::start();
    let mut pair = Pair::start(&aggregator, "each-second", None);
    // The longer the interval, the more has changed in each sample.
    let relay = Relay::to(&aggregator.address);
    let _usual = Agent::start(&aggregator, &relay.address, "usual", "10s", None);
    each_second(SETTLING_SAMPLES, || pair.scrape());

    let sent_before = relay.bytes_sent();
    pair.begin();
    each_second(SAMPLES, || pair.scrape());
    let ([ours, theirs], sent) = (pair.cpu_for_a_sample(), relay.bytes_sent() - sent_before);
    judge_cpu("The static agent's CPU for a sample", ours, theirs);
    let [ours, theirs] = pair.pids().map(resident_mib);
    Row::new("Its resident memory", format!("{ours:.2} MiB, or {:.3}", ours / theirs))
        .beside(format!("{theirs:.1} MiB for node_exporter"))
        .judge("at most 1/4", ours <= theirs / 4.0);
    let (ours, theirs) = (sent / u64::from(SAMPLES / 10), pair.exporter.scrape().len() as u64);
    Row::new("Bytes sent for a sample, at the default interval", ours)
        .beside(theirs)
        .judge("at most 1/10", ours <= theirs / 10);
}

pub fn on_a_large_host() {
    let aggregator = Aggregator::start();
    let shapes = [tree::LARGE, tree::TENTH, Shape { runs: tree::LARGE.pods, ..tree::LARGE }];
    let trees = shapes.map(Tree::grow);
    let mut pairs = [0, 1, 2].map(|number| {
        let (name, tree) = (format!("tree-{number}"), &trees[number]);
        let mut pair = Pair::start(&aggregator, &name, Some(tree.path()));
        tree.assert_seen(&aggregator.node(&name), &pair.exporter.scrape_text());
        pair
    });
    let live = |pairs: &mut [Pair]| {
        trees.iter().for_each(Tree::change);
        pairs.iter_mut().for_each(Pair::scrape);
    };
    each_second(SETTLING_SAMPLES, || live(&mut pairs));
    pairs.iter_mut().for_each(Pair::begin);
    each_second(SAMPLES, || live(&mut pairs));

    let [[ours, theirs], [tenth, _], [full, beside_full]] =
        pairs.each_ref().map(Pair::cpu_for_a_sample);
    judge_cpu("CPU for a sample of a large host", ours, theirs);
    let growth = ours.div_duration_f64(tenth);
    Row::new("The same, beside a host a tenth of that size", format!("{growth:.1} times as much"))
        .beside(milliseconds(tenth))
        .judge("at most 10 times", growth <= 10.0);
    Row::new("The same, when all 200 pods are runs", milliseconds(full))
        .beside(milliseconds(beside_full))
        .show();
    let [ours, theirs] = pairs[0].pids().map(resident_mib);
    Row::new("Resident memory on a large host", format!("{ours:.1} MiB"))
        .beside(format!("{theirs:.1} MiB"))
        .show();
}

fn judge_cpu(what: &str, ours: Duration, theirs: Duration) {
    Row::new(what, format!("{}, or {:.3}", milliseconds(ours), ours.div_duration_f64(theirs)))
        .beside(format!("{} for node_exporter", milliseconds(theirs)))
        .judge("at most 1/7", ours <= theirs / 7);
}

fn each_second(seconds: u32, mut act: impl FnMut()) {
    let started = Instant::now();
    for second in 1..=seconds {
        act();
        sleep(Duration::from_secs(second.into()).saturating_sub(started.elapsed()));
    }
}

struct Agent {
    daemon: Daemon,
    _folder: TempDir,
}

impl Agent {
    fn start(
        aggregator: &Aggregator,
        server: &str,
        name: &str,
        interval: &str,
        root: Option<&Path>,
    ) -> Self {
        let (folder, mut command) = (crate::open_folder(std::env::temp_dir()), crate::agent());
        let token_file = folder.path().join("token");
        std::fs::copy(&aggregator.token_file, &token_file).unwrap();
        command.args(["run", "--server", server, "--node", name, "--interval", interval]);
        command.arg("--token-file").arg(token_file);
        command.arg("--state-dir").arg(folder.path().join("state"));
        command.envs(root.map(|root| ("NODEWELL_AGENT_ROOT", root)));
        let daemon = Daemon::start(&mut command);
        aggregator.wait_for_node(name, "state", "online");
        Self { daemon, _folder: folder }
    }
}

/// Both read one host, once a second.
struct Pair {
    agent: Agent,
    exporter: Exporter,
    cpu_before: [Duration; 2],
}

impl Pair {
    fn start(aggregator: &Aggregator, name: &str, root: Option<&Path>) -> Self {
        let agent = Agent::start(aggregator, &aggregator.address, name, "1s", root);
        Self { agent, exporter: Exporter::start(root), cpu_before: Default::default() }
    }

    fn pids(&self) -> [u32; 2] {
        [self.agent.daemon.pid(), self.exporter.daemon.pid()]
    }

    fn scrape(&mut self) {
        self.exporter.scrape();
    }

    fn begin(&mut self) {
        self.cpu_before = self.pids().map(cpu_time);
    }

    fn cpu_for_a_sample(&self) -> [Duration; 2] {
        [0, 1].map(|side| (cpu_time(self.pids()[side]) - self.cpu_before[side]) / SAMPLES)
    }
}
