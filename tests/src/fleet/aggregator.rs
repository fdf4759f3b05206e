//! A `nodewell serve` that only monitors, and comes back at the same address.

use std::net::Ipv4Addr;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Server, wait_for};

pub struct Aggregator {
    pub server: Server,
    /// The gRPC address.
    pub address: String,
    /// Holds a good join token.
    pub token_file: PathBuf,
    pub dir: TempDir,
}

impl Aggregator {
    pub fn start() -> Self {
        Self::with_config("")
    }

    pub fn with_config(config: &str) -> Self {
        // An address of its own, so that no other test takes its port while it restarts.
        let address =
            Ipv4Addr::new(127, fastrand::u8(1..255), fastrand::u8(..), fastrand::u8(1..255));
        Self::start_in(TempDir::new().unwrap(), &format!("{address}:0"), config)
    }

    /// The state directory is `state` in `dir`.
    pub fn start_in(dir: TempDir, address: &str, config: &str) -> Self {
        std::fs::write(dir.path().join("nodewell.toml"), config).unwrap();
        let mut server = serve(dir.path(), address);
        let address = server.daemon.wait_for_line("agents connect to ");
        let mut started = Self { server, address, token_file: PathBuf::new(), dir };
        started.token_file = started.new_token(&[]);
        started
    }

    pub fn stop(&mut self, signal: Signal) {
        self.server.daemon.stop(signal);
    }

    pub fn start_again(&mut self) {
        self.server = serve(self.dir.path(), &self.address);
    }

    /// Writes the config file, and has it read again.
    pub fn reconfigure(&self, config: &str) {
        std::fs::write(self.dir.path().join("nodewell.toml"), config).unwrap();
        let readings = || self.daemon.output().matches(" settings ").count();
        let before = readings();
        self.daemon.signal(Signal::SIGHUP);
        wait_for("the settings to be read", || (readings() > before).then_some(()));
    }

    /// Gives a file with a new join token.
    pub fn new_token(&self, flags: &[&str]) -> PathBuf {
        let path = self.dir.path().join(format!("token-{}", fastrand::u64(..)));
        let made = self.cli(&[&["token", "create"], flags].concat()).exits(0);
        std::fs::write(&path, made.stdout).unwrap();
        path
    }

    /// Null if there is none.
    pub fn node(&self, name: &str) -> Value {
        let response = self.request(&format!("/api/v1/nodes/{name}"));
        if response.status() == 404 { Value::Null } else { response.json().unwrap() }
    }

    /// Waits until a field of the node has this value, and gives the node.
    #[track_caller]
    pub fn wait_for_node(&self, name: &str, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        wait_for(&format!("{name}'s {field} to be {value}"), || {
            Some(self.node(name)).filter(|node| node[field] == value)
        })
    }

    /// The node's events of one kind, oldest first.
    pub fn events(&self, node: &str, kind: &str) -> Vec<Value> {
        let answer = self.json(&format!("/api/v1/events?node={node}&limit=10000"));
        let events = answer["events"].as_array().unwrap().iter().rev();
        events.filter(|event| event["kind"] == kind).cloned().collect()
    }

    /// Waits for so many events of one kind, and gives one field of each.
    #[track_caller]
    pub fn wait_for_events(&self, node: &str, kind: &str, count: usize, field: &str) -> Vec<Value> {
        wait_for(&format!("{count} {kind} events of {node}"), || {
            let events = self.events(node, kind);
            (events.len() >= count)
                .then(|| events.iter().map(|event| event[field].clone()).collect())
        })
    }
}

impl Deref for Aggregator {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn serve(dir: &Path, address: &str) -> Server {
    let mut command = Server::command(&dir.join("state"));
    command
        .args(["--no-agent", "--grpc-listen", address, "--config"])
        .arg(dir.join("nodewell.toml"));
    Server::start(&mut command)
}
