//! The queue keeps the rules that its account bypasses, and does what Gitea's own merge does.

use nodewell_tests::{Server, wait_until};
use serde_json::json;

use crate::aggregator::{ON_THE_SHELL, PASSES, serve};
use crate::project::{OpenedPull, Project};

const QUEUE: &str = "nodewell/queue";

fn project(owner: &str) -> Project {
    Project::new(owner, 0, |repo| {
        repo.workflow("ci", PASSES);
    })
}

fn start(project: &Project, keys: &str) -> Server {
    serve(project, &format!("poll = '500ms'\n{ON_THE_SHELL}"), keys)
}

#[test]
fn another_services_check_and_an_open_issue_hold_a_pull_and_a_removal_leaves_it_green() {
    let project = project("held");
    project.protect(
        json!({ "enable_status_check": true, "status_check_contexts": ["scan", "nodewell/*"] }),
    );
    let pull = project.open_pull(&project.writer, "a", ("a", ""));
    let scan = |state| {
        let status = json!({ "context": "scan", "state": state });
        project.call(&project.root, "POST", &format!("/statuses/{}", pull.head), status);
    };
    scan("failure");
    let _server = start(&project, "");
    project.wait_for_status(&pull, "nodewell/pull/ci", "success", "Passed");
    project.queue(&pull);
    project.wait_for_status(&pull, QUEUE, "pending", "the required check \"scan\" has not passed");

    // More than a page of them, and only the last stays open.
    let [done @ .., open] = [(); 4].map(|()| project.block(&pull));
    done.into_iter().for_each(|issue| project.close(issue));
    scan("success");
    project.wait_for_status(
        &pull,
        QUEUE,
        "pending",
        &format!("the open issue held/app#{open} blocks it"),
    );
    project.comment(&project.writer, &pull, "/nodewell remove");
    project.wait_for_status(&pull, QUEUE, "success", "Not queued: it was removed");

    project.queue(&pull);
    project.wait_for_status(&pull, QUEUE, "pending", "blocks it");
    project.close(open);
    project.wait_until_merged(&pull);
}

#[test]
fn a_pull_that_changes_a_protected_file_holds_up_no_other_and_leaves_with_the_reason() {
    let project = project("protected");
    project.protect(json!({ "protected_file_patterns": "LICENSE" }));
    let [refused, behind] =
        ["LICENSE", "a"].map(|name| project.open_pull(&project.writer, name, (name, "")));
    let server = start(&project, "");
    server.cli(&["queue", "add", &project.name, &refused.id, &behind.id]).exits(0);
    project.wait_for_status(&refused, QUEUE, "pending", "protected from changing file");
    project.wait_until_merged(&behind);
    project.assert_ejected(&refused, &["this one is refused", "protected from changing file"]);
    project.wait_for_status(&refused, QUEUE, "failure", "protected from changing file");
}

#[test]
fn a_landed_parents_child_is_retargeted_and_needs_mains_review() {
    let project = Project::new("stack", 1, |repo| {
        repo.workflow("ci", PASSES);
    });
    let Project { writer, root, clone, .. } = &project;
    project.call(
        root,
        "PATCH",
        "",
        json!({ "has_pull_requests": true, "default_delete_branch_after_merge": true }),
    );
    let parent = project.open_pull(writer, "team/parent", ("a", ""));
    clone.git(&["switch", "--quiet", "--create", "child"]);
    let head = clone.write("b", "").commit();
    project.push(writer, "child").exits(0);
    let child = json!({ "title": "Add b", "head": "child", "base": "team/parent" });
    let child = OpenedPull {
        id: project.call(writer, "POST", "/pulls", child)["number"].to_string(),
        head,
    };
    let _server = start(&project, "");
    project.wait_for_status(&parent, "nodewell/pull/ci", "success", "Passed");
    project.review(root, &parent, "APPROVED");
    project.queue(&parent);
    wait_until("the parent's branch to go", || {
        project.get("/branches").as_array().unwrap().iter().all(|it| it["name"] != "team/parent")
    });
    let now = project.get(&format!("/pulls/{}", child.id));
    assert_eq!([&now["base"]["ref"], &now["state"]], ["main", "open"]);

    project.queue(&child);
    project.wait_for_status(&child, QUEUE, "pending", "0 of 1 required approvals");
    project.review(root, &child, "APPROVED");
    assert_eq!(project.wait_until_merged(&child)["merge_commit_sha"], project.tip());
}

#[test]
fn a_branch_that_requires_signatures_pauses_the_queue_until_it_has_a_key() {
    let project = project("signed");
    project.protect(json!({ "require_signed_commits": true }));
    let pull = project.open_pull(&project.writer, "a", ("a", ""));
    let server = start(&project, "");
    server.cli(&["queue", "add", &project.name, &pull.id]).exits(0);
    project.wait_for_status(&pull, QUEUE, "pending", "protected from unverified commit");
    wait_until("an alarm", || server.text("/api/v1/alarms").contains("every push is refused"));
    drop(server);

    let key = std::env::var("GITEA_TRUSTED_KEY").unwrap();
    let _server = start(
        &project,
        &format!("committer = 'The Queue <signed-bot@example.com>'\nsigning_key_file = '{key}'"),
    );
    project.wait_until_merged(&pull);
    let commit = project.get("/branches/main")["commit"].take();
    assert_eq!(commit["committer"]["name"], "The Queue");
    assert_eq!(commit["verification"]["verified"], true);
}
