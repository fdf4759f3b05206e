//! A state directory that is open to others, has lost a part, or cannot be written for a time.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_proto::Grade::{Fail, Pass};
use nodewell_tests::fleet::{Aggregator, Simulated};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, Server, wait_until};

#[track_caller]
fn assert_start_is_refused(aggregator: &Aggregator, words: &str) {
    let mut daemon = Daemon::start(Server::command(&aggregator.state_dir).arg("--no-agent"));
    assert_eq!(daemon.wait_for_exit().code(), Some(3));
    assert!(daemon.output().contains(words) && daemon.output().contains("accept_loss"));
}

fn start_accepting_loss(aggregator: &mut Aggregator) {
    fs::write(aggregator.dir.path().join("nodewell.toml"), "[fleet]\naccept_loss = true").unwrap();
    aggregator.start_again();
}

fn newest_event_id(aggregator: &Aggregator) -> u64 {
    aggregator.json("/api/v1/events")["events"][0]["id"].as_str().unwrap().parse().unwrap()
}

#[test]
fn serve_and_run_make_a_state_directory_that_exists_private() {
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: 'true'}]");
    let state = rig.path("state");
    let mode_after = |start: &dyn Fn()| {
        fs::create_dir_all(&state).unwrap();
        fs::set_permissions(&state, Permissions::from_mode(0o755)).unwrap();
        start();
        state.metadata().unwrap().permissions().mode() & 0o777
    };
    assert_eq!(mode_after(&|| drop(rig.run(&[]).exits(0))), 0o700);
    assert_eq!(mode_after(&|| drop(rig.serve(&[]))), 0o700);
}

#[test]
fn a_state_directory_that_must_stay_open_holds_nothing_that_others_can_read() {
    let rig =
        Rig::with_workflow(ShellBackend, "cache: [a]\nartifacts: [a]\nsteps: [{run: 'date >a'}]");
    fs::create_dir(rig.path("state")).unwrap();
    fs::set_permissions(rig.path("state"), Permissions::from_mode(0o1777)).unwrap();
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", ""), "success");
    let entries = rig.path("state").read_dir().unwrap().flatten();
    let open =
        entries.filter(|it| it.metadata().is_ok_and(|it| it.permissions().mode() & 0o077 != 0));
    let mut names: Vec<_> = open.map(|entry| entry.file_name().into_string().unwrap()).collect();
    // These hold a label, an address and filler.
    names.retain(|name| !["instance", "url", "reserve"].contains(&name.as_str()));
    assert_eq!(names, [""; 0]);
}

#[test]
fn a_missing_ca_beside_enrolled_nodes_is_no_first_start() {
    let mut aggregator = Aggregator::start();
    let _node = Simulated::join(&aggregator, "node");
    aggregator.stop(SIGTERM);
    let ca = aggregator.state_dir.join("keys/ca.pem");
    let pem = fs::read(&ca).unwrap();
    fs::write(&ca, "").unwrap();
    assert_start_is_refused(&aggregator, "ca.pem is missing or empty");
    fs::remove_file(&ca).unwrap();
    assert_start_is_refused(&aggregator, "nodes have enrolled");

    fs::write(&ca, pem).unwrap();
    aggregator.start_again();
    aggregator.wait_for_node("node", "connected", true);

    aggregator.stop(SIGTERM);
    fs::remove_file(&ca).unwrap();
    start_accepting_loss(&mut aggregator);
    // The agent reads its token again, and its key needs no approval.
    fs::rename(aggregator.new_token(&[]), &aggregator.token_file).unwrap();
    aggregator.wait_for_node("node", "connected", true);
}

#[test]
fn an_empty_database_in_a_used_state_directory_is_no_first_start() {
    let mut aggregator = Aggregator::start();
    drop(Simulated::join(&aggregator, "node"));
    let lost_id = newest_event_id(&aggregator);
    aggregator.stop(SIGKILL);
    fs::write(aggregator.state_dir.join("fleet.sqlite"), "").unwrap();
    // The first refusal must not make the second start look sound.
    for _ in 0..2 {
        assert_start_is_refused(&aggregator, "fleet.sqlite is missing or empty");
    }
    start_accepting_loss(&mut aggregator);
    aggregator.token_file = aggregator.new_token(&[]);
    let _node = Simulated::join(&aggregator, "another");
    assert!(newest_event_id(&aggregator) > lost_id);
}

#[test]
fn no_event_after_a_restore_has_the_id_of_one_that_was_lost() {
    let mut aggregator = Aggregator::start();
    let (node, file) = (Simulated::join(&aggregator, "node"), aggregator.dir.path().join("backup"));
    aggregator.cli(&["backup", file.to_str().unwrap()]).exits(0);
    node.grade(Fail, "lost with the disk");
    aggregator.wait_for_node("node", "grade", "fail");
    let lost_id = newest_event_id(&aggregator);
    // The kill leaves a write-ahead log, which does not belong to the backup.
    aggregator.stop(SIGKILL);
    tar::Archive::new(File::open(file).unwrap()).unpack(&aggregator.state_dir).unwrap();
    aggregator.start_again();
    node.grade(Pass, "after the restore");
    wait_until("its event", || aggregator.text("/api/v1/events").contains("after the restore"));
    assert!(newest_event_id(&aggregator) > lost_id + 1_000);
}

#[test]
fn a_writer_that_waits_for_its_database_is_alive() {
    let aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    let other = rusqlite::Connection::open(aggregator.state_dir.join("fleet.sqlite")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    node.grade(Fail, "too hot");
    wait_until("the writer to give up a try", || {
        assert_eq!(aggregator.text("/healthz"), "ok\n");
        aggregator.text("/api/v1/alarms").contains("fleet.database")
    });
    drop(other);
    assert_eq!(aggregator.wait_for_events("node", "grade", 1, "summary"), ["too hot"]);
}
