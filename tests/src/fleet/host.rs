//! A made-up host with one GPU, for the real agent to read.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use nodewell_test_tree::Tree;
use tempfile::TempDir;

use super::Aggregator;
use crate::{Daemon, agent};

pub struct Host {
    pub state_dir: PathBuf,
    pub tree: Tree,
    _state: TempDir,
}

impl Host {
    pub fn new(name: &str) -> Self {
        let (tree, state) = (Tree::empty(), TempDir::new().unwrap());
        tree.fill("proc/sys/kernel", &[("hostname", name), ("random/boot_id", "first-boot")]);

        // Two whole trees, so that the agent never sees half a change.
        for sys in ["with-gpu", "without-gpu"] {
            fs::create_dir(tree.path("sys")).unwrap();
            if sys == "with-gpu" {
                tree.add_amd_gpu("0000:03:00.0", &["card0", "renderD128"]);
            }
            fs::rename(tree.path("sys"), tree.path(sys)).unwrap();
        }
        let host = Self { state_dir: state.path().join("state"), tree, _state: state };
        host.set_gpu(true);
        host
    }

    pub fn root(&self) -> PathBuf {
        self.tree.root().to_owned()
    }

    pub fn set_gpu(&self, is_present: bool) {
        self.tree.link("next", if is_present { "with-gpu" } else { "without-gpu" });
        fs::rename(self.tree.path("next"), self.tree.path("sys")).unwrap();
    }

    /// Its agent's command. The address and token are in variables, so that a flag can name others.
    pub fn agent(&self, aggregator: &Aggregator) -> Command {
        let mut command = agent();
        command.arg("run").arg("--root").arg(self.root()).arg("--state-dir").arg(&self.state_dir);
        command.env("NODEWELL_AGENT_SERVER", &aggregator.address);
        command.env("NODEWELL_AGENT_TOKEN_FILE", &aggregator.token_file);
        command.env("NODEWELL_AGENT_INTERVAL", "200ms");
        command
    }

    pub fn start_agent(&self, aggregator: &Aggregator) -> Daemon {
        Daemon::start(&mut self.agent(aggregator))
    }
}
