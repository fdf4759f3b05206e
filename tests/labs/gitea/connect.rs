//! From an empty repository to a landed pull, with `connect` and `serve` as the operator's only steps.

use std::fs::{self, File};
use std::process::Command;

use nodewell_tests::runs::IMAGE;
use nodewell_tests::{Finished, Server, finish, nodewell};
use serde_json::json;

use crate::aggregator::{PASSES, write_private};
use crate::project::{OpenedPull, Project};

pub fn connect(project: &Project, token: &str, args: &[&str]) -> Finished {
    let typed = tempfile::NamedTempFile::new().unwrap();
    fs::write(&typed, format!("{token}\n")).unwrap();
    let mut command = nodewell();
    command.current_dir(&project.dir).args([
        "connect",
        &project.url,
        "--config=nodewell.toml",
        "--state-dir=state",
    ]);
    finish(command.args(args).stdin(File::open(&typed).unwrap()))
}

#[test]
fn connect_and_serve_take_an_empty_repository_to_a_pull_that_a_team_lands() {
    let project = Project::empty("connect");
    let Project { writer, reader, root, .. } = &project;
    for (who, code) in [(writer, "write"), (reader, "read")] {
        let units = json!({ "repo.code": code, "repo.issues": "write", "repo.pulls": "write" });
        project.join(project.add_team(code, units), who);
    }
    // What the operator has said of the cluster already. This network is the lab's own, so the port is free.
    let settings = format!("default_image = '{IMAGE}'\nlisten = '127.0.0.1:7710'\npoll = '1h'\n");
    let config = write_private(&project, "nodewell.toml", &settings);

    let plan = connect(&project, &root.token, &[]).exits(1).says("make the account nodewell");
    plan.says("add nodewell to the team write")
        .says("protect main")
        .says("start main with an empty commit");
    assert_eq!(
        (fs::read_to_string(&config).unwrap(), &project.get("")["empty"]),
        (settings, &json!(true))
    );
    let done = connect(&project, &root.token, &["--yes"]).exits(0);
    let done = done.says("Proven: a push and a status").says("Proven: a webhook's delivery");
    assert!(!done.stdout.contains(&root.token) && !done.stderr.contains(&root.token));
    finish(Command::new("grep").args(["-r", "-e", &root.token]).arg(project.dir.path())).exits(1);

    let mut serve = nodewell();
    serve.args(["serve", "--no-agent", "--grpc-listen=127.0.0.1:0", "--config"]).arg(&config);
    serve.arg("--state-dir").arg(project.dir.path().join("state"));
    let _server = Server::start(serve.env("KUBECONFIG", std::env::var_os("KUBECONFIG").unwrap()));
    let head = project.get("/pulls/1")["head"]["sha"].as_str().unwrap().to_owned();
    let starter = OpenedPull { id: "1".to_owned(), head };
    project.wait_for_status(&starter, "nodewell/pull/placeholder", "success", "Passed");
    project.comment(writer, &starter, "/nodewell queue");
    assert_eq!(project.wait_until_merged(&starter)["merge_commit_sha"], project.tip());

    project.clone.git(&["pull", "--quiet", &project.url_for(writer), "main"]);
    let next = project.open_pull(writer, "next", ("a", ""));
    project.push(writer, "next:main").exits(1).says("protected branch");
    project.comment(reader, &next, &format!("/nodewell queue {}", next.head));
    nodewell_tests::wait_until("a refusal", || {
        project.get("/issues/2/comments").to_string().contains("Only someone with write access")
    });
    project.queue(&next);
    project.wait_until_merged(&next);

    connect(&project, &root.token, &[])
        .exits(0)
        .says("There is nothing to change")
        .says("Proven: a webhook's delivery");
    assert_eq!(project.get("/hooks").as_array().unwrap().len(), 1);
}

#[test]
fn an_existing_account_and_protection_are_kept_and_what_the_token_may_not_do_is_a_step() {
    let project = Project::new("existing", 2, |repo| {
        repo.workflow("ci", PASSES);
    });
    write_private(&project, "nodewell.toml", "listen = '127.0.0.1:7711'");
    let account = project.add_account("ci");
    let args = ["--yes", "--account", &account.login];
    let repo_admins = project.add_token(&project.bot, &["all"]);
    connect(&project, &repo_admins, &args)
        .exits(1)
        .says("make a token of the existing account existing-ci with the scopes");
    connect(&project, &project.writer.token, &args)
        .exits(3)
        .says("must belong to an administrator");

    let done = connect(&project, &project.root.token, &args).exits(0);
    assert!(!done.stdout.contains("open a pull"), "{}", done.stdout);
    let rule = project.get("/branch_protections/main");
    assert_eq!(rule["required_approvals"], 2);
    assert_eq!(rule["push_whitelist_usernames"], json!([project.bot.login, account.login]));
}
