//! Lost and restored state, and settings that were wrong for a while.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use nodewell_tests::{Server, finish, wait_until};

use super::pipelines::{
    ON_TAGS, ShellRig, deploy_step, deployed, ends_as, push_app, wait_for_reason,
};
use super::{PASSES, gated_step, open_gate, rig};

/// Each message of the result command adds a line to the file `told`.
fn with_result_command(rig: &ShellRig) {
    let command = format!("['sh', '-c', 'cat >>{}']", rig.path("told").display());
    rig.set_config(&format!("[[repo]]\nurl = {:?}\nresult_command = {command}", rig.repo.path));
}

#[track_caller]
fn is_held(server: &Server) -> bool {
    let is_held = !server.json("/api/v1/hold")["hold"].is_null();
    assert_eq!(server.text("/api/v1/alarms").contains("runs.restored"), is_held);
    is_held
}

#[test]
fn a_restored_backup_deploys_and_posts_nothing_until_a_person_resumes() {
    let rig = rig();
    with_result_command(&rig);
    rig.repo.workflow("ci", "steps: [{run: 'touch $NODEWELL_RUN_OUTPUTS/site'}]");
    rig.repo.workflow("release", &format!("{ON_TAGS}\nsteps: [{}]", deploy_step(&rig)));
    let (sha, mut server) = (push_app(&rig, "1"), rig.serve(&[]));
    let old = server.run_id("ci", &sha);
    server.ends_as(&old, "success");
    server.cli(&["resume"]).exits(3).says("nothing is held");
    server.cli(&["backup", rig.path("backup.tar").to_str().unwrap()]).exits(0);
    rig.repo.git(&["tag", "v1"]);
    ends_as(&server, "release", &sha, "success");
    server.daemon.stop(Signal::SIGTERM);

    fs::remove_dir_all(rig.path("state")).and_then(|()| fs::create_dir(rig.path("state"))).unwrap();
    fs::remove_file(rig.path("told")).unwrap();
    finish(
        Command::new("tar").arg("-xf").arg(rig.path("backup.tar")).arg("-C").arg(rig.path("state")),
    )
    .exits(0);
    rig.serve(&[]).daemon.stop(Signal::SIGKILL);
    let server = rig.serve(&[]);
    let release = server.run_id("release", &sha);
    wait_for_reason(&server, &release, "waits for `nodewell resume`");
    ends_as(&server, "ci", &rig.repo.commit(), "success");
    assert!(is_held(&server) && !rig.path("told").exists());
    server.cli(&["logs", &old]).exits(0).says("log is gone");
    server.cli(&["artifacts", &old]).exits(3).says("are gone");
    server.cli(&["resume", "--dry-run"]).exits(0).says(&release).says("restored from a backup");
    assert!(is_held(&server) && deployed(&rig) == "1");

    server.cli(&["resume"]).exits(0).says(&release);
    server.ends_as(&release, "success");
    wait_until("the statuses", || {
        fs::read_to_string(rig.path("told")).is_ok_and(|it| it.contains(&release))
    });
    assert!(!is_held(&server));
}

#[test]
fn a_lost_database_or_a_snapshot_is_no_first_start_and_justifies_no_skip() {
    let rig = rig();
    rig.repo.workflow(
        "deploy",
        &format!("on: {{push: {{paths: [src]}}}}\nsteps: [{}]", deploy_step(&rig)),
    );
    let (sha, mut server) = (push_app(&rig, "1"), rig.serve(&[]));
    ends_as(&server, "deploy", &sha, "success");
    assert!(!is_held(&server));
    server.daemon.stop(Signal::SIGTERM);

    let docs = rig.repo.write("README", "").commit();
    let mut server = rig.serve(&["--restored"]);
    wait_for_reason(&server, &server.run_id("deploy", &docs), "nodewell resume");
    server.cli(&["cancel", &server.run_id("deploy", &docs)]).exits(0);
    server.cli(&["resume"]).exits(0);
    server.daemon.stop(Signal::SIGTERM);

    fs::write(rig.path("state/ci.sqlite"), "").unwrap();
    let server = rig.serve(&[]);
    wait_for_reason(&server, &server.run_id("deploy", &docs), "nodewell resume");
    assert!(is_held(&server) && deployed(&rig) == "1");
}

#[test]
fn the_files_of_runs_that_the_database_does_not_know_give_way_first() {
    let rig = rig();
    rig.repo.workflow("ci", "steps: [{run: 'seq 10000'}]").commit();
    let server = rig.serve(&["--results-max=100kB"]);
    let known = server.run_id("ci", "");
    server.ends_as(&known, "success");
    fs::write(rig.path("state/logs/lost.log"), [b'x'; 90_000]).unwrap();
    wait_until("the lost log to go", || !rig.path("state/logs/lost.log").exists());
    assert!(server.log(&known).contains("\n10000\n"));
}

#[test]
fn a_queued_run_outlasts_a_typo_in_the_settings() {
    let rig = rig();
    rig.repo
        .workflow("a", &format!("steps: [{}]", gated_step(&rig, "")))
        .workflow("b", PASSES)
        .commit();
    let server = rig.serve(&["--jobs=1"]);
    let waiting = server.run_id("b", "");
    server.wait_for_output(&server.run_id("a", ""), "started");
    rig.set_config(&format!("[[repo]]\nurl = {:?}\nname = 'acme/ap'", rig.repo.path));
    server.daemon.signal(Signal::SIGHUP);
    wait_for_reason(&server, &waiting, "not in the settings");
    rig.set_config("");
    server.daemon.signal(Signal::SIGHUP);
    open_gate(&rig);
    server.ends_as(&waiting, "success");
}
