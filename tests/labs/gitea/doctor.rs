//! What `doctor` says of an account's real rights, and of a protection that would stop the queue.

use nodewell_tests::{finish, nodewell};
use serde_json::json;

use crate::aggregator::{ON_THE_SHELL, PASSES, configure, write_private};
use crate::project::Project;

#[test]
fn each_missing_right_and_each_rule_that_stops_the_queue_is_named() {
    let project = Project::new("doctor", 0, |repo| {
        repo.workflow("ci", PASSES);
    });
    let Project { bot, writer, reader, .. } = &project;
    let config = configure(&project, ON_THE_SHELL, "");
    let doctor = |token: &str| {
        write_private(&project, "forge.token", token);
        let mut command = nodewell();
        command.arg("doctor").arg("--config").arg(&config);
        finish(command.arg("--state-dir").arg(project.dir.path().join("state")))
    };
    doctor(&bot.token).exits(0).says("the token can do what doctor/app needs");
    doctor(&reader.token).exits(2).says("cannot set a status");
    doctor(&writer.token).exits(2).says("can accept no command");
    doctor(&project.add_token(bot, &["read:repository", "write:issue"]))
        .exits(2)
        .says("the queue cannot push")
        .says("cannot set a status");
    doctor(&project.add_token(bot, &["write:repository", "read:issue"]))
        .exits(2)
        .says("cannot comment");

    project.protect(json!({ "protected_file_patterns": "LICENSE" }));
    doctor(&bot.token).exits(1).says("no pull can land that changes LICENSE");
    project.protect(json!({ "require_signed_commits": true, "enable_push": false }));
    doctor(&bot.token)
        .exits(2)
        .says("requires signed commits")
        .says("does not let the account push");
    assert_eq!(project.get(&format!("/commits/{}/statuses", project.tip())), json!([]));
}
