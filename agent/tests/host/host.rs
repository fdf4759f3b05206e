//! A host made of files, and ways to grade it.

use std::fs;
use std::ops::Deref;
use std::process::Command;
use std::time::Duration;

use nodewell_assess::{Assessor, Policy};
use nodewell_collector::{Collector, DEADLINE, KernelLogReader, Root};
use nodewell_proto::{Acknowledgement, Check, Facts, Grade};
use nodewell_test_tree::Tree;

/// When a watch begins, in seconds since the Unix epoch.
pub const START: f64 = 1.8e9;
pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 24.0 * HOUR;

pub struct Host(Tree);

impl Deref for Host {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.0
    }
}

impl Host {
    pub fn empty() -> Self {
        Self(Tree::empty())
    }

    pub fn bare() -> Self {
        Self(Tree::bare())
    }

    /// nvme0, sda, sdb and vda; bochs as card0, and virtio-gpu as card1.
    pub fn qemu() -> Self {
        let host = Self::empty();
        let archive =
            flate2::read::GzDecoder::new(&include_bytes!("captures/qemu-root.tar.gz")[..]);
        let mut archive = tar::Archive::new(archive);
        for entry in archive.entries().unwrap() {
            let mut entry = entry.unwrap();
            // sysfs's own modes would keep a test from changing it.
            match entry.header().entry_type() {
                tar::EntryType::Directory => {
                    fs::create_dir_all(host.path(entry.path().unwrap())).unwrap()
                }
                tar::EntryType::Symlink => {
                    host.link(entry.path().unwrap(), entry.link_name().unwrap().unwrap())
                }
                _ => {
                    let mut bytes = Vec::new();
                    std::io::Read::read_to_end(&mut entry, &mut bytes).unwrap();
                    host.write(entry.path().unwrap(), bytes);
                }
            }
        }
        host
    }

    /// As a one-shot report grades it.
    pub fn grade(&self) -> Graded {
        self.watch().sample()
    }

    pub fn watch(&self) -> Watch {
        self.watch_with("")
    }

    pub fn watch_with(&self, policy: &str) -> Watch {
        let policy: Policy = toml::from_str(policy).unwrap();
        let root = Root::open(Some(self.root())).unwrap();
        let log = KernelLogReader::open(&root, None, DEADLINE).unwrap();
        Watch {
            collector: Collector::with_log(root, Duration::ZERO, Some(log)),
            assessor: Assessor::new(policy, Default::default()),
            now: START,
        }
    }

    /// Makes a file look as if it was written that long ago.
    pub fn age(&self, path: &str, age: Duration) {
        let then = std::time::SystemTime::now() - age;
        fs::File::open(self.path(path)).unwrap().set_modified(then).unwrap();
    }

    /// What `snapshot --anonymize` keeps, which must hold none of `secrets`.
    pub fn anonymous_copy(&self, secrets: &[&str]) -> Self {
        self.run("snapshot --anonymize copy.tar.gz").exits(0);
        let mut bytes = Vec::new();
        let file = fs::File::open(self.path("copy.tar.gz")).unwrap();
        std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(file), &mut bytes).unwrap();
        for secret in secrets {
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "it holds {secret:?}");
        }
        let copy = Self::empty();
        tar::Archive::new(&bytes[..]).unpack(copy.root()).unwrap();
        copy
    }

    /// Runs the agent in this host's directory, with that as its root.
    pub fn run(&self, arguments: &str) -> Ran {
        let mut agent = Command::new(env!("CARGO_BIN_EXE_nodewell-agent"));
        agent.env_clear().env("NODEWELL_AGENT_ROOT", self.root()).current_dir(self.root());
        let output = agent.args(arguments.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A daemon whose clock the test moves.
pub struct Watch {
    collector: Collector,
    pub assessor: Assessor,
    now: f64,
}

impl Watch {
    pub fn sample(&mut self) -> Graded {
        self.after(10.0)
    }

    pub fn after(&mut self, seconds: f64) -> Graded {
        self.now += seconds;
        let facts = self.collector.collect();
        let checks = self.assessor.assess(&facts, self.now);
        let keys: std::collections::HashSet<_> = checks.iter().map(Check::key).collect();
        assert_eq!(keys.len(), checks.len(), "two checks have one id and identity: {checks:#?}");
        for check in &checks {
            assert!(!check.summary.is_empty(), "no summary: {check:#?}");
            assert_eq!(
                check.advice.is_empty(),
                matches!(check.grade(), Grade::Pass | Grade::Skip),
                "{check:#?}"
            );
        }
        Graded { facts, checks }
    }

    /// Samples until a change has lasted.
    pub fn settled(&mut self) -> Graded {
        self.sample();
        self.sample();
        self.sample()
    }

    pub fn acknowledge(&mut self, check: &Check) {
        self.assessor.set_acknowledgements(vec![Acknowledgement::of(check)]);
    }
}

pub struct Graded {
    pub facts: Facts,
    pub checks: Vec<Check>,
}

impl Graded {
    pub fn subjects(&self, id: &str) -> Vec<&str> {
        self.checks.iter().filter(|check| check.id == id).map(|check| &*check.subject).collect()
    }

    /// Asserts a check's grade, and that its summary holds `words`.
    #[track_caller]
    pub fn is(&self, id: &str, subject: &str, grade: Grade, words: &str) -> &Check {
        let check = self.checks.iter().find(|check| check.id == id && check.subject == subject);
        let check = check
            .unwrap_or_else(|| panic!("{id} has no {subject:?}, only {:?}", self.subjects(id)));
        assert!(
            check.grade() == grade && check.summary.contains(words),
            "expected {grade}, {words:?}; got {} {check:#?}",
            check.grade()
        );
        check
    }

    #[track_caller]
    pub fn has_no_alarm(&self) {
        let alarms: Vec<_> = self.checks.iter().filter(|check| check.grade().is_alarm()).collect();
        assert!(alarms.is_empty(), "{alarms:#?}");
    }
}
