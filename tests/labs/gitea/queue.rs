//! The life of pulls on a protected branch, with the aggregator between Gitea and the cluster.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use nodewell_tests::runs::IMAGE;
use nodewell_tests::{Finished, Server, finish, nodewell, wait_for, wait_until};
use serde_json::{Value, json};

use crate::project::{OpenedPull, Project};

const NAMESPACE: &str = "merge-queue";
const SECRET: &str = "for-main-alone";
const WEBHOOK_SECRET: &str = "between-gitea-and-us";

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

fn write_private(project: &Project, name: &str, content: &str) -> PathBuf {
    let path = project.dir.path().join(name);
    std::fs::write(&path, content).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    path
}

/// Starts the aggregator, and has Gitea send it webhooks.
fn serve(project: &Project, settings: &str) -> Server {
    write_private(project, "forge.token", &project.bot.token);
    write_private(project, "webhook.secret", WEBHOOK_SECRET);
    let config = format!(
        "pulls = true\npublic_url = 'http://ci.test'\n{settings}\n[[repo]]\nurl = '{}'\n\
         forge = 'gitea'\ntoken_file = 'forge.token'\nwebhook_secret_file = 'webhook.secret'",
        project.url
    );
    let mut command = Server::command(&project.dir.path().join("state"));
    command.arg("--no-agent").arg("--config").arg(write_private(project, "nodewell.toml", &config));
    let server = Server::start(&mut command);
    let url = format!("{}/api/v1/webhooks/forge", server.url);
    let hook = json!({
        "type": "gitea",
        "active": true,
        "events": ["push", "pull_request"],
        "config": { "url": url, "content_type": "json", "secret": WEBHOOK_SECRET },
    });
    project.call(&project.bot, "POST", "/hooks", hook);
    server
}

impl Project {
    #[track_caller]
    fn wait_for_status(&self, pull: &OpenedPull, context: &str, state: &str, text: &str) -> Value {
        wait_for(&format!("{context} to be {state} and say {text:?}"), || {
            let statuses = self.get(&format!("/commits/{}/status", pull.head))["statuses"].take();
            let status = statuses.as_array()?.iter().find(|it| it["context"] == context)?;
            let is_it = status["status"] == state && status["description"].as_str()?.contains(text);
            is_it.then(|| status.clone())
        })
    }

    #[track_caller]
    fn assert_ejected(&self, pull: &OpenedPull, parts: &[&str]) {
        let comment = wait_for("the comment of an ejection", || {
            let comments = self.get(&format!("/issues/{}/comments", pull.id));
            let own =
                comments.as_array()?.iter().find(|it| it["user"]["login"] == self.bot.login)?;
            own["body"].as_str().map(String::from)
        });
        for part in parts.iter().chain(&["left the merge queue", "/nodewell queue"]) {
            assert!(comment.contains(part), "no {part:?} in:\n{comment}");
        }
        self.wait_for_status(pull, "nodewell/queue", "failure", "");
        assert_eq!(self.get(&format!("/pulls/{}", pull.id))["state"], "open");
    }

    fn queue(&self, pull: &OpenedPull) {
        self.comment(&self.writer, pull, &format!("/nodewell queue {}", pull.head));
    }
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
    let server = serve(&project, &settings);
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
        repo.workflow("ci", "{on: {pull: {}}, steps: [{run: 'true'}]}");
    });
    let writer = &project.writer;
    let _server = serve(&project, "poll = '1h'\nexecutor = 'shell'\ntrust_pulls = true");
    let pull = project.open_pull_from_fork();
    project.wait_for_status(&pull, "nodewell/pull/ci", "pending", "/nodewell approve");
    project.comment(writer, &pull, &format!("/nodewell approve {}", pull.head));
    project.wait_for_status(&pull, "nodewell/pull/ci", "success", "Passed");

    project.review(writer, &pull, "APPROVED");
    project.queue(&pull);
    assert_eq!(project.wait_until_merged(&pull)["merge_commit_sha"], project.tip());
}
