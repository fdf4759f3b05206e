//! The agent on the control groups of a real engine.

use std::process::Command;

use nodewell_tests::runs::Rig;
use nodewell_tests::{binary, finish};
use serde_json::Value;

use crate::Engine;

#[test]
fn the_agent_finds_a_run_by_its_control_group() {
    // No other test asks for this much, so the limit tells this run from theirs.
    const LIMIT: u64 = 203 << 20;
    const HELD: f64 = (100 << 20) as f64;
    let yaml = r#"
resources: {memory: 203MiB}
steps:
  - run: dd if=/dev/zero bs=100M count=1 | { head -c 1 >/dev/null; echo holding; sleep 600; }
"#;
    let rig = Rig::with_workflow(Engine, yaml);
    let server = rig.serve(&[]);
    let run = server.run_id("ci", "");
    server.wait_for_output(&run, "holding");

    // Its root has the machine's processes and control groups, and none of its devices.
    let script = r#"mkdir -p "$1/proc" "$1/sys/fs/cgroup"
        mount --rbind /proc "$1/proc" && mount --rbind /sys/fs/cgroup "$1/sys/fs/cgroup" &&
        exec "$0" report --format json --root "$1""#;
    let mut agent = Command::new("unshare");
    agent.args(["--mount", "sh", "-c", script]).arg(binary("nodewell-agent")).arg(rig.path("root"));
    let report = finish(&mut agent);
    server.cli(&["cancel", &run]).exits(0);
    server.ends_as(&run, "cancelled");

    let report: Value = serde_json::from_str(&report.stdout).expect(&report.stderr);
    let workloads = report["facts"]["workloads"].as_array().unwrap();
    let ours = workloads.iter().find(|it| it["memory_limit_bytes"] == LIMIT);
    let ours = ours.unwrap_or_else(|| panic!("not among {workloads:#?}"));
    assert!(ours["sandbox"].as_str().unwrap().starts_with("nodewell-"));
    assert!((ours["working_set_bytes"].as_f64().unwrap() / HELD - 1.0).abs() < 0.1, "{ours:#}");
}
