//! Many simulated agents, in worker processes of this program.
//!
//! An agent holds two descriptors, so one process could not hold the largest fleet.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nodewell_proto::Grade;
use nodewell_tests::fleet::{Aggregator, RUNTIME, Simulated};
use tempfile::TempDir;

use crate::host::{self, SimulatedHost};

/// The first argument of a worker.
pub const WORKER: &str = "--worker";
const AGENTS_PER_WORKER: usize = 5_000;
const INTERVAL: Duration = Duration::from_secs(10);

pub fn name(number: usize) -> String {
    format!("node-{number}")
}

pub struct Agents {
    workers: Vec<Child>,
    /// How many times each node has changed its grade.
    pub flips: Vec<usize>,
}

impl Agents {
    pub fn start(aggregator: &Aggregator, size: usize) -> Self {
        let start_worker = |first: usize| {
            let mut worker = Command::new(std::env::current_exe().unwrap());
            worker.args([WORKER, &aggregator.address]).arg(&aggregator.token_file);
            worker.args([first, size.min(first + AGENTS_PER_WORKER)].map(|it| it.to_string()));
            worker.stdin(Stdio::piped()).spawn().unwrap()
        };
        let workers = (0..size).step_by(AGENTS_PER_WORKER).map(start_worker).collect();
        Self { workers, flips: vec![0; size] }
    }

    /// Changes the grade of a random node. Returns the node's name and its new grade.
    pub fn flip_any(&mut self) -> (String, Grade) {
        let number = fastrand::usize(..self.flips.len());
        let input = self.workers[number / AGENTS_PER_WORKER].stdin.as_mut().unwrap();
        writeln!(input, "{number}").unwrap();
        self.flips[number] += 1;
        (name(number), host::grade_after(self.flips[number]))
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        // `wait` closes the worker's input, which ends it.
        self.workers.iter_mut().for_each(|worker| drop(worker.wait()));
    }
}

/// Runs a range of agents, and flips each one whose number is a line of the input.
pub fn work(arguments: &[String]) {
    let [address, token_file, start, end] = arguments else { panic!("{arguments:?}") };
    let numbers: Range<usize> = start.parse().unwrap()..end.parse().unwrap();
    let nodes: Vec<_> =
        numbers.clone().map(|number| Node::start(address, token_file.as_ref(), number)).collect();
    for line in std::io::stdin().lines() {
        nodes[line.unwrap().parse::<usize>().unwrap() - numbers.start].flip();
    }
}

struct Node {
    host: Arc<Mutex<SimulatedHost>>,
    agent: Simulated,
}

impl Node {
    fn start(address: &str, token_file: &Path, number: usize) -> Self {
        // It is in memory, since real agents would not all share the aggregator's disk.
        let state_dir = TempDir::new_in("/dev/shm").unwrap();
        let agent = Simulated::connect(address, token_file, &name(number), state_dir, INTERVAL);
        let host = Arc::new(Mutex::new(SimulatedHost::new(number)));
        let (feeder, sampled) = (agent.feeder(), host.clone());
        RUNTIME.spawn(async move {
            tokio::time::sleep(INTERVAL.mul_f64(fastrand::f64())).await;
            let mut ticks = tokio::time::interval(INTERVAL);
            loop {
                ticks.tick().await;
                let Ok(room) = feeder.reserve().await else { break };
                // The lock keeps a sample from overtaking a later one.
                let mut host = sampled.lock().unwrap();
                room.send(host.next_sample());
            }
        });
        Self { host, agent }
    }

    /// Changes a grade and samples at once, as an agent does on a kernel event.
    fn flip(&self) {
        let feeder = self.agent.feeder();
        let room = RUNTIME.block_on(feeder.reserve()).unwrap();
        let mut host = self.host.lock().unwrap();
        host.flips += 1;
        room.send(host.next_sample());
    }
}
