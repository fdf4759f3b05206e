//! What `guest/workloads.sh` finds.

use std::sync::LazyLock;

use serde_json::Value;

use crate::vm::{self, Findings};

static GUEST: LazyLock<Findings> = LazyLock::new(|| vm::run("workloads", &["unshare"], &[], &[]));

const MIB: f64 = (1 << 20) as f64;
const TICKS_IN_A_SECOND: f64 = 100.0;

fn of_the_run(id: &str) -> Value {
    GUEST.check("limited", id, "nodewell-busy")
}

#[track_caller]
fn assert_within_a_tenth(id: &str, key: &str, expected: f64) {
    let found = of_the_run(id)["evidence"][key].as_f64().unwrap();
    println!("{key} is {found}, for {expected}");
    assert!((found / expected - 1.0).abs() <= 0.1);
}

#[test]
fn a_runs_known_work_is_reported_within_a_tenth() {
    let ticks: f64 = GUEST.numbers("ticks").iter().sum();
    assert_within_a_tenth("workload.cpu", "cpu_seconds", ticks / TICKS_IN_A_SECOND);
    assert_within_a_tenth("workload.cpu", "processes", 1.0);
    assert_within_a_tenth("workload.memory", "working_set_bytes", 32.0 * MIB);
    assert_within_a_tenth("workload.memory", "peak_bytes", 64.0 * MIB);
    assert_within_a_tenth("workload.io", "written_bytes", 8.0 * MIB);
    assert_within_a_tenth("workload.io", "read_bytes", 4.0 * MIB);
}

#[test]
fn only_the_run_is_found_from_the_host_and_from_a_pid_namespace() {
    for report in ["limited", "apart"] {
        let found = GUEST.json(report)["facts"]["workloads"].take();
        let [workload] = &found.as_array().unwrap()[..] else { panic!("{report}: {found:#}") };
        assert_eq!(workload["sandbox"], "nodewell-busy");
        assert_eq!(workload["pod_uid"], format!("{:032}", 2));
    }
}

#[test]
fn a_run_at_its_own_limits_leaves_the_node_healthy() {
    let cpu = of_the_run("workload.cpu")["evidence"].take();
    assert!(cpu["throttled_percent"].as_f64() > Some(30.0), "{cpu:#}");
    assert!(cpu["some_avg60"].as_f64() > Some(0.0), "{cpu:#}");
    assert_eq!(of_the_run("workload.memory")["evidence"]["oom_kills"], 1);
    let host = GUEST.check("limited", "pressure.cpu", "");
    assert!(host["evidence"]["some_avg60"].as_f64() >= Some(1.0), "{host:#}");
    assert_eq!(GUEST.json("limited")["grade"], "pass", "{:#}", GUEST.json("limited")["checks"]);
}

#[test]
fn a_kill_because_the_host_ran_out_is_the_nodes_fault() {
    let check = GUEST.check("exhausted", "workload.memory", "nodewell-greedy");
    assert_eq!(
        (&check["grade"], &check["evidence"]["host_oom_kills"]),
        (&"warn".into(), &1.into())
    );
    assert!(GUEST.json("exhausted")["facts"]["paging"]["reclaim_stalls"].as_u64() > Some(0));
    assert_eq!(GUEST.json("limited")["facts"]["paging"]["reclaim_stalls"], 0);
}
