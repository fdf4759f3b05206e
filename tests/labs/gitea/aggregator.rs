//! An aggregator for a project, and what it is seen to do there.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use nodewell_tests::{Server, wait_for};
use serde_json::{Value, json};

use crate::project::{OpenedPull, Project};

const WEBHOOK_SECRET: &str = "between-gitea-and-us";
pub const ON_THE_SHELL: &str = "executor = 'shell'\ntrust_pulls = true\ndisk_floor = '1MiB'";
pub const PASSES: &str = "{on: {pull: {}}, steps: [{run: 'true'}]}";

pub fn write_private(project: &Project, name: &str, content: &str) -> PathBuf {
    let path = project.dir.path().join(name);
    std::fs::write(&path, content).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    path
}

/// Gives the config file. `keys` are more of its `[[repo]]`.
pub fn configure(project: &Project, settings: &str, keys: &str) -> PathBuf {
    write_private(project, "forge.token", &project.bot.token);
    write_private(project, "webhook.secret", WEBHOOK_SECRET);
    let config = format!(
        "pulls = true\npublic_url = 'http://ci.test'\n{settings}\n[[repo]]\nurl = '{}'\n\
         forge = 'gitea'\ntoken_file = 'forge.token'\nwebhook_secret_file = 'webhook.secret'\n{keys}",
        project.url
    );
    write_private(project, "nodewell.toml", &config)
}

/// Starts the aggregator, and has Gitea send it webhooks.
pub fn serve(project: &Project, settings: &str, keys: &str) -> Server {
    let mut command = Server::command(&project.dir.path().join("state"));
    command.arg("--no-agent").arg("--config").arg(configure(project, settings, keys));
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
    pub fn wait_for_status(
        &self,
        pull: &OpenedPull,
        context: &str,
        state: &str,
        text: &str,
    ) -> Value {
        wait_for(&format!("{context} to be {state} and say {text:?}"), || {
            let statuses = self.get(&format!("/commits/{}/status", pull.head))["statuses"].take();
            let status = statuses.as_array()?.iter().find(|it| it["context"] == context)?;
            let is_it = status["status"] == state && status["description"].as_str()?.contains(text);
            is_it.then(|| status.clone())
        })
    }

    #[track_caller]
    pub fn assert_ejected(&self, pull: &OpenedPull, parts: &[&str]) {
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

    pub fn queue(&self, pull: &OpenedPull) {
        self.comment(&self.writer, pull, &format!("/nodewell queue {}", pull.head));
    }
}
