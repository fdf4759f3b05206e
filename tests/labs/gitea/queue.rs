//! The life of pulls on a protected branch, with the aggregator between Gitea and the cluster.

use std::process::Command;

use nodewell_tests::runs::IMAGE;
use nodewell_tests::{Finished, finish, nodewell, wait_until};
use serde_json::{Value, json};

use crate::aggregator::{ON_THE_SHELL, PASSES, serve, write_private};
use crate::project::Project;

const NAMESPACE: &str = "merge-queue";
const SECRET: &str = "for-main-alone";

const LINT: &str = "
on: {pull: {}}
queue: first
steps:
- name: gate
  run: while test x$NODEWELL_RUN_PULL = x1 -a ! -e /tmp/gate; do sleep 0.2; done
- {name: style, run: 'if test -e untidy; then echo this is untidy; exit 1; fi'}";

const TEST: &str = r#"
on: {pull: {}, push: {refs: [refs/heads/main]}}
secrets: [DEMO]
steps:
- run: echo "the secret has ${#DEMO} characters"
- {name: together, run: 'if test -e left -a -e right; then echo they clash; exit 1; fi'}"#;

fn kubectl(args: &[&str]) -> Finished {
    finish(Command::new("kubectl").args(["--namespace", NAMESPACE]).args(args))
}

#[test]
fn pulls_land_only_through_the_queue_and_each_ejection_says_why() {
    let project = Project::new("queue", 0, |repo| {
        repo.workflow("lint", LINT).workflow("test", TEST);
    });
    let writer = &project.writer;
    let mut create = nodewell();
    create.args(["kubeconfig", "create", "--namespace", NAMESPACE, "--out"]);
    create.arg(project.dir.path().join("kubeconfig"));
    finish(create.env("KUBECONFIG", std::env::var_os("KUBECONFIG").unwrap())).exits(0);
    let grant = format!("[[secret]]\nname = 'DEMO'\nvalue = '{SECRET}'\nrepo = '*'\nrefs = ['*']");
    write_private(&project, "secrets.toml", &grant);
    let settings = format!(
        "kubeconfig = 'kubeconfig'\nsecrets = 'secrets.toml'\ndefault_image = '{IMAGE}'\npoll = '2s'"
    );
    let server = serve(&project, &settings, "");
    let base = project.tip();

    // The pre-flight of the first pull waits until the test lets it go on.
    let first = project.open_pull(writer, "first", ("shared.txt", "one"));
    project.push(writer, "first:main").exits(1).says("protected branch");
    project.queue(&first);
    project.wait_for_status(&first, "nodewell/queue", "pending", "lint");
    let passed = project.wait_for_status(&first, "nodewell/pull/test", "success", "Passed");
    assert!(passed["target_url"].as_str().unwrap().starts_with("http://ci.test/runs/"));
    project.wait_for_status(&first, "nodewell/pull/lint", "pending", "Running");

    let conflicting = project.open_pull(writer, "conflicting", ("shared.txt", "another"));
    let [untidy, left, right] =
        ["untidy", "left", "right"].map(|name| project.open_pull(writer, name, (name, name)));
    for pull in [&conflicting, &left, &right] {
        project.wait_for_status(pull, "nodewell/pull/test", "success", "Passed");
    }
    assert!(server.runs().iter().all(|run| run["event"] != "batch") && project.tip() == base);
    for pod in kubectl(&["get", "pods", "--output=name"]).exits(0).stdout.lines() {
        // It fails for a pod of another run that has just ended.
        kubectl(&["exec", pod, "--", "touch", "/tmp/gate"]);
    }
    let landed = project.wait_until_merged(&first)["merge_commit_sha"].take();
    let landed = landed.as_str().unwrap();
    assert_eq!(project.tip(), landed);
    project.wait_for_status(&first, "nodewell/queue", "success", "");
    let tested = project.get(&format!("/commits/{landed}/status"))["statuses"].take();
    let is_green_batch =
        |it: &Value| it["context"] == "nodewell/batch/test" && it["status"] == "success";
    assert!(tested.as_array().unwrap().iter().any(is_green_batch), "{tested:#}");

    [&conflicting, &untidy].into_iter().for_each(|pull| project.queue(pull));
    server.cli(&["queue", "add", &project.name, &left.id, &right.id]).exits(0);
    project.assert_ejected(&conflicting, &["conflict", "shared.txt"]);
    project.assert_ejected(&untidy, &["pre-flight lint", "style", "this is untidy", "--pull="]);
    project.wait_until_merged(&left);
    let others = format!("also had #{}", left.id);
    project.assert_ejected(&right, &["squashed", "together", "they clash", &others, "git fetch"]);

    wait_until("all runs to end", || server.runs().iter().all(|run| !run["finished_at"].is_null()));
    let tests = server.runs().into_iter().filter(|run| run["workflow"] == "test");
    let mut events = Vec::new();
    for run in tests.filter(|run| run["status"] == "success" || run["cause"] == "code") {
        let length = if run["event"] == "push" { SECRET.len() } else { 0 };
        let log = server.log(run["id"].as_str().unwrap());
        assert!(
            run["attempts"] == 0 || log.contains(&format!("has {length} char")),
            "{run}\n{log}"
        );
        events.push(run["event"].clone());
    }
    assert!(["push", "pull", "batch"].iter().all(|event| events.contains(&json!(event))));
    wait_until("the namespace to be empty", || {
        let kinds = "jobs,pods,secrets,networkpolicies";
        kubectl(&["get", kinds, "--output=name"]).exits(0).stdout.is_empty()
    });
    assert!(!server.daemon.output().contains(&project.bot.token));
}

#[test]
fn webhooks_alone_carry_a_strangers_pull_through_approval_and_review() {
    let project = Project::new("hooks", 1, |repo| {
        repo.workflow("ci", PASSES);
    });
    let writer = &project.writer;
    let _server = serve(&project, &format!("poll = '1h'\n{ON_THE_SHELL}"), "");
    let pull = project.open_pull_from_fork();
    project.wait_for_status(&pull, "nodewell/pull/ci", "pending", "/nodewell approve");
    project.comment(writer, &pull, &format!("/nodewell approve {}", pull.head));
    project.wait_for_status(&pull, "nodewell/pull/ci", "success", "Passed");

    let review =
        json!({ "event": "APPROVED", "body": format!("Thanks.\n/nodewell queue {}", pull.head) });
    project.call(writer, "POST", &format!("/pulls/{}/reviews", pull.id), review);
    assert_eq!(project.wait_until_merged(&pull)["merge_commit_sha"], project.tip());
}
