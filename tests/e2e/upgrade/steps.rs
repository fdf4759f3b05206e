//! The changelog's upgrade steps, followed on what release 0.1.0 stored.
//!
//! Each test first meets what changed, and then does what the changelog says.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::fleet::Aggregator;
use nodewell_tests::released::{Installation, fixture};
use nodewell_tests::{Daemon, Finished, Server, agent, finish, nodewell, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use super::agent::snapshot;

/// Gives the words back, if the upgrade steps have them as code.
#[track_caller]
fn step(words: &str) -> &str {
    let steps = include_str!("../../../CHANGELOG.md").split("### To upgrade from 0.1.0").nth(1);
    let steps = steps.unwrap().split("\n### ").next().unwrap();
    assert!(steps.contains(&format!("`{words}`")), "the changelog has no step with `{words}`");
    words
}

fn edit_config(installation: &Installation, edit: impl FnOnce(String) -> String) {
    let path = installation.dir.path().join("nodewell.toml");
    fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
}

fn doctor(installation: &Installation) -> Finished {
    let mut command = nodewell();
    command.current_dir(installation.dir.path());
    finish(command.args(["doctor", "--state-dir=state", "--config=nodewell.toml"]))
}

/// Serves until the runs that the release left unfinished have moved `main`.
fn serve_until_landed(installation: &Installation) -> Server {
    let server = installation.serve();
    server.entry_ends_as("4", "landed");
    installation.app.git(&["reset", "--quiet", "--hard"]);
    server
}

#[test]
fn readers_get_a_token_and_the_state_is_closed_to_others() {
    let installation = Installation::of("state.tar.gz");
    let state = installation.dir.path().join("state");
    fs::set_permissions(&state, Permissions::from_mode(0o755)).unwrap();
    let server = installation.serve();
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let copy = installation.dir.path().join("copy.token");
    fs::copy(state.join(step("keys/read.token")), &copy).unwrap();
    for route in ["/metrics", "/api/v1/nodes"] {
        let request = || server.http.get(format!("{}{route}", server.url));
        assert_eq!(request().send().unwrap().status(), 401);
        let token = fs::read_to_string(&copy).unwrap();
        assert!(request().bearer_auth(token.trim()).send().unwrap().status().is_success());
    }
    let mut nodes = nodewell();
    finish(nodes.args(["nodes", "--url", &server.url])).exits(3).says("token");
    finish(nodes.arg(step("--token-file")).arg(copy)).says("rack-01");
}

#[test]
fn doctor_names_a_setting_that_cannot_act_and_serve_starts_without_it() {
    let installation = Installation::of("state.tar.gz");
    let setting = format!("{}\nresult_command", step("require_approval = true"));
    edit_config(&installation, |config| config.replace("result_command", &setting));
    finish(&mut installation.serve_command()).exits(3).says("require_approval");
    doctor(&installation).exits(3).says("require_approval");

    edit_config(&installation, |config| config.replace(&setting, "result_command"));
    serve_until_landed(&installation);
}

#[test]
fn a_lost_ca_is_accepted_once() {
    let installation = Installation::of("state.tar.gz");
    fs::remove_file(installation.dir.path().join("state/keys/ca.pem")).unwrap();
    finish(&mut installation.serve_command()).exits(3).says("accept_loss");

    let table = format!("{}\n{}\n", step("[fleet]"), step("accept_loss = true"));
    edit_config(&installation, |config| config + &table);
    installation.serve().daemon.stop(SIGTERM);
    edit_config(&installation, |config| config.replace(&table, ""));
    assert_eq!(installation.serve().json("/api/v1/nodes/rack-02")["state"], "lost");
}

#[test]
fn a_volumes_snapshot_is_held_until_it_is_resumed() {
    let installation = Installation::of("state.tar.gz");
    let flag = step("serve --restored").strip_prefix("serve ").unwrap();
    let server = Server::start(installation.serve_command().arg(flag));
    server.cli(&["resume", "--dry-run"]).exits(0).says("in the merge queue: 2");
    server.cli(&[step("nodewell resume").strip_prefix("nodewell ").unwrap()]).exits(0);
    server.entry_ends_as("4", "landed");
}

#[test]
fn a_head_that_names_no_branch_is_an_alarm_until_it_is_set() {
    let installation = Installation::of("state.tar.gz");
    installation.site.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    let server = installation.serve();
    let has_alarm = || server.text("/api/v1/alarms").contains("runs.default_branch");
    wait_until("the alarm", has_alarm);
    let command = step("git symbolic-ref HEAD refs/heads/BRANCH").replace("BRANCH", "main");
    installation.site.git(&Vec::from_iter(command.split(' ').skip(1)));
    wait_until("its end", || !has_alarm());
}

#[test]
fn each_workflow_that_the_release_passed_passes_again_after_its_step() {
    let installation = Installation::of("state.tar.gz");
    let server = serve_until_landed(&installation);
    let leak = "artifacts: [key]\nsteps: [{run: 'echo $DEPLOY_KEY >key'}]";
    let embedded = step("secrets: [{name: NAME, embed: true}]").replace("NAME", "DEPLOY_KEY");
    let literal =
        |open: &str| format!("env: {{A: \"{open} x }}}}\"}}\nsteps: [{{run: 'test ${{#A}} = 8'}}]");
    let pipe = "steps: [{run: 'yes | head -n 1'}]";
    let cases = [
        ("pipe", pipe.to_owned(), format!("{}\n{pipe}", step("shell: sh"))),
        (
            "absent",
            "artifacts: [dist]\nsteps: [{run: ':'}]".into(),
            format!("artifacts: ['{}']\nsteps: [{{run: ':'}}]", step("dist*")),
        ),
        ("leak", format!("secrets: [DEPLOY_KEY]\n{leak}"), format!("{embedded}\n{leak}")),
        ("literal", literal("${{"), literal(step("${{ '${{' }}"))),
        ("sized", "executor: large\nsteps: [{run: ':'}]".into(), "steps: [{run: ':'}]".into()),
    ];
    let push = |pick: fn(&(&str, String, String)) -> String| {
        cases.iter().for_each(|case| _ = installation.app.workflow(case.0, &pick(case)));
        installation.app.commit()
    };

    let before = push(|case| case.1.clone());
    for (name, ..) in &cases {
        let id = server.run_id(name, &before);
        let run =
            wait_for(name, || Some(server.run(&id)).filter(|it| !it["finished_at"].is_null()));
        assert_eq!(run["passed"], false, "{run:#}");
    }
    let after = push(|case| case.2.clone());
    for (name, ..) in &cases {
        server.ends_as(&server.run_id(name, &after), "success");
    }
}

#[test]
fn the_old_copy_of_a_workflow_that_was_moved_is_deleted() {
    let Installation { app, dir: _dir, .. } = Installation::of("state.tar.gz");
    let lint = || finish(nodewell().arg("lint").current_dir(&app.path));
    lint().exits(0);
    let old = format!("{}release.yml", step(".knotless/workflows/"));
    app.write(&old, "steps: [{name: release, command: echo released}]");
    lint().exits(1).says("release");
    fs::remove_file(app.path.join(old)).unwrap();
    lint().exits(0);
}

#[test]
fn a_script_runs_the_commit_and_not_the_working_tree() {
    let Installation { app, dir, .. } = Installation::of("state.tar.gz");
    app.write("broken", "");
    let mut run = nodewell();
    run.args(["run", "--executor=shell", "--disk-floor=0", "--workflow=build", "--state-dir"]);
    finish(run.arg(dir.path().join("local")).arg(&app.path)).exits(1);
    finish(run.args(step("--rev HEAD").split(' '))).exits(0);
}

/// An agent's command that reads the host under `root`.
fn on_the_snapshot(root: &TempDir, words: &str) -> Command {
    let mut command = agent();
    command.args(words.split(' ')).arg("--root").arg(root.path()).current_dir(root.path());
    command
}

#[test]
fn a_fault_from_before_the_upgrade_ends_when_it_is_acknowledged() {
    let (aggregator, root) = (Aggregator::start(), snapshot());
    fs::create_dir(root.path().join("state")).unwrap();
    fs::copy(fixture("spool"), root.path().join("state/spool")).unwrap();
    fs::remove_file(root.path().join("sys/block/sda")).unwrap();
    let mut run = on_the_snapshot(&root, "run --node rack-01 --interval 200ms --state-dir state");
    run.args(["--server", &aggregator.address]).arg("--token-file").arg(&aggregator.token_file);
    let _agent = Daemon::start(&mut run);
    aggregator.wait_for_node("rack-01", "grade", "fail");

    let command = step("nodewell nodes acknowledge NODE CHECK --reason TEXT");
    let command = command.replace("NODE", "rack-01").replace("CHECK", "disk.smart");
    aggregator.cli(&Vec::from_iter(command.split(' ').skip(1))).exits(0);
    wait_until("the fault's end", || aggregator.node("rack-01")["grade"] != "fail");
}

#[test]
fn a_provisioning_script_follows_the_new_report() {
    let root = snapshot();
    let report = |flags: &str| -> Value {
        let words = format!("report --format json --policy policy.toml{flags}");
        finish(&mut on_the_snapshot(&root, &words)).stdout.parse().unwrap()
    };
    let log_grade = |report: Value| {
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["id"] == "kernel.log").unwrap()["grade"].clone()
    };
    let policy = fs::read_to_string(fixture("policy.toml")).unwrap();
    fs::write(root.path().join("policy.toml"), &policy).unwrap();
    assert_eq!(report("")["schema"], 2);
    assert_eq!(log_grade(report("")), "unknown");

    fs::write(root.path().join("log"), "6,0,0,-;Linux version 6.1.0\n").unwrap();
    assert_eq!(log_grade(report(&format!(" {} log", step("--kernel-log")))), "pass");
    let ignore = format!("{policy}\n{}\nid = 'kernel.log'\nreason = 'no root'", step("[[ignore]]"));
    fs::write(root.path().join("policy.toml"), ignore).unwrap();
    assert_eq!(log_grade(report("")), "skip");

    let profile = finish(&mut on_the_snapshot(&root, step("profile"))).exits(0).stdout;
    assert!(profile.contains("min_pcie_gen"), "{profile}");
    fs::write(root.path().join("profile.toml"), profile).unwrap();
    let gated = report(" --expect profile.toml");
    let failed = gated["checks"].as_array().unwrap().iter().filter(|it| it["grade"] == "fail");
    // One disk of the fixture has no SMART, which every profile requires.
    assert_eq!(Vec::from_iter(failed.map(|it| &it["id"])), ["expect.require"]);

    finish(&mut on_the_snapshot(&root, "snapshot --anonymise copy.tar.gz")).says("--anonymize");
    finish(&mut on_the_snapshot(&root, &format!("snapshot {} copy.tar.gz", step("--anonymize"))))
        .exits(0);
}
