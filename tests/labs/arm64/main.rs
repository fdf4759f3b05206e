//! The agent on an emulated arm64 CPU, beside the one of this machine.

use std::process::Command;

use nodewell_tests::cluster::lab_variable;
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::{Daemon, agent, finish};
use serde_json::Value;
use tempfile::TempDir;

const CAPTURE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../agent/tests/host/captures/qemu-root.tar.gz");

/// The same command, for the other CPU.
fn on_arm64(native: &Command) -> Command {
    let mut command = Command::new("/usr/bin/qemu-aarch64");
    command.arg(lab_variable("LAB_AGENT")).args(native.get_args()).env_clear();
    command.envs(native.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn a_captured_host_gets_the_same_checks_as_from_this_machines_agent() {
    let root = TempDir::new().unwrap();
    finish(Command::new("tar").args(["-xf", CAPTURE, "-C"]).arg(root.path())).exits(0);
    let mut native = agent();
    native.args(["report", "--format=json", "--root"]).arg(root.path());
    let checks = |command: &mut Command| {
        let finished = finish(command);
        let report = serde_json::from_str::<Value>(&finished.stdout);
        report.unwrap_or_else(|_| panic!("{finished:?}"))["checks"].take()
    };
    let expected = checks(&mut native);
    assert!(expected.as_array().unwrap().len() > 10, "{expected}");
    assert_eq!(checks(&mut on_arm64(&native)), expected);
}

#[test]
fn it_enrols_and_streams_a_fault() {
    let (aggregator, host) = (Aggregator::start(), Host::new("arm").with_nvme());
    let _agent = Daemon::start(&mut on_arm64(&host.agent(&aggregator)));
    aggregator.wait_for_node("arm", "grade", "pass");
    host.set_nvme_read_only(true);
    aggregator.wait_for_node("arm", "grade", "fail");
}
