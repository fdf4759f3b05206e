//! The aggregator's disk: the limits on what runs leave there, and writes that are slow.

use std::fs::{self, File};
use std::time::{Duration, Instant, SystemTime};

use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::wait_until;

use super::{PASSES, gated_step, open_gate, rig};

#[test]
fn the_oldest_logs_and_artifacts_give_way_and_their_runs_stay() {
    let yaml = "artifacts: [big]\nsteps: [{run: 'head -c 100000 /dev/zero >big'}]";
    let rig = Rig::with_workflow(ShellBackend, yaml);
    let server = rig.serve(&["--results-max=150kB"]);
    let old = server.run_id("ci", "");
    server.ends_as(&old, "success");
    let new = server.run_id("ci", &rig.repo.commit());
    server.ends_as(&new, "success");
    wait_until("the old log to go", || server.log(&old).contains("within --results-max"));
    assert_eq!(server.request(&format!("/api/v1/runs/{old}/artifacts/big")).status(), 404);
    assert_eq!(server.text(&format!("/api/v1/runs/{new}/artifacts/big")).len(), 100_000);
}

#[test]
fn a_run_that_outgrows_its_folder_fails() {
    let yaml = "steps: [{name: grows, run: 'head -c 2000000 /dev/urandom >big; sleep 600'}]";
    let run = Rig::with_workflow(ShellBackend, yaml).run(&["--work-max=1MiB"]).exits(1);
    run.says(r#"during step "grows", the run's folder went over its limit of 1.0 MiB"#);
}

#[test]
fn a_mirror_stops_growing_at_its_limit_and_goes_when_it_is_not_used() {
    let rig = Rig::with_workflow(ShellBackend, PASSES);
    rig.run(&[]).exits(0);
    rig.repo.commit();
    rig.run(&["--mirror-max=1kB"]).exits(3).says("larger than --mirror-max");
    rig.run(&[]).exits(0);

    let unused = rig.path("state/mirrors/unused.git");
    fs::create_dir(&unused).unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(31 * 86_400);
    File::create(unused.join("nodewell-lock")).unwrap().set_modified(long_ago).unwrap();
    rig.run(&[]).exits(0);
    assert_eq!(rig.path("state/mirrors").read_dir().unwrap().count(), 1);
    assert!(!unused.exists());
}

#[test]
fn the_api_answers_while_a_write_waits() {
    let rig = rig();
    rig.repo.workflow("ci", &format!("steps: [{}]", gated_step(&rig, ""))).commit();
    let server = rig.serve(&[]);
    let run = server.run_id("ci", "");
    server.wait_for_output(&run, "started");
    let holder = rusqlite::Connection::open(server.state_dir.join("ci.sqlite")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    open_gate(&rig);
    // The write gives up after 5 s, and says so.
    wait_until("the write to give up", || {
        let asked = Instant::now();
        assert_eq!(server.run(&run)["status"], "running");
        assert!(asked.elapsed() < Duration::from_secs(4));
        server.daemon.output().contains("database is locked")
    });
    drop(holder);
    server.ends_as(&run, "success");
}
