//! Which pushes and requests become runs, and in which order.

use nodewell_tests::runs::Repo;
use nodewell_tests::{Daemon, nodewell, wait_until};

use super::{PASSES, gated_step, open_gate, rig};

#[test]
fn first_sight_runs_only_the_default_branch_and_then_each_push() {
    let rig = rig();
    let first = rig.repo.workflow("ci", PASSES).commit();
    rig.repo.git(&["branch", "old"]);
    let server = rig.serve(&[]);
    let run = server.ends_as(&server.run_id("ci", &first), "success");
    assert_eq!(
        (&run["repo"], &run["ref"], &run["event"]),
        (&"acme/app".into(), &"refs/heads/main".into(), &"push".into())
    );

    rig.repo.git(&["checkout", "--quiet", "-b", "<b>new"]);
    let second = rig.repo.commit();
    server.ends_as(&server.run_id("ci", &second), "success");
    assert_eq!(server.runs().len(), 2);
    assert!(server.text("/").contains("&lt;b&gt;new"));
    assert!(server.text("/metrics").contains("nodewell_runs{status=\"success\"} 2"));

    let page = server.json("/api/v1/runs?limit=1");
    let next = server
        .json(&format!("/api/v1/runs?limit=1&cursor={}", page["next_cursor"].as_str().unwrap()));
    assert_eq!((&page["runs"][0]["sha"], &next["runs"][0]["sha"]), (&second.into(), &first.into()));
    assert!(next["next_cursor"].is_null());
}

#[test]
fn paths_skip_a_push_unless_its_diff_is_unknown() {
    let rig = rig();
    let first =
        rig.repo.workflow("ci", &format!("on: {{push: {{paths: ['src/**']}}}}\n{PASSES}")).commit();
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &first), "success");
    server.ends_as(&server.run_id("ci", &rig.repo.write("README", "").commit()), "skipped");
    server.ends_as(&server.run_id("ci", &rig.repo.write("src/é \"x\"", "").commit()), "success");
    rig.repo.git(&["commit", "--quiet", "--amend", "--message=forced"]);
    server.ends_as(&server.run_id("ci", &rig.repo.git(&["rev-parse", "HEAD"])), "success");
}

#[test]
fn a_tag_runs_as_its_commit_and_other_objects_do_not() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES);
    let sha = rig
        .repo
        .workflow(
            "release",
            "on: {push: {refs: ['refs/tags/v*']}}\nsteps: [{run: git describe --tags}]",
        )
        .commit();
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &sha), "success");
    rig.repo.git(&["tag", "v-tree", "HEAD^{tree}"]);
    rig.repo.git(&["tag", "--annotate", "--message=one", "v1"]);
    let id = server.run_id("release", &sha);
    assert_eq!(server.ends_as(&id, "success")["ref"], "refs/tags/v1");
    server.wait_for_output(&id, "v1");
    assert_eq!(server.runs().len(), 2);
}

#[test]
fn a_wrong_file_is_its_own_error_and_others_go_on() {
    let rig = rig();
    rig.repo.workflow("bad", "stpes: []\ntimeout: soon").workflow("ci", PASSES);
    rig.repo
        .workflow("off", &format!("on: {{}}\n{PASSES}"))
        .workflow("east", &format!("runners: [east]\n{PASSES}"))
        .commit();
    let mut server = rig.serve(&["--name", "west"]);
    server.ends_as(&server.run_id("ci", ""), "success");
    let id = server.run_id("bad", "");
    let run = server.ends_as(&id, "error");
    assert_eq!(run["cause"], "code");
    assert_eq!(
        run["reason"],
        ".nodewell/workflows/bad.yml:1: unknown key `stpes` in the workflow; did you mean `steps`?"
    );
    assert!(server.log(&id).contains("bad.yml:2: error: `timeout`"));
    server.daemon.wait_for_line(r#""east" is for the runners"#);
    assert_eq!(server.runs().len(), 2);
    nodewell_tests::finish(nodewell().arg("lint").arg(&rig.repo.path))
        .exits(1)
        .says("workflows: 4, errors: 3");
}

#[test]
fn what_comes_after_a_failure_waits_for_its_retry() {
    let rig = rig();
    rig.repo.workflow("a", &format!("steps: [{{run: 'test -e {}'}}]", rig.path("gate").display()));
    rig.repo
        .workflow("b", &format!("after: [a]\n{PASSES}"))
        .workflow("c", &format!("after: [b]\n{PASSES}"))
        .commit();
    let server = rig.serve(&[]);
    let last = server.run_id("c", "");
    assert_eq!(server.ends_as(&last, "skipped")["reason"], "it runs after b, which did not pass");
    open_gate(&rig);
    server.cli(&["retry", &server.run_id("a", "")]).exits(0);
    server.ends_as(&last, "success");
}

#[test]
fn a_newer_push_cancels_a_run_unless_it_may_finish() {
    let rig = rig();
    let (plain, finishing) = (gated_step(&rig, ""), gated_step(&rig, "finish: true"));
    rig.repo.workflow("plain", &format!("steps: [{plain}]"));
    rig.repo.workflow("whole", &format!("superseded: finish\nsteps: [{plain}]"));
    let old = rig.repo.workflow("step", &format!("steps: [{finishing}, {{run: 'true'}}]")).commit();
    let server = rig.serve(&[]);
    let [plain, whole, step] = ["plain", "whole", "step"].map(|name| server.run_id(name, &old));
    [&plain, &whole, &step].iter().for_each(|id| server.wait_for_output(id, "started"));
    let new = rig.repo.commit();
    assert_eq!(server.ends_as(&plain, "cancelled")["reason"], "superseded by a newer push");
    open_gate(&rig);
    for id in [whole, step, server.run_id("plain", &new)] {
        server.ends_as(&id, "success");
    }
}

#[test]
fn a_ref_that_comes_back_while_its_run_is_being_cancelled_runs_again() {
    let rig = rig();
    let gate = rig.path("stop-gate");
    let stop = format!("echo stopping; until test -e {}; do sleep 0.05; done", gate.display());
    let workflow = format!("stop: '{stop}'\nsteps: [{}]", gated_step(&rig, ""));
    let first = rig.repo.workflow("ci", &workflow).commit();
    let server = rig.serve(&[]);
    let run = server.run_id("ci", &first);
    server.wait_for_output(&run, "started");
    let second = server.run_id("ci", &rig.repo.commit());
    server.wait_for_output(&run, "stopping");
    server.wait_for_output(&second, "started");
    rig.repo.git(&["reset", "--quiet", "--hard", &first]);
    server.wait_for_output(&second, "stopping");
    std::fs::write(gate, "").unwrap();
    server.ends_as(&second, "cancelled");
    open_gate(&rig);
    server.ends_as(&run, "cancelled");
    server.ends_as(&server.run_id("ci", &first), "success");
}

#[test]
fn an_asked_run_starts_by_hand_and_can_be_followed() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES);
    rig.repo
        .workflow(
            "deploy",
            &format!("on: {{asked: {{}}}}\nsteps: [{}, {{run: exit 4}}]", gated_step(&rig, "")),
        )
        .commit();
    let server = rig.serve(&[]);
    server.cli(&["start", "acme/app", "ci"]).exits(3).says("has no `on.asked`");
    server.cli(&["start", "acme/app", "nothing"]).exits(3).says("there is no workflow");
    server.cli(&["start", rig.repo.path.to_str().unwrap(), "deploy", "--ref", "main"]).exits(0);
    let id = server.run_id("deploy", "");
    assert_eq!(server.run(&id)["event"], "asked");
    let mut follower = Daemon::start(
        nodewell().args(["logs", "--follow", &id, "--state-dir"]).arg(&server.state_dir),
    );
    follower.wait_for_line("\nstarted");
    open_gate(&rig);
    assert_eq!(follower.wait_for_exit().code(), Some(1));
    assert!(follower.output().contains("failed with exit code 4"));
}

#[test]
fn jobs_bounds_the_runs_and_repositories_take_turns() {
    let rig = rig();
    for name in ["a", "b", "c"] {
        rig.repo.workflow(name, &format!("steps: [{}]", gated_step(&rig, "")));
    }
    rig.repo.commit();
    let other = Repo::new(&rig.path(""), "other");
    let server = rig.serve(&["--jobs", "1", other.path.to_str().unwrap()]);
    server.wait_for_output(&server.run_id("a", ""), "started");
    other.workflow("late", PASSES).commit();
    assert_eq!(server.run(&server.run_id("late", ""))["status"], "queued");
    open_gate(&rig);
    wait_until("all to pass", || server.runs().iter().all(|run| run["status"] == "success"));
    let mut runs = server.runs();
    runs.sort_by_key(|run| run["started_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(
        runs.iter().map(|run| &run["workflow"]).collect::<Vec<_>>(),
        ["a", "late", "b", "c"]
    );
}
