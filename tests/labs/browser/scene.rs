//! An aggregator with a repository and a fleet, some of which is in trouble.

use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use nodewell_proto::Facts;
use nodewell_tests::fleet::{Aggregator, Simulated};
use nodewell_tests::runs::Repo;
use tempfile::TempDir;

use crate::browser::{Browser, ENTER};
use crate::hosts::{graded, server, smart};

/// So long that a node which reports once is not lost during a test.
const INTERVAL: Duration = Duration::from_mins(10);
pub const FAILING: &str = "gpu-03";

pub struct Scene {
    pub aggregator: Aggregator,
    pub repo: Repo,
    agents: Vec<(String, Simulated)>,
}

impl Scene {
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let repo = Repo::new(dir.path(), "renderer");
        let config = format!(
            "executor = 'shell'\npoll = '300ms'\ndisk_floor = '1MiB'\npulls = true\ntrust_pulls = true\n[[repo]]\nurl = {:?}\n",
            repo.path
        );
        Self {
            aggregator: Aggregator::start_in(dir, "127.0.0.1:0", &config),
            repo,
            agents: Vec::new(),
        }
    }

    /// Starts the node's agent if it has none, and has it report these facts.
    pub fn report(&mut self, name: &str, facts: Facts) {
        if self.agents.iter().all(|(known, _)| known != name) {
            let agent = Simulated::start(&self.aggregator, name, TempDir::new().unwrap(), INTERVAL);
            self.agents.push((name.to_owned(), agent));
        }
        let (_, agent) = self.agents.iter().find(|(known, _)| known == name).unwrap();
        agent.feed(graded(facts));
    }

    pub fn add_healthy(&mut self, family: &str, count: u32) {
        let names: Vec<_> = (1..=count).map(|number| format!("{family}-{number:02}")).collect();
        names.iter().for_each(|name| self.report(name, server(name)));
        names.iter().for_each(|name| drop(self.wait_for_node(name, "grade", "pass")));
    }

    pub fn break_node(&mut self, name: &str, grade: &str, change: impl FnOnce(&mut Facts)) {
        let mut facts = server(name);
        change(&mut facts);
        self.report(name, facts);
        self.wait_for_node(name, "grade", grade);
    }

    /// Its first drive runs out of spare blocks.
    pub fn break_the_failing_node(&mut self) {
        self.break_node(FAILING, "fail", |facts| {
            let smart = smart(facts, 0);
            smart.percentage_used = Some(84);
            let health = smart.nvme.as_mut().unwrap();
            (health.critical_warning, health.available_spare_percent) = (1, Some(4));
        });
    }

    /// A node that reports once, and is never heard from again.
    pub fn add_lost(&self, name: &str) {
        let agent = Simulated::start(
            &self.aggregator,
            name,
            TempDir::new().unwrap(),
            Duration::from_secs(1),
        );
        agent.feed(graded(server(name)));
        self.wait_for_node(name, "last_grade", "pass");
        drop(agent);
        self.wait_for_node(name, "state", "lost");
    }

    /// A file that a step can wait for.
    pub fn gate(&self, name: &str) -> PathBuf {
        self.aggregator.dir.path().join(name)
    }

    /// A browser that asked for this page, was sent to log in, and did.
    pub fn log_in(&self, token: &str, path: &str) -> Browser {
        let browser = Browser::start(&self.url);
        browser.visit(path);
        browser.sees("h1", "Log in");
        browser.type_into("[name=token]", &format!("{}{ENTER}", self.token(token)));
        browser.sees(".who", "Log out");
        browser
    }
}

impl Deref for Scene {
    type Target = Aggregator;

    fn deref(&self) -> &Aggregator {
        &self.aggregator
    }
}
