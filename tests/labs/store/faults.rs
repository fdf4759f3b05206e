//! A store that dies, stalls or loses bytes, and a helper that does not come.

use nix::sys::signal::Signal;
use nodewell_tests::runs::Rig;
use nodewell_tests::runs::cache_suite::TRAIL;
use nodewell_tests::{wait_for, wait_until};

use crate::backend::{alarm, assert_says, on_cluster, on_host, passes, push};

const RECEIVED: usize = 0;
const SENT: usize = 1;
/// It has more parts than the helper moves at once.
const LARGE: &str = "cache: [out]
steps: [{run: 'cat out/mark || { mkdir out; head -c 100000000 /dev/urandom >out/big; }; cp mark out'}]";
const BUILD: &str = "artifacts: [made]\nsteps: [{run: 'echo built >made'}]";
/// It fails at first, so that a test can retry it when it is ready.
const DEPLOY: &str = "after: [build]
steps: [{run: 'cat $NODEWELL_RUN_ARTIFACTS/build/made; false'}]";

#[test]
fn a_store_that_is_killed_during_a_transfer_fails_no_run_and_loses_no_cache() {
    let rig = Rig::new(on_cluster());
    let store = &rig.backend.store;
    rig.repo.workflow("ci", LARGE).write("mark", "first\n").commit();
    let server = rig.serve(&[]);
    passes(&server, &server.run_id("ci", ""));
    let recover = || {
        assert_says(&wait_for("the alarm", || alarm(&server)), &["runs go cold", &store.address()]);
        store.restart();
        wait_until("the alarm to end", || alarm(&server).is_none());
    };

    let commit = rig.repo.write("mark", "second\n").commit();
    store.kill_after(SENT, 10_000_000);
    let log = passes(&server, &server.run_id("ci", &commit));
    assert_says(&log, &["without the helper: the store fails", "cache: cold", "cache: not saved"]);
    recover();

    let commit = rig.repo.commit();
    store.kill_after(RECEIVED, 80_000_000);
    let log = passes(&server, &server.run_id("ci", &commit));
    assert_says(&log, &["cache: warm", "\nfirst\n", "cache: not saved: the store fails"]);
    recover();

    assert_says(&push(&rig, &server, "ci"), &["cache: warm", "\nfirst\n", "cache: saved"]);
    rig.backend.comes_to_hold(&[("staging", 0), ("caches", 12)]);
}

#[test]
fn with_a_store_that_stalls_a_run_goes_cold_and_its_artifacts_stay_on_the_disk() {
    let rig = Rig::with_workflow(on_host(), &format!("artifacts: [out]{TRAIL}"));
    rig.run(&[]).exits(0).says("cache: saved");
    rig.backend.store.signal(Signal::SIGSTOP);
    let server = rig.serve(&[]);
    assert_says(&wait_for("the alarm", || alarm(&server)), &["timed out"]);
    let log = push(&rig, &server, "ci");
    assert_says(&log, &["cache: cold", "the artifacts stay on the aggregator's disk"]);
    let run = server.run_id("ci", "");
    assert_eq!(server.text(&format!("/api/v1/runs/{run}/artifacts/out/trail")), "main\n");
}

#[test]
fn a_run_waits_for_stored_inputs_and_then_blames_the_infrastructure() {
    let rig = Rig::new(on_host());
    rig.repo.workflow("build", BUILD).workflow("deploy", DEPLOY).commit();
    let server = rig.serve(&[]);
    let deploy = server.run_id("deploy", "");
    server.ends_as(&deploy, "failure");
    drop(server);
    rig.backend.store.kill();

    let server = rig.serve(&["--retries=0", "--start-timeout=1s"]);
    wait_for("the alarm", || alarm(&server));
    server.cli(&["retry", &deploy]).exits(0);
    let run = server.ends_as(&deploy, "error");
    assert_eq!(run["cause"], "infrastructure");
    assert_says(&run["reason"].to_string(), &["for the artifacts of build: the store fails"]);
    drop(server);

    let server = rig.serve(&[]);
    wait_for("the alarm", || alarm(&server));
    server.cli(&["retry", &deploy]).exits(0);
    wait_until("the wait", || {
        server.log(&deploy).matches("waiting for the artifacts").count() == 2
    });
    rig.backend.store.restart();
    server.ends_as(&deploy, "failure");
    assert_eq!(server.log(&deploy).matches("\nbuilt\n").count(), 2);
}

#[test]
fn a_damaged_cache_is_dropped() {
    let rig = Rig::with_workflow(on_cluster(), TRAIL);
    let (server, store) = (rig.serve(&[]), &rig.backend.store);
    passes(&server, &server.run_id("ci", ""));
    store.damage(&store.objects("caches")[0]);
    rig.repo.workflow("ci", &format!("{TRAIL}  - run: exit 1"));
    let run = server.run_id("ci", &rig.repo.commit());
    server.ends_as(&run, "failure");
    assert_says(&server.log(&run), &["cache: cold, in a new sandbox", "is damaged", "found:\n"]);
    assert_eq!(server.json("/api/v1/caches")["caches"][0], serde_json::Value::Null);
    rig.backend.comes_to_hold(&[("caches", 0)]);
    assert_eq!(alarm(&server), None);
}

#[test]
fn artifacts_that_the_store_has_lost_are_built_again() {
    let rig = Rig::new(on_cluster());
    rig.repo.workflow("build", BUILD).workflow("deploy", DEPLOY).commit();
    let (server, store) = (rig.serve(&[]), &rig.backend.store);
    let (build, deploy) = (server.run_id("build", ""), server.run_id("deploy", ""));
    server.ends_as(&deploy, "failure");
    store.remove(&store.objects("artifacts")[0]);
    server.cli(&["retry", &deploy]).exits(0);
    wait_until("the deploy to get them", || server.log(&deploy).matches("\nbuilt\n").count() == 2);
    assert_says(
        &server.log(&deploy),
        &["artifacts of build: a part of it in the store is damaged"],
    );
    assert_says(&server.log(&build), &["attempt 2"]);
}

#[test]
fn runs_do_without_a_helper_that_cannot_be_had_and_an_alarm_says_so() {
    let rig = Rig::with_workflow(on_cluster(), TRAIL);
    let server = rig.serve(&["--transfer-image=absent:1"]);
    let mut log = passes(&server, &server.run_id("ci", ""));
    for _ in 0..2 {
        assert_eq!(alarm(&server), None);
        assert_says(&log, &["without the helper: the --transfer-image absent:1 does not start"]);
        log = push(&rig, &server, "ci");
    }
    assert_says(
        &wait_for("the alarm", || alarm(&server)),
        &["pods cannot use the store", "absent:1"],
    );
    let log = push(&rig, &server, "ci");
    assert!(log.contains("found:main main main\n") && !log.contains("helper"), "{log}");
}
