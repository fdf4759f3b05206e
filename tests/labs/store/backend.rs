//! An executor with a store.

use std::fs;
use std::path::Path;
use std::process::Command;

use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::{Backend, Rig, ShellBackend};
use nodewell_tests::store::{Seaweed, TRANSFER_IMAGE};
use nodewell_tests::{Server, wait_until};

pub struct Stored<B> {
    pub executor: B,
    pub store: Seaweed,
    image: Option<&'static str>,
}

pub fn on_cluster() -> Stored<Namespace> {
    Stored::new(Namespace::new(), Some(TRANSFER_IMAGE))
}

pub fn on_host() -> Stored<ShellBackend> {
    Stored::new(ShellBackend, None)
}

impl<B> Stored<B> {
    fn new(executor: B, image: Option<&'static str>) -> Self {
        let stored = Self { executor, store: Seaweed::start(), image };
        stored.set_config(&(stored.store.table(true) + "direct_min = '0'"));
        stored
    }

    pub fn set_config(&self, toml: &str) {
        fs::write(self.store.path("nodewell.toml"), toml).unwrap();
    }

    /// Waits until the store has this many objects of each kind.
    #[track_caller]
    pub fn comes_to_hold(&self, expected: &[(&str, usize)]) {
        wait_until(&format!("the store to hold {expected:?}"), || {
            expected.iter().all(|(kind, count)| self.store.objects(kind).len() == *count)
        });
    }
}

impl<B: Backend> Backend for Stored<B> {
    fn configure(&self, command: &mut Command) {
        self.executor.configure(command);
        command.env("NODEWELL_CONFIG", self.store.path("nodewell.toml"));
        command.env("SSL_CERT_FILE", self.store.path("cert.pem"));
        command.envs(self.image.map(|image| ("NODEWELL_TRANSFER_IMAGE", image)));
    }

    /// Also each sign that a run did without the store, since a suite would pass that way too.
    fn leftovers(&self, rig_dir: &Path) -> Vec<String> {
        let mut grep = Command::new("grep");
        grep.args(["-rhE", "--include=*.log", "without the helper|the store fails|stay on the"]);
        let signs = nodewell_tests::finish(grep.arg(rig_dir.join("state"))).stdout;
        signs.lines().map(String::from).chain(self.executor.leftovers(rig_dir)).collect()
    }
}

/// Commits, waits for the workflow's run to pass, and returns its log.
#[track_caller]
pub fn push(rig: &Rig<impl Backend>, server: &Server, workflow: &str) -> String {
    passes(server, &server.run_id(workflow, &rig.repo.commit()))
}

#[track_caller]
pub fn passes(server: &Server, run: &str) -> String {
    server.ends_as(run, "success");
    server.log(run)
}

#[track_caller]
pub fn assert_says(log: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(log.contains(text), "no {text:?} in:\n{log}"));
    assert!(!log.contains("X-Amz-"), "{log}");
}

pub fn alarm(server: &Server) -> Option<String> {
    let status = server.json("/api/v1/alarms");
    let alarm = status["alarms"].as_array().unwrap().iter().find(|it| it["name"] == "runs.store");
    alarm.map(|alarm| alarm["summary"].to_string())
}
