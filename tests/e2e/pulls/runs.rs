//! The runs of a pull.

use nix::sys::signal::Signal;
use nodewell_tests::{finish, nodewell, wait_for, wait_until};

use super::{CI, gate_on, open_gate, rig, serve, serve_and_look};

#[test]
fn a_pull_runs_merged_with_its_base_once_whatever_restarts() {
    let rig = rig("on: pull\nsteps:
- run: cat ours theirs; echo $NODEWELL_RUN_EVENT $NODEWELL_RUN_PULL $NODEWELL_RUN_BASE
- {run: 'exit 1', on: {refs: ['*']}}");
    rig.repo.pull("1", &[("old", "")]);
    let mut server = serve_and_look(&rig);
    let mut base = String::new();
    let head = rig.repo.pull_with("2", |tree| {
        tree.write("theirs", "from the pull\n").commit();
        rig.repo.write("ours", "from the base\n");
        base = rig.repo.workflow("push", "on: push\nsteps: [{run: 'true'}]").commit();
        server.run_id("push", &base);
    });
    let id = server.pull_run_id("ci", &head);
    let run = server.ends_as(&id, "success");
    assert!(server.log(&id).contains(&format!("from the base\nfrom the pull\npull 2 {base}\n")));
    assert_eq!([&run["pull"], &run["ref"], &run["base_sha"]], ["2", "refs/pull/2/head", &base]);
    assert_ne!(run["sha"], run["head_sha"]);

    server.daemon.stop(Signal::SIGKILL);
    std::fs::remove_dir_all(rig.path("state/mirrors")).unwrap();
    rig.repo.commit();
    let moved = rig.repo.pull("1", &[("theirs", "")]);
    let server = serve(&rig);
    server.pull_run_id("ci", &moved);
    assert_eq!(server.runs_of_event("pull").len(), 2);
    server.cli(&["retry", &id]).exits(0);
    assert_eq!(server.ends_as(&id, "success")["attempts"], 2);
}

#[test]
fn a_conflict_fails_with_no_attempt_until_the_base_resolves_it() {
    let rig = rig(CI);
    let server = serve_and_look(&rig);
    let head = rig.repo.pull_with("1", |tree| {
        tree.write("a b.txt", "theirs").commit();
        rig.repo.write("a b.txt", "ours");
        server.run_id("push", &rig.repo.workflow("push", "on: push\nsteps: [{run: ':'}]").commit());
    });
    let id = server.pull_run_id("ci", &head);
    let run = server.ends_as(&id, "failure");
    assert_eq!([&run["cause"], &run["reason"]], ["code", "it conflicts with main in a b.txt"]);
    assert_eq!(run["attempts"], 0);
    server.cli(&["retry", &id]).exits(0);
    assert_eq!(server.ends_as(&id, "failure")["reason"], run["reason"]);
    finish(&mut rig.run_command(&["--pull", "1"])).exits(1).says("in a b.txt");

    rig.repo.write("a b.txt", "theirs").commit();
    let again =
        wait_for("a new run", || Some(server.pull_run_id("ci", &head)).filter(|it| *it != id));
    server.ends_as(&again, "success");
}

#[test]
fn a_new_head_or_a_closing_ends_the_old_runs() {
    let rig = rig(CI);
    gate_on(&rig, "pull");
    let server = serve_and_look(&rig);
    let first = rig.repo.pull("1", &[("a", "1")]);
    let old = server.pull_run_id("ci", &first);
    server.wait_for_output(&old, "started");
    let new = server.pull_run_id("ci", &rig.repo.pull("1", &[("a", "2")]));
    assert_eq!(server.ends_as(&old, "cancelled")["reason"], "superseded by a newer commit");
    rig.repo.git(&["update-ref", "-d", "refs/pull/1/head"]);
    assert_eq!(server.ends_as(&new, "cancelled")["reason"], "the pull was closed");

    open_gate(&rig);
    rig.repo.git(&["update-ref", "refs/pull/1/head", &first]);
    let again =
        wait_for("a new run", || Some(server.pull_run_id("ci", &first)).filter(|it| *it != old));
    server.ends_as(&again, "success");
}

#[test]
fn the_base_decides_what_a_pull_must_pass() {
    let rig = rig(CI);
    rig.repo.workflow("docs", "on: {pull: {paths: [docs]}}\nsteps: [{run: 'exit 1'}]");
    rig.repo.workflow("stable", "on: {pull: {base: [refs/heads/stable]}}\nsteps: [{run: ':'}]");
    rig.repo.workflow("lint", "on: pull\nsteps: [{run: 'echo old'}]").commit();
    let server = serve_and_look(&rig);
    let head = rig.repo.pull_with("1", |tree| {
        tree.git(&["rm", "--quiet", ".nodewell/workflows/ci.yml"]);
        tree.workflow("lint", "on: {}\nrunners: [nobody]\nsteps: [{run: 'echo new'}]");
        tree.workflow("added", "steps: [{run: ':'}]").write("bad", "").commit();
    });
    server.ends_as(&server.pull_run_id("ci", &head), "failure");
    server.ends_as(&server.pull_run_id("docs", &head), "skipped");
    server.ends_as(&server.pull_run_id("added", &head), "success");
    server.wait_for_output(&server.pull_run_id("lint", &head), "new");
    assert_eq!(server.runs_of_event("pull").len(), 4);
}

#[test]
fn paths_does_not_skip_a_workflow_that_the_pull_itself_changes() {
    let rig = rig("on: {pull: {paths: [src]}}\nsteps: [{run: ':'}]");
    let server = serve_and_look(&rig);
    let head = rig.repo.pull_with("1", |tree| {
        tree.workflow("ci", "on: {pull: {paths: [src]}}\nsteps: [{run: 'exit 1'}]").commit();
    });
    server.ends_as(&server.pull_run_id("ci", &head), "failure");
}

#[test]
fn a_pull_runs_in_the_foreground_by_the_operators_pattern() {
    let rig = rig(CI);
    rig.repo.pull("1", &[("good", "")]);
    let bad = rig.repo.pull("2", &[("bad", "")]);
    rig.run(&["--pull", "1"]).exits(0);
    rig.run(&["--pull", "3"]).exits(3).says("no pull \"3\" in refs/pull/*/head or ");
    rig.repo.git(&["update-ref", "refs/review/fix/typo", &bad]);
    rig.set_config(&format!("[[repo]]\nurl = {:?}\npull_refs = ['refs/review/*']", rig.repo.path));
    rig.run(&["--pull", "fix/typo"]).exits(1).says("step \"test\" failed");
}

#[test]
fn pulls_are_run_only_when_the_operator_asks_and_knows_the_risk() {
    let rig = rig(CI);
    rig.repo.pull("1", &[]);
    finish(&mut rig.serve_command(&["--pulls"])).exits(3).says("--trust-pulls");
    rig.serve(&[]).cli(&["queue", "add", "acme/app", "1"]).exits(3).says("without --pulls");
    for (keys, words) in [
        ("pull_refs = ['pull/*']", "full ref name with one `*`"),
        ("batch_max = 0", "1 to 100"),
        ("merge = 'rebase'", "`squash`, `commit`"),
        ("peers = ['west']", "`queue = true` on one"),
    ] {
        rig.set_config(&format!("[[repo]]\nurl = '/srv/app.git'\n{keys}"));
        finish(nodewell().args(["config", "check"]).arg(rig.path("nodewell.toml")))
            .exits(1)
            .says(words);
    }
}

#[test]
fn a_queued_run_of_a_pull_waits_while_pulls_are_switched_off() {
    let rig = rig(CI);
    let mut server = serve_and_look(&rig);
    let id = server.pull_run_id("ci", &rig.repo.pull("1", &[("a", "")]));
    server.ends_as(&id, "success");
    server.daemon.stop(Signal::SIGTERM);

    let mut server = rig.serve(&[]);
    server.cli(&["retry", &id]).exits(0);
    wait_until("the run to wait", || {
        server.run(&id)["reason"] == "it waits: the aggregator runs without --pulls"
    });
    server.daemon.stop(Signal::SIGTERM);

    let server = serve(&rig);
    assert_eq!(server.ends_as(&id, "success")["attempts"], 2);
}
