//! What lands, and when nothing does.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use nodewell_tests::{Server, wait_for, wait_until};

use super::*;

/// The repository runs the script before it takes a push.
fn set_hook(rig: &ShellRig, script: &str) {
    let (draft, hooks) = (rig.path("hook"), rig.repo.path.join(".git/hooks"));
    std::fs::write(&draft, format!("#!/bin/sh\nread -r old new ref\n{script}\n")).unwrap();
    std::fs::set_permissions(&draft, PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::create_dir_all(&hooks).unwrap();
    std::fs::rename(draft, hooks.join("pre-receive")).unwrap();
}

#[test]
fn the_tested_commit_lands_with_a_commit_and_an_author_for_each_pull() {
    let rig = rig(CI);
    rig.repo.workflow("docs", "on: {pull: {paths: [docs]}}\nsteps: [{run: 'exit 1'}]").commit();
    rig.repo.pull_with("1", |tree| {
        for (file, author) in [("a", "Zoë <zoe@example.com>"), ("b", "Sam <sam@example.com>")] {
            tree.write(file, "").git(&["add", file]);
            tree.git(&["commit", "-qm", &format!("Add {file}"), "--author", author]);
        }
    });
    let second = rig.repo.pull("2", &[("c", "")]);
    let server = serve(&rig);
    let add = |pull: &str| server.cli(&["queue", "add", "acme/app", "1", pull]);
    add("9").exits(3).says("no pull \"9\"");
    add(&format!("2@{}", "0".repeat(40))).exits(3).says(&format!("pull 2 is at {second}"));
    add("2@abc1234").says("full id");
    assert_eq!(server.json("/api/v1/queue")["entries"], serde_json::json!([]));
    add(&format!("2@{second}")).exits(0);
    server.entry_ends_as("1", "landed");
    server.entry_ends_as("2", "landed");

    let main = rig.repo.git(&["rev-parse", "main"]);
    let batch = server.runs_of_event("batch");
    assert!(batch.len() == 2 && batch.iter().all(|run| run["sha"] == main), "{batch:#?}");
    assert_eq!(server.entry("2")["landed_sha"], main);
    assert_eq!(subjects_on_main(&rig)[2..], ["Add a (#1)", "change (#2)"]);
    assert_eq!(
        rig.repo.git(&["log", "-1", "--format=%an %(trailers:key=Co-authored-by)", "main~"]),
        "Zoë Co-authored-by: Sam <sam@example.com>"
    );
    add("2").exits(3).says("has landed on main already");
    server.cli(&["queue", "list"]).exits(0).says("landed");
    let page = server.json("/api/v1/queue?limit=1");
    let next =
        server.json(&format!("/api/v1/queue?cursor={}", page["next_cursor"].as_str().unwrap()));
    assert_eq!([&page["entries"][0]["pull"], &next["entries"][0]["pull"]], ["2", "1"]);
    wait_until_nothing_is_left(&rig);
}

#[test]
fn a_batch_is_built_again_on_a_base_that_moved_and_may_be_of_merge_commits() {
    let rig = rig(CI);
    rig.set_config(&format!("[[repo]]\nurl = {:?}\nmerge = 'commit'", rig.repo.path));
    gate_on(&rig, "batch");
    let head = rig.repo.pull("1", &[("a", "")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    let stale = batch_at_gate(&server, "1");
    let moved = rig.repo.write("direct", "").commit();
    server.ends_as(&stale, "cancelled");
    open_gate(&rig);
    server.entry_ends_as("1", "landed");
    assert_eq!(rig.repo.git(&["log", "-1", "--format=%P", "main"]), format!("{moved} {head}"));
}

#[test]
fn a_kill_during_a_test_or_during_the_push_lands_it_once() {
    let rig = rig(CI);
    gate_on(&rig, "batch");
    let [pushing, go_on] = ["pushing", "go-on"].map(|name| rig.path(name));
    let wait = format!(
        "echo >> {pushing:?}; timeout 90 sh -c 'until test -e {go_on:?}; do sleep 0.1; done'"
    );
    set_hook(&rig, &format!("test $ref != refs/heads/main || {{ {wait}; }}"));
    rig.repo.pull("1", &[("a", "")]);
    let mut server = serve(&rig);
    queue(&server, &["1"]);
    let run = batch_at_gate(&server, "1");
    server.daemon.stop(Signal::SIGKILL);
    open_gate(&rig);

    let mut server = serve(&rig);
    wait_until("the push", || pushing.exists());
    server.cli(&["queue", "remove", "acme/app", "1"]).exits(3).says("is landing");
    server.daemon.stop(Signal::SIGKILL);
    // Were this seen before the push has ended, a pull that lands would be called ejected.
    rig.repo.pull("1", &[("a", "later")]);
    let server = serve(&rig);
    std::fs::write(go_on, "").unwrap();
    server.entry_ends_as("1", "landed");
    assert_eq!(server.run(&run)["sha"], rig.repo.git(&["rev-parse", "main"]));
    assert_eq!(std::fs::read_to_string(pushing).unwrap(), "\n");
    wait_until_nothing_is_left(&rig);
}

#[test]
fn kills_at_any_moment_change_nothing_of_what_lands() {
    let rig = rig(CI);
    for (id, file) in [("1", "a"), ("2", "bad"), ("3", "c")] {
        rig.repo.pull(id, &[(file, "")]);
    }
    let mut server = serve(&rig);
    queue(&server, &["1", "2", "3"]);
    let progress = |server: &Server| server.json("/api/v1/queue")["entries"].clone();
    for _ in 0..4 {
        let before = progress(&server);
        let has_ended = || !server.entry("3")["finished_at"].is_null();
        wait_until("a step", || progress(&server) != before || has_ended());
        server.daemon.stop(Signal::SIGKILL);
        server = serve(&rig);
    }
    for (pull, state) in [("1", "landed"), ("2", "ejected"), ("3", "landed")] {
        server.entry_ends_as(pull, state);
    }
    assert_eq!(subjects_on_main(&rig)[1..], ["change (#1)", "change (#3)"]);
    let main = rig.repo.git(&["rev-parse", "main"]);
    assert!(server.runs().iter().any(|run| run["sha"] == main && run["status"] == "success"));
}

#[test]
fn a_red_base_pauses_the_queue_and_lets_its_fix_through() {
    let rig = rig(CI);
    rig.repo.write("bad", "").commit();
    rig.repo.pull("1", &[("a", "")]);
    rig.repo.pull_with("2", |tree| {
        tree.git(&["rm", "--quiet", "bad"]);
        tree.commit();
    });
    let server = serve(&rig);
    queue(&server, &["1"]);
    server.entry_says("1", "the queue is paused: the base is red");
    assert_eq!(server.json("/api/v1/queue")["paused"][0]["base_ref"], "refs/heads/main");
    queue(&server, &["2"]);
    server.entry_ends_as("1", "landed");
    assert_eq!(subjects_on_main(&rig)[2..], ["change (#2)", "change (#1)"]);
}

#[test]
fn errors_that_are_not_the_codes_pause_the_queue_with_an_alarm_until_they_end() {
    let rig = rig(CI);
    gate_on(&rig, "batch");
    set_hook(&rig, "test $ref != refs/heads/main || { echo main is protected; exit 1; }");
    rig.repo.pull("1", &[("a", "")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    let run = batch_at_gate(&server, "1");
    server.cli(&["cancel", &run]).exits(0);
    server.ends_as(&run, "cancelled");
    open_gate(&rig);
    assert!(server.entry_says("1", "paused")["reason"].to_string().contains("main is protected"));
    let is_alarmed = || server.text("/metrics").contains("runs.queue:acme/app");
    wait_until("the alarm", is_alarmed);
    set_hook(&rig, "");
    server.entry_ends_as("1", "landed");
    wait_until("the alarm to end", || !is_alarmed());
}

#[test]
fn nothing_lands_on_a_base_whose_tests_we_cannot_see() {
    let rig = rig("on: push\nsteps: [{run: ':'}]");
    rig.repo.pull("1", &[("a", "")]);
    let server = serve(&rig);
    queue(&server, &["1"]);
    server.entry_says("1", "main requires no workflow");
    rig.repo.workflow("far", &format!("runners: [west]\n{CI}")).commit();
    server.entry_says("1", "far runs on the aggregator west");
    assert_eq!(server.runs_of_event("batch").len(), 0);
}

#[test]
fn an_aggregator_without_the_queue_runs_its_share_of_a_batch_while_that_is_there() {
    let rig = rig(CI);
    rig.set_config(&format!(
        "[[repo]]\nurl = {:?}\npeers = ['east']\nqueue = false",
        rig.repo.path
    ));
    rig.repo.workflow("east", &format!("runners: [east, west]\n{CI}"));
    let waits = "on: pull\nrunners: [west, east]\nsteps: [{run: 'echo started; sleep 600'}]";
    let base = rig.repo.workflow("west", waits).commit();
    let batch = rig.repo.pull("1", &[("a", "")]);
    rig.repo.git(&["update-ref", "refs/nodewell/batches/x/main", &batch]);
    let server = rig.serve(&["--pulls", "--trust-pulls", "--name", "west"]);
    let id = server.run_id("west", &batch);
    server.wait_for_output(&id, "started");
    let run = wait_for("one run", || <[_; 1]>::try_from(server.runs()).ok());
    assert_eq!([&run[0]["event"], &run[0]["base_sha"]], ["batch", &base]);
    server.cli(&["queue", "add", "acme/app", "1"]).exits(3).says("queue = false");
    rig.repo.git(&["update-ref", "-d", "refs/nodewell/batches/x/main"]);
    server.ends_as(&id, "cancelled");
}

#[test]
fn a_repositorys_first_workflow_gates_the_pull_that_adds_it() {
    let rig = rig("on: asked\nsteps: [{run: ':'}]");
    rig.repo.pull("1", &[("a", "")]);
    rig.repo.pull("2", &[(".nodewell/workflows/first.yml", CI), ("bad", "")]);
    rig.repo.pull("3", &[(".nodewell/workflows/first.yml", CI)]);
    let server = serve(&rig);
    queue(&server, &["1", "2"]);
    assert!(server.entry_ends_as("2", "ejected").contains("step \"test\" failed"));
    queue(&server, &["3"]);
    server.entry_ends_as("1", "landed");
    assert_eq!(subjects_on_main(&rig)[1..], ["change (#3)", "change (#1)"]);
}

#[test]
fn a_remote_that_refuses_every_push_pauses_the_queue_until_it_is_mended() {
    let rig = rig(CI);
    set_hook(
        &rig,
        r"test $ref != refs/heads/main || { printf '\n***\n\nmain is frozen\n'; exit 1; }",
    );
    ["1", "2"].into_iter().for_each(|id| drop(rig.repo.pull(id, &[(id, "")])));
    let server = serve(&rig);
    queue(&server, &["1", "2"]);
    let alarm = "is paused: every push is refused: cannot push to refs/heads/main: main is frozen";
    wait_until("an alarm", || server.text("/api/v1/alarms").contains(alarm));
    set_hook(&rig, "");
    ["1", "2"].into_iter().for_each(|id| drop(server.entry_ends_as(id, "landed")));
}
