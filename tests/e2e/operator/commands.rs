//! The commands that match the fleet page, and the manuals.

use std::process::Command;

use nodewell_agent::monitor::Sample;
use nodewell_assess::Assessor;
use nodewell_proto::{Disk, DiskKind, DiskProtocol, Facts, NvmeHealth, Smart};
use nodewell_tests::fleet::{Aggregator, Simulated};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{finish, nodewell, on_terminal, wait_until};
use serde_json::Value;
use tempfile::TempDir;

/// A host with one drive, graded by the real rules.
pub fn with_drive(model: &str, percentage_used: u32, critical_warning: u32) -> Sample {
    let smart = Smart {
        percentage_used: Some(percentage_used),
        nvme: Some(NvmeHealth { critical_warning, ..NvmeHealth::default() }),
        ..Smart::default()
    };
    let disk = Disk {
        name: "nvme0".into(),
        identity: "serial".into(),
        serial: "serial".into(),
        model: model.into(),
        kind: DiskKind::Nvme.into(),
        protocol: DiskProtocol::Nvme.into(),
        smart: Some(smart),
        ..Disk::default()
    };
    let facts = Facts { disks: vec![disk], ..Facts::default() };
    Sample { checks: Assessor::default().assess(&facts, 0.0), facts }
}

#[test]
fn nodes_are_filtered_sorted_and_totalled_as_on_the_fleet_page() {
    const READ_ONLY: u32 = 8;
    const TOO_HOT: u32 = 2;
    let aggregator = Aggregator::start();
    let _agents = [
        ("a", with_drive("固态\x1b[2J", 75, 0), "pass"),
        ("b", with_drive("Wide", 95, 0), "warn"),
        ("c", with_drive("Wide", 5, READ_ONLY), "fail"),
        ("d", with_drive("Wide", 5, TOO_HOT), "warn"),
    ]
    .map(|(name, sample, grade)| {
        let agent = Simulated::start(
            &aggregator,
            name,
            TempDir::new().unwrap(),
            nodewell_tests::WAIT_TIMEOUT,
        );
        agent.feed(sample);
        aggregator.wait_for_node(name, "grade", grade);
        agent
    });
    let names = |args: &[&str], list: &str, field: &str| {
        let printed = aggregator.cli(&[&["nodes"], args, &["--format=json"]].concat()).exits(0);
        let answer: Value = serde_json::from_str(&printed.stdout).unwrap();
        answer[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it[field].as_str().unwrap())
            .collect::<String>()
    };
    for (args, expected) in [
        (&[][..], "cbda"),
        (&["list", "--sort=name", "--reverse"], "dcba"),
        (&["--grade=warn"], "bd"),
        (&["--check=disk"], "cbd"),
        (&["--disk-model=Wide", "--search=ENDURANCE wide"], "b"),
        (&["--gpu-driver=amdgpu"], ""),
    ] {
        assert_eq!(names(args, "nodes", "name"), expected, "{args:?}");
    }
    assert_eq!(names(&["hardware"], "replace_next", "node"), "cba");
    let table = aggregator.cli(&["nodes", "hardware"]).exits(0).says("replace now");
    table.says("DISK     COUNT  CAPACITY\nWide     3 ").says("\n固态[2J  1 ");

    aggregator.cli(&["nodes", "--fail-on=fail"]).exits(2);
    aggregator.cli(&["nodes", "--fail-on=warn", "--grade=warn", "list"]).exits(1);
    aggregator.cli(&["nodes", "--fail-on=fail", "--grade=warn"]).exits(0);
    aggregator.cli(&["nodes", "--fail-on=warn", "--grade=warn"]).exits(1);
    aggregator
        .cli(&["nodes", "--fail-on=fail", "show", "c"])
        .exits(3)
        .says("--fail-on applies only");
    aggregator.cli(&["runs", "x", "--status=error"]).exits(3).says("--status applies only");
    aggregator.cli(&["nodes", "--grade=red"]).exits(3).says("possible values");
}

#[test]
fn both_programs_have_completions_and_man_pages() {
    for shell in ["bash", "zsh", "fish"] {
        finish(nodewell().args(["completions", shell])).exits(0).says("gpu-driver");
        finish(nodewell().args(["completions", shell, "--agent"])).exits(0).says("smart-dump");
    }
    let dir = TempDir::new().unwrap();
    let folder = dir.path().join("man1");
    finish(nodewell().arg("man").arg(&folder)).exits(0);
    finish(nodewell().args(["man", "--agent"]).arg(&folder)).exits(0);
    for (page, text) in [
        ("nodewell.1", "doctor"),
        ("nodewell-token-create.1", "rejoin"),
        ("nodewell-agent-report.1", "baseline"),
    ] {
        assert!(std::fs::read_to_string(folder.join(page)).unwrap().contains(text), "{page}");
    }
    finish(nodewell().arg("man").arg(folder.join("nodewell.1"))).exits(3).says("cannot write to");
}

#[test]
fn a_verdict_stands_when_the_reader_has_gone() {
    let unread = |command: &mut Command| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        finish(command.stdout(writer))
    };
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: 'false'}]");
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.ends_as(&id, "failure");
    unread(nodewell().args(["logs", "--follow", &id, "--state-dir"]).arg(rig.path("state")))
        .exits(1);
    rig.repo.workflow("ci", "stpes: []");
    unread(nodewell().arg("lint").arg(&rig.repo.path)).exits(1);
}

#[test]
fn following_a_run_exits_0_only_if_it_counts_as_passed() {
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: 'false'}]");
    rig.repo.workflow("docs", "steps: [{run: 'true'}]");
    let sha = rig.repo.workflow("deploy", "after: ci\nsteps: [{run: 'true'}]").commit();
    let server = rig.serve(&[]);
    let follow = |workflow| server.cli(&["logs", "--follow", &server.run_id(workflow, &sha)]);
    follow("docs").exits(0);
    follow("ci").exits(1);
    follow("deploy").exits(2).says("skipped: ");
    assert_eq!(server.run(&server.run_id("deploy", &sha))["passed"], false);
    rig.run(&[]).exits(1);
}

#[test]
fn runs_are_found_by_the_short_name_of_a_branch_or_a_tag() {
    let rig =
        Rig::with_workflow(ShellBackend, "on: {push: {refs: ['refs/**']}}\nsteps: [{run: 'true'}]");
    let server = rig.serve(&[]);
    server.run_id("ci", "");
    rig.repo.git(&["tag", "v1"]);
    rig.repo.git(&["branch", "pull/fix"]);
    for (name, full) in
        [("v1", "refs/tags/v1"), ("tags/v1", "refs/tags/v1"), ("pull/fix", "refs/heads/pull/fix")]
    {
        wait_until(name, || {
            server.cli(&["runs", "--format=json", "--ref", name]).stdout.contains(full)
        });
    }
}

#[test]
fn a_foreground_run_cannot_steer_a_terminal() {
    let yaml = r#"steps: [{name: clear, run: 'printf "one\033[2Jtwo"'}]"#;
    let rig = Rig::with_workflow(ShellBackend, yaml);
    finish(&mut on_terminal(&rig.run_command(&[]))).exits(0).says("onetwo");
}
