//! The rules of `docs/pipelines.md`, with real pushes and real deploys.

use std::fs;

use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Server, wait_until};
use serde_json::Value;

use super::{PASSES, gated_step, open_gate, rig};

pub type ShellRig = Rig<ShellBackend>;

pub const ON_TAGS: &str = "on: {push: {refs: ['refs/tags/v*']}}";
const ON_SOURCES: &str = "on: {push: {paths: [src]}}";
const TEST: &str = "steps: [{run: 'grep -q good src/app'}]";

/// A step that appends `src/app` to what [`deployed`] gives.
pub fn deploy_step(rig: &ShellRig) -> String {
    format!("{{run: 'cat src/app >>{}', finish: true}}", rig.path("deployed").display())
}

pub fn deployed(rig: &ShellRig) -> String {
    fs::read_to_string(rig.path("deployed")).unwrap_or_default()
}

pub fn push_app(rig: &ShellRig, content: &str) -> String {
    rig.repo.write("src/app", content).commit()
}

#[track_caller]
pub fn ends_as(server: &Server, workflow: &str, sha: &str, status: &str) -> Value {
    server.ends_as(&server.run_id(workflow, sha), status)
}

#[track_caller]
pub fn wait_for_reason(server: &Server, id: &str, words: &str) {
    wait_until(words, || server.run(id)["reason"].to_string().contains(words));
}

fn id(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

#[test]
fn a_docs_push_deploys_nothing_that_a_red_test_held_back() {
    let rig = rig();
    rig.repo.workflow("test", &format!("{ON_SOURCES}\n{TEST}"));
    rig.repo.workflow("deploy", &format!("after: [test]\nsteps: [{}]", deploy_step(&rig)));
    let (green, server) = (push_app(&rig, "good,"), rig.serve(&[]));
    ends_as(&server, "deploy", &green, "success");
    ends_as(&server, "deploy", &push_app(&rig, "broken,"), "skipped");
    let docs = rig.repo.write("README", "").commit();
    ends_as(&server, "test", &docs, "failure");
    assert_eq!(ends_as(&server, "deploy", &docs, "skipped")["passed"], false);
    assert_eq!(deployed(&rig), "good,");
}

#[test]
fn a_skip_waits_for_the_run_that_would_justify_it_and_gives_that_runs_artifacts() {
    let rig = rig();
    let build = format!("{ON_SOURCES}\nartifacts: [src]\nsteps: [{}]", gated_step(&rig, ""));
    rig.repo.workflow("build", &build);
    rig.repo.workflow(
        "use",
        "after: [build]\nsteps: [{run: 'cat $NODEWELL_RUN_ARTIFACTS/build/src/app'}]",
    );
    let (first, server) = (push_app(&rig, "built once\n"), rig.serve(&[]));
    let build = server.run_id("build", &first);
    let docs = rig.repo.write("README", "").commit();
    wait_for_reason(&server, &server.run_id("build", &docs), &format!("waits for run {build}"));
    open_gate(&rig);
    assert!(ends_as(&server, "build", &docs, "skipped")["reason"].to_string().contains(&build));
    let log = server.log(id(&ends_as(&server, "use", &docs, "success")));
    assert!(
        log.contains("\nbuilt once\n") && log.contains(&format!("run {build}, attempt 1")),
        "{log}"
    );

    let edited =
        rig.repo.workflow("build", &format!("{ON_SOURCES}\nsteps: [{{run: exit 1}}]")).commit();
    ends_as(&server, "build", &edited, "failure");
}

#[test]
fn a_skip_does_not_hide_a_red_run_before_it() {
    let rig = rig();
    rig.repo
        .workflow("test", TEST)
        .workflow("api", &format!("on: {{push: {{paths: [api]}}}}\nafter: [test]\n{PASSES}"));
    rig.repo.workflow("deploy", &format!("after: [api]\nsteps: [{}]", deploy_step(&rig)));
    let (green, server) = (push_app(&rig, "good,"), rig.serve(&[]));
    ends_as(&server, "deploy", &green, "success");
    let red = push_app(&rig, "broken,");
    assert_eq!(
        ends_as(&server, "deploy", &red, "skipped")["reason"],
        "it runs after test, which did not pass"
    );
    let pipeline = server.run(&server.run_id("api", &red))["pipeline"].take();
    let pipeline = server.json(&format!("/api/v1/pipelines/{}", pipeline.as_str().unwrap()));
    assert_eq!((&pipeline["number"], &pipeline["status"]), (&2.into(), &"failure".into()));
    assert_eq!(server.json("/api/v1/pipelines?limit=1")["pipelines"][0], pipeline);
    assert_eq!(deployed(&rig), "good,");
}

#[test]
fn deploys_go_in_order_and_an_older_one_follows_only_by_force() {
    let rig = rig();
    let steps = format!("steps: [{}, {}]", gated_step(&rig, "finish: true"), deploy_step(&rig));
    rig.repo.workflow("deploy", &format!("{ON_SOURCES}\n{steps}"));
    let (first, server) = (push_app(&rig, "1"), rig.serve(&[]));
    let old = server.run_id("deploy", &first);
    server.wait_for_output(&old, "started");
    let new = server.run_id("deploy", &push_app(&rig, "2"));
    wait_for_reason(&server, &new, &format!("waits for run {old}"));
    open_gate(&rig);
    server.ends_as(&new, "success");

    server
        .cli(&["retry", &old])
        .exits(3)
        .says(&format!("run {new} has replaced it"))
        .says("--force");
    server.cli(&["retry", "--force", &old]).exits(0);
    server.ends_as(&old, "success");
    ends_as(&server, "deploy", &rig.repo.write("README", "").commit(), "success");
    assert_eq!(deployed(&rig), "1212");
}

#[test]
fn skip_ci_starts_no_push_run_and_excuses_no_later_one_nor_a_rollback() {
    let rig = rig();
    rig.repo.workflow("deploy", &format!("{ON_SOURCES}\nsteps: [{}]", deploy_step(&rig)));
    let (first, mut server) = (push_app(&rig, "1"), rig.serve(&[]));
    ends_as(&server, "deploy", &first, "success");
    rig.repo.write("src/app", "2").git(&["commit", "--quiet", "--all", "--message=Bump [CI skip]"]);
    let marked = rig.repo.git(&["rev-parse", "HEAD"]);
    server.daemon.wait_for_line("says [skip ci]");
    assert_eq!(server.runs().len(), 1);
    ends_as(&server, "deploy", &rig.repo.write("README", "").commit(), "success");
    ends_as(&server, "deploy", &push_app(&rig, "3"), "success");
    for commit in [marked, first] {
        let count = server.runs().len();
        rig.repo.git(&["reset", "--quiet", "--hard", &commit]);
        wait_until("a new pipeline", || server.runs().len() > count);
        ends_as(&server, "deploy", &commit, "success");
    }
    assert_eq!(deployed(&rig), "12321");
}

#[test]
fn inputs_that_are_gone_are_built_again_unless_that_may_deploy() {
    let rig = rig();
    for (name, keys) in [("plain", ""), ("final", "finish: true")] {
        rig.repo.workflow(
            name,
            &format!("steps: [{{run: 'touch $NODEWELL_RUN_OUTPUTS/site', {keys}}}]"),
        );
        let uses = format!(
            "after: [{name}]\nsteps: [{{run: 'test -e $NODEWELL_RUN_ARTIFACTS/{name}/site'}}]"
        );
        rig.repo.workflow(&format!("use-{name}"), &uses);
    }
    rig.repo.commit();
    let server = rig.serve(&[]);
    let [plain, last] =
        ["use-plain", "use-final"].map(|name| ends_as(&server, name, "", "success"));
    fs::remove_dir_all(rig.path("state/artifacts")).unwrap();
    server.cli(&["artifacts", &server.run_id("plain", "")]).exits(3).says("are gone");

    server.cli(&["retry", id(&plain)]).exits(0);
    assert_eq!(server.ends_as(id(&plain), "success")["attempts"], 2);
    assert_eq!(ends_as(&server, "plain", "", "success")["attempts"], 2);
    server.cli(&["retry", id(&last)]).exits(0);
    assert!(
        server.ends_as(id(&last), "error")["reason"]
            .to_string()
            .contains("artifacts of final are gone")
    );
}

#[test]
fn a_retry_keeps_the_artifacts_of_the_attempt_that_failed() {
    let rig = rig();
    let script = format!(
        "test -e {} || {{ echo dump >$NODEWELL_RUN_OUTPUTS/core; exit 1; }}",
        rig.path("gate").display()
    );
    rig.repo.workflow("ci", &format!("steps: [{{run: '{script}'}}]")).commit();
    let server = rig.serve(&[]);
    let run = ends_as(&server, "ci", "", "failure");
    open_gate(&rig);
    server.cli(&["retry", id(&run)]).exits(0);
    server.ends_as(id(&run), "success");
    assert!(!server.cli(&["artifacts", id(&run)]).exits(0).stdout.contains("core"));
    assert_eq!(
        server.cli(&["artifacts", id(&run), "core", "--attempt=1"]).exits(0).stdout,
        "dump\n"
    );
    assert!(
        server.text(&format!("/runs/{}?attempt=1", id(&run))).contains("artifacts/core?attempt=1")
    );
    server.cli(&["artifacts", id(&run), "--attempt=3"]).exits(3).says("has no attempt 3");
}

#[test]
fn a_deleted_tag_is_not_released_until_it_is_back_and_then_only_once() {
    let rig = rig();
    rig.repo.workflow("slow", &format!("steps: [{}]", gated_step(&rig, "")));
    rig.repo.workflow("release", &format!("{ON_TAGS}\nsteps: [{}]", deploy_step(&rig)));
    let (sha, server) = (push_app(&rig, "1"), rig.serve(&["--jobs=1"]));
    server.wait_for_output(&server.run_id("slow", &sha), "started");
    rig.repo.git(&["tag", "v1"]);
    let release = server.run_id("release", &sha);
    // A new branch's run shows that a poll has seen what came before it.
    let after_a_poll = |branch: &str| {
        rig.repo.git(&["branch", branch]);
        wait_until("a poll", || server.runs()[0]["ref"] == format!("refs/heads/{branch}"));
    };
    rig.repo.git(&["tag", "--delete", "v1"]);
    assert_eq!(server.ends_as(&release, "cancelled")["reason"], "its ref was deleted");
    open_gate(&rig);
    rig.repo.git(&["tag", "v1"]);
    wait_until("the release", || server.run(&release)["status"] == "success");
    rig.repo.git(&["tag", "--delete", "v1"]);
    after_a_poll("one");
    rig.repo.git(&["tag", "v1"]);
    after_a_poll("two");
    assert_eq!(server.runs().iter().filter(|run| run["workflow"] == "release").count(), 1);
    assert_eq!(
        (deployed(&rig), server.run(&release)["status"].take()),
        ("1".into(), "success".into())
    );
}

#[test]
fn each_start_is_a_pipeline_with_all_that_it_waits_for() {
    let rig = rig();
    rig.repo
        .workflow("build", &format!("on: push\n{PASSES}"))
        .workflow("release", &format!("{ON_TAGS}\n{PASSES}"));
    rig.repo.workflow("wrong", &format!("on: asked\nafter: [release]\n{PASSES}"));
    rig.repo.workflow("nightly", &format!("on: asked\nafter: [build]\n{PASSES}")).commit();
    let server = rig.serve(&[]);
    for _ in 0..2 {
        server.cli(&["start", "acme/app", "nightly"]).exits(0);
    }
    wait_until("all to pass", || server.runs().iter().all(|run| run["status"] == "success"));
    let workflows: Vec<_> = server.runs().iter().map(|run| run["workflow"].clone()).collect();
    assert_eq!(workflows, ["nightly", "build", "nightly", "build", "build"]);
    server
        .cli(&["start", "acme/app", "wrong"])
        .exits(3)
        .says("release.yml, whose `on` has nothing");
}
