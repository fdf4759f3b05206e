//! The dump of a stand-in library, as the agent grades it.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use nodewell_assess::Assessor;
use nodewell_collector::{Collector, DEADLINE, Entry, KernelLogReader, Root, Snapshot};
use nodewell_proto::Grade::{self, Fail, Pass, Unknown, Warn};
use nodewell_proto::{Check, DeviceClass, Facts};
use nodewell_test_tree::Tree;

const PROGRAM: &str = env!("CARGO_BIN_EXE_nodewell-nvml-dump");
const GPUS: [&str; 3] = ["0000:1b:00.0", "0000:2b:00.0", "0000:3b:00.0"];
const DUMP: &str = "run/nodewell/nvml/dump.json";

struct Node(Tree, Assessor);

impl Node {
    fn new() -> Self {
        let tree = Tree::bare();
        GPUS.iter().for_each(|address| _ = tree.add_nvidia_gpu(address));
        Self(tree, Assessor::default())
    }

    fn command(&self, fault: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .arg("--library")
            .arg(PathBuf::from(PROGRAM).with_file_name("examples/libstand_in.so"));
        command.arg("--out").arg(self.0.path("run/nodewell/nvml")).env("STAND_IN_FAULT", fault);
        command
    }

    fn dump(&self, fault: &str) -> i32 {
        let output = self.command(fault).args(["--timeout", "2s"]).output().unwrap();
        assert!(output.stderr.is_empty(), "{output:?}");
        output.status.code().unwrap()
    }

    fn root(&self) -> Root {
        Root::open(Some(self.0.root())).unwrap()
    }

    fn facts(&self) -> Facts {
        Collector::new(self.root(), Duration::ZERO).collect()
    }

    fn grade(&mut self) -> Vec<Check> {
        let facts = self.facts();
        self.1.assess(&facts, 1.8e9)
    }
}

#[track_caller]
fn assert_is(checks: &[Check], id: &str, gpu: &str, grade: Grade, words: &str) {
    let check = checks.iter().find(|check| check.key() == (id, gpu)).unwrap();
    assert!(check.grade() == grade && check.summary.contains(words), "{check:#?}");
    assert!(check.is_of(DeviceClass::Gpu), "{check:#?}");
}

#[test]
fn sound_gpus_pass_and_are_described() {
    for kind in ["", "consumer"] {
        let mut node = Node::new();
        assert_eq!(node.dump(kind), 0);
        let checks = node.grade();
        assert!(!checks.iter().any(|check| check.grade().is_alarm()), "{checks:#?}");
        assert_is(&checks, "gpu.errors", GPUS[1], Pass, "");
        assert_is(&checks, "gpu.link", GPUS[0], Pass, "18 links up");
        assert_is(&checks, "gpu.driver", GPUS[1], Pass, "80 GiB");
        assert_is(&checks, "thermal.sensor", "nvidia@0000:2b:00.0/core", Pass, "42 °C");
    }
}

#[test]
fn each_fault_counts_against_its_gpu_alone() {
    let cases = [
        ("uncorrected", "gpu.errors", Fail, "3 uncorrected memory errors"),
        ("remap-failed", "gpu.errors", Fail, "could not be remapped"),
        ("remap-pending", "gpu.errors", Warn, "waits for a reset"),
        ("page-pending", "gpu.errors", Warn, "waits for a reset"),
        ("needs-reboot", "gpu.errors", Fail, "asks for a reboot"),
        ("reset-required", "gpu.errors", Fail, "needs a reset"),
        ("lost", "gpu.errors", Fail, "the GPU is lost"),
        ("hangs", "gpu.errors", Fail, "nvmlDeviceGetTemperature did not return"),
        ("unknown-error", "gpu.errors", Unknown, "error 999"),
        ("hot", "gpu.throttle", Warn, "slowed by heat"),
        ("brake", "gpu.throttle", Warn, "holds it slow"),
        ("link-down", "gpu.link", Warn, "17 of 18"),
        ("link-errors", "gpu.link", Warn, "retrainings"),
        ("fabric-failed", "gpu.link", Fail, "could not join"),
        ("no-fabric-manager", "gpu.link", Fail, "has not joined"),
    ];
    for (fault, id, grade, words) in cases {
        let mut node = Node::new();
        node.dump(fault);
        let checks = node.grade();
        assert_is(&checks, id, GPUS[1], grade, words);
        let mut alarms = checks.iter().filter(|check| check.grade().is_alarm());
        assert!(alarms.all(|check| check.identity.contains(GPUS[1])), "{fault}: {checks:#?}");
    }
}

#[test]
fn a_library_that_cannot_start_tells_against_every_gpu() {
    let cases = [
        ("mismatch", Fail, "different versions"),
        ("start-hangs", Fail, "did not return"),
        ("no-driver", Unknown, "not loaded"),
    ];
    for (fault, grade, words) in cases {
        let mut node = Node::new();
        assert_eq!(node.dump(fault), 1);
        let checks = node.grade();
        GPUS.iter().for_each(|gpu| assert_is(&checks, "gpu.errors", gpu, grade, words));
    }
}

#[test]
fn a_missing_library_is_named() {
    let mut node = Node::new();
    let mut command = Command::new(PROGRAM);
    let output = command
        .args(["--library", "/none.so", "--out"])
        .arg(node.0.path("run/nodewell/nvml"))
        .output();
    assert_eq!(output.unwrap().status.code(), Some(3));
    assert_is(&node.grade(), "gpu.errors", GPUS[0], Unknown, "/none.so");
}

#[test]
fn a_fault_stays_when_the_dump_stops() {
    let mut node = Node::new();
    node.dump("remap-failed");
    node.grade();
    let then = SystemTime::now() - Duration::from_hours(1);
    std::fs::File::open(node.0.path(DUMP)).unwrap().set_modified(then).unwrap();
    assert_is(&node.grade(), "gpu.errors", GPUS[0], Warn, "overdue");
    node.0.remove(DUMP);
    assert_is(&node.grade(), "gpu.errors", GPUS[1], Fail, "could not be remapped");
}

#[test]
fn with_every_it_dumps_again() {
    let node = Node::new();
    let mut child = node.command("").args(["--every", "200ms"]).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    let mut times = std::collections::BTreeSet::new();
    while times.len() < 2 && Instant::now() < deadline {
        times.extend(node.0.path(DUMP).metadata().and_then(|it| it.modified()));
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(times.len(), 2);
}

#[test]
fn an_anonymous_snapshot_has_no_uuid_or_serial_number() {
    let node = Node::new();
    node.dump("");
    let log = KernelLogReader::open(&node.root(), None, DEADLINE).unwrap();
    let mut snapshot = Snapshot::take(node.root(), log);
    let holds = |snapshot: &Snapshot, word: &str| {
        let has = |entry: &Entry| matches!(entry, Entry::File { bytes, .. } if String::from_utf8_lossy(bytes).contains(word));
        snapshot.entries.values().any(has)
    };
    let words = ["5eed0001", "1650000000001", "remapped_rows"];
    assert_eq!(words.map(|word| holds(&snapshot, word)), [true; 3]);
    snapshot.anonymize();
    assert_eq!(words.map(|word| holds(&snapshot, word)), [false, false, true]);
}
