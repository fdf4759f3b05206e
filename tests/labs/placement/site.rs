//! The cluster's nodes, and an aggregator of a test's own with an agent inside each of them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::runs::Rig;
use nodewell_tests::{Daemon, finish, wait_until};
use serde_json::Value;

use nodewell_tests::cluster::{Namespace, cluster_script, lab_variable};

/// The control plane's address, which the nodes can reach.
const GRPC_LISTEN: &str = "10.77.0.1:0";
const PODS: &str = "/var/lib/kubelet/pods";
/// The made-up hardware, with the node's real processes and control groups mounted into it.
const MOUNT_AND_RUN: &str = r#"mkdir -p "$0/sys/fs/cgroup" && mount --rbind /sys/fs/cgroup "$0/sys/fs/cgroup" &&
    mount -t proc proc "$0/proc" && exec "$@""#;
/// All nodes share one machine's memory and load, which are not what a test changes.
const MACHINE_WIDE: [&str; 8] = [
    "pressure.cpu",
    "pressure.memory",
    "pressure.io",
    "memory.available",
    "memory.swap",
    "memory.oom",
    "disk.space",
    "disk.filesystem",
];

pub struct Site {
    agents: Vec<Daemon>,
    pub server: Aggregator,
    pub hosts: BTreeMap<String, Host>,
    pub rig: Rig<Namespace>,
}

fn node_folder(node: &str) -> PathBuf {
    PathBuf::from(lab_variable("LAB_DIR")).join("state").join(node)
}

fn inside(node: &str) -> Command {
    let pid = std::fs::read_to_string(node_folder(node).join("pid")).unwrap();
    let mut command = Command::new("nsenter");
    command.args([
        "--target",
        pid.split(' ').next().unwrap(),
        "--mount",
        "--net",
        "--pid",
        "--cgroup",
    ]);
    command
}

pub struct SmallDisks(Vec<String>);

impl Drop for SmallDisks {
    fn drop(&mut self) {
        self.0.iter().for_each(|node| drop(finish(inside(node).args(["umount", "--lazy", PODS]))));
    }
}

impl Site {
    /// With no node and no agent yet.
    pub fn bare(config: &str, flags: &[&str]) -> Self {
        let rig = Rig::new(Namespace::new());
        rig.set_config(config);
        rig.repo.commit();
        let mut command = rig.serve_command(flags);
        let server = Aggregator::from_command(command.env("NODEWELL_GRPC_LISTEN", GRPC_LISTEN));
        Self { agents: Vec::new(), server, hosts: BTreeMap::new(), rig }
    }

    /// With three nodes and their agents, of which the last has a GPU.
    pub fn start(config: &str, flags: &[&str]) -> (Self, [String; 3]) {
        let mut site = Self::bare(config, flags);
        site.grow_to(3);
        let nodes: [String; 3] = site.nodes().try_into().unwrap();
        nodes.iter().for_each(|node| site.start_agent(node, *node == nodes[2]));
        nodes.iter().for_each(|node| drop(site.server.wait_for_node(node, "grade", "pass")));
        (site, nodes)
    }

    pub fn nodes(&self) -> Vec<String> {
        let names = ["get", "nodes", "--output=jsonpath={.items[*].metadata.name}"];
        self.rig.backend.kubectl(&names).split_whitespace().map(String::from).collect()
    }

    /// A name is used only once.
    pub fn grow_to(&self, count: usize) {
        let free =
            (1..=9).map(|number| format!("node{number}")).filter(|it| !node_folder(it).exists());
        let missing: Vec<_> = free.take(count.saturating_sub(self.nodes().len())).collect();
        std::thread::scope(|scope| {
            for node in &missing {
                scope.spawn(move || finish(cluster_script().args(["add-node", node])).exits(0));
            }
        });
    }

    /// Its link is cut first, as by a power loss.
    pub fn kill(&self, node: &str) {
        finish(cluster_script().args(["kill-node", node])).exits(0);
    }

    pub fn forget(&self, node: &str) {
        self.rig.backend.kubectl(&["delete", "node", node]);
    }

    /// Puts the volumes of each node's pods on a small filesystem, until the result is dropped.
    pub fn shrink_disks(&self) -> SmallDisks {
        for node in self.hosts.keys() {
            finish(inside(node).args(["mount", "-t", "tmpfs", "-o", "size=32m", "small", PODS]))
                .exits(0);
        }
        SmallDisks(self.hosts.keys().cloned().collect())
    }

    /// It runs in the node's own namespaces, and so dies with it.
    fn start_agent(&mut self, node: &str, has_gpu: bool) {
        let host = Host::new(node).with_nvme();
        host.set_gpu(has_gpu);
        let policy = host.root().join("policy.toml");
        let ignore = |id| format!("[[ignore]]\nid = '{id}'\nreason = 'the machine is shared'\n");
        std::fs::write(&policy, MACHINE_WIDE.map(ignore).concat()).unwrap();

        let (agent, mut command) = (host.agent(&self.server), inside(node));
        command.args([
            "setpriv",
            "--pdeathsig=KILL",
            "unshare",
            "--mount",
            "sh",
            "-c",
            MOUNT_AND_RUN,
        ]);
        command.arg(host.root()).arg(agent.get_program()).args(agent.get_args());
        command.args(["--node", node, "--interval=500ms", "--policy"]).arg(policy);
        command.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.agents.push(Daemon::start(&mut command));
        self.hosts.insert(node.to_owned(), host);
    }

    /// Gives the id of the run.
    pub fn push(&self, yaml: &str) -> String {
        self.server.run_id("ci", &self.rig.repo.workflow("ci", yaml).commit())
    }

    /// Pushes so many commits at once, each to a branch of its own, and gives their ended runs.
    pub fn run_many(&self, count: usize, yaml: &str) -> Vec<Value> {
        let repo = &self.rig.repo;
        // A branch is made after its commit, or the aggregator could run the commit before.
        repo.git(&["switch", "--quiet", "--detach"]);
        let commit = |_| {
            let name = format!("b{}", fastrand::u64(..));
            let commit = repo.workflow("ci", yaml).write("name", &name).commit();
            repo.git(&["branch", &name]);
            commit
        };
        let commits: Vec<_> = (0..count).map(commit).collect();
        repo.git(&["switch", "--quiet", "main"]);
        let ended = |commit: &String| {
            let id = self.server.run_id("ci", commit);
            wait_until("a run to end", || !self.server.run(&id)["finished_at"].is_null());
            self.server.run(&id)
        };
        commits.iter().map(ended).collect()
    }

    #[track_caller]
    pub fn wait_for_reason(&self, id: &str, words: &str) {
        self.server.wait_for_reason(id, words);
    }
}
