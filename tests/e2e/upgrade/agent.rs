//! The files that the agent of release 0.1.0 wrote.

use std::fs;
use std::path::Path;

use nodewell_tests::fleet::Aggregator;
use nodewell_tests::released::{fixture, unpack};
use nodewell_tests::{Daemon, agent, finish, wait_for};
use serde_json::Value;
use tempfile::TempDir;

pub fn snapshot() -> TempDir {
    let root = TempDir::new().unwrap();
    unpack("snapshot.tar.gz", root.path());
    root
}

/// Each flag takes the fixture of that name.
fn report(root: &Path, flags: &[(&str, &str)]) -> Value {
    let mut command = agent();
    command.args(["report", "--format", "json", "--root"]).arg(root);
    for (flag, name) in flags {
        command.arg(flag).arg(fixture(name));
    }
    let finished = finish(&mut command);
    finished.stdout.parse().unwrap_or_else(|_| panic!("{finished:?}"))
}

fn checks(of: &Value, is_it: impl Fn(&Value) -> bool) -> Vec<&Value> {
    of["checks"].as_array().unwrap().iter().filter(|check| is_it(check)).collect()
}

fn disk<'a>(of: &'a Value, serial: &str) -> &'a Value {
    checks(of, |check| check["id"] == "disk.smart" && check["identity"] == serial)[0]
}

#[test]
fn a_snapshot_and_a_dump_give_the_disks_their_grades() {
    let then: Value = fs::read_to_string(fixture("report.json")).unwrap().parse().unwrap();
    let root = snapshot();
    let from_snapshot = report(root.path(), &[]);
    fs::remove_dir_all(root.path().join("run/nodewell/smart")).unwrap();
    assert_eq!(disk(&report(root.path(), &[]), "LABSATA1")["grade"], "unknown");
    unpack("smart-dump.tar.gz", &root.path().join("run/nodewell"));
    for now in [from_snapshot, report(root.path(), &[])] {
        for serial in ["LABNVME1", "LABSATA1", "LABSCSI1"] {
            assert_eq!(disk(&now, serial)["grade"], disk(&then, serial)["grade"], "{serial}");
        }
    }
}

#[test]
fn a_policy_a_profile_and_a_report_still_judge_a_host() {
    let root = snapshot();
    let failures = |flag| {
        let report = report(root.path(), &[("--policy", "policy.toml"), flag]);
        checks(&report, |check| check["grade"] == "fail").len()
    };
    let flags = [("--expect", "profile.toml"), ("--baseline", "report.json")];
    assert_eq!(flags.map(failures), [0, 0]);
    for name in ["sda", "sdb"] {
        fs::remove_file(root.path().join("sys/block").join(name)).unwrap();
    }
    assert!(flags.map(failures).iter().all(|count| *count > 0));
}

#[test]
fn a_report_is_compared_with_a_new_one() {
    let root = snapshot();
    let compare = || {
        let now = root.path().join("now.json");
        fs::write(&now, report(root.path(), &[]).to_string()).unwrap();
        finish(agent().arg("compare").arg(fixture("report.json")).arg(now))
    };
    let alike = compare().stdout;
    assert!(["parts", "firmware", "links"].iter().all(|it| !alike.contains(it)), "{alike}");
    fs::remove_file(root.path().join("sys/block/sda")).unwrap();
    compare().exits(1).says("it has 0");
}

#[test]
fn a_spool_gives_its_unsent_event_and_its_baselines() {
    let (aggregator, root, state) = (Aggregator::start(), snapshot(), TempDir::new().unwrap());
    fs::copy(fixture("spool"), state.path().join("spool")).unwrap();
    // Only the spool knows that these were there. The first went before the upgrade.
    for name in ["sda", "sdb"] {
        fs::remove_file(root.path().join("sys/block").join(name)).unwrap();
    }
    let mut command = agent();
    command.args([
        "run",
        "--node",
        "rack-01",
        "--interval",
        "200ms",
        "--server",
        &aggregator.address,
    ]);
    command.arg("--token-file").arg(&aggregator.token_file);
    let _agent =
        Daemon::start(command.arg("--root").arg(root.path()).arg("--state-dir").arg(state.path()));

    let node = aggregator.wait_for_node("rack-01", "grade", "fail");
    assert_eq!(["LABSATA1", "LABSCSI1"].map(|serial| &disk(&node, serial)["grade"]), ["fail"; 2]);
    let event = wait_for("the spooled event", || {
        aggregator.events("rack-01", "grade").into_iter().find(|it| it["identity"] == "LABSATA1")
    });
    assert_eq!([&event["from"], &event["to"]], ["pass", "fail"]);
}
